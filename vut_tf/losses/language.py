"""The text head's and the pointer head's losses."""

import tensorflow as tf

from vut_tf.inputs.text import PAD
from vut_tf.model import geometry
from vut_tf.model.layer import masked
from vut_tf.screens import SAME_BOX_IOU
from vut_tf.tensors import Words


def _surprise(logits: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
    """Minus the log of the probability that all right choices have together."""
    return tf.reduce_logsumexp(logits, -1) - tf.reduce_logsumexp(masked(logits, right), -1)


def text_losses(words: Words, answers: tf.Tensor) -> tf.Tensor:
    """[S, K, T]: the loss on each piece of each answer; 0 on padding, and on a piece that is
    neither common nor on the screen."""
    right = words.candidates[:, None, None] == answers[..., None]
    scored = (answers != PAD) & tf.reduce_any(right, -1)
    return tf.where(scored, _surprise(words.logits, right), 0.0)


def pointer_losses(logits: tf.Tensor, boxes: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    """[S, G]: the loss on each command. Any real node with the target's box is right."""
    target_box = tf.gather(boxes, tf.maximum(target, 0), batch_dims=1)
    right = geometry.iou(target_box[:, :, None], boxes[:, None]) >= SAME_BOX_IOU
    right |= tf.range(tf.shape(boxes)[1]) == target[..., None]  # it may have no area
    return tf.where(target >= 0, _surprise(logits, right), 0.0)
