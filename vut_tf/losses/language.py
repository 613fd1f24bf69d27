"""The text head's and the pointer head's losses."""

import tensorflow as tf

from vut_tf.inputs.text import PAD
from vut_tf.model import geometry
from vut_tf.model.layer import Tensors, masked
from vut_tf.screens import SAME_BOX_IOU


def _surprise(logits: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
    """Minus the log of the probability that all right choices have together."""
    return tf.reduce_logsumexp(logits, -1) - tf.reduce_logsumexp(masked(logits, right), -1)


def text_losses(outputs: Tensors, batch: Tensors) -> tf.Tensor:
    """[S, K, T]: the loss on each piece of each answer; 0 on padding, and on a piece that is
    neither common nor on the screen."""
    right = outputs["candidates"][:, None, None] == batch["answer"][..., None]
    scored = (batch["answer"] != PAD) & tf.reduce_any(right, -1)
    return tf.where(scored, _surprise(outputs["text_logits"], right), 0.0)


def pointer_losses(outputs: Tensors, batch: Tensors) -> tf.Tensor:
    """[S, G]: the loss on each command. Any real node with the target's box is right."""
    target, boxes = batch["command_target"], batch["node_box"]
    target_box = tf.gather(boxes, tf.maximum(target, 0), batch_dims=1)
    right = geometry.iou(target_box[:, :, None], boxes[:, None]) >= SAME_BOX_IOU
    right |= tf.range(tf.shape(boxes)[1]) == target[..., None]  # it may have no area
    return tf.where(target >= 0, _surprise(outputs["node_logits"], right), 0.0)
