"""The nodes that a question is answered over: the request's, or detected ones in their place."""

from typing import NamedTuple

import tensorflow as tf

from vut_tf.inputs.nodes import bare, to_nodes
from vut_tf.inputs.text import Tokenizer
from vut_tf.model import geometry
from vut_tf.screens import MAX_NODES, TYPES, Clickable
from vut_tf.tensors import Nodes, Tensor, Tensors

_STAND_IN_SCORE = 0.05
_FEWEST_STAND_INS = 12


class Detected(NamedTuple):
    """Every query's best guess [S, Q], best first."""

    type: Tensor
    box: Tensor
    score: Tensor


def read_nodes(
    arrays: Tensors, count: tf.Tensor, size: tf.Tensor, tokenizer: Tokenizer
) -> tuple[Nodes, tf.Tensor]:
    """The nodes of a request's arrays, and whether each row's were valid.

    Slots past a row's count may hold anything, so they are blanked; so is an invalid row.
    """
    types, clickable, slots = arrays["type"], arrays["clickable"], tf.shape(arrays["type"])[1]
    valid = (count >= 0) & (count <= tf.minimum(slots, MAX_NODES))
    known = (types >= 0) & (types < len(TYPES)) & (clickable >= 0) & (clickable < len(Clickable))
    known &= tf.reduce_all(tf.math.is_finite(arrays["box"]), -1)
    valid &= tf.reduce_all(known | ~tf.sequence_mask(count, slots), -1)

    count = tf.where(valid, count, 0)
    longest = tf.maximum(tf.reduce_max(count), 1)
    mask = tf.sequence_mask(count, longest)
    real = {
        name: _where(mask, _widened(x[:, :longest], longest), tf.zeros([], x.dtype))
        for name, x in arrays.items()
    }
    return to_nodes(real, mask, size, tokenizer), valid


def with_stand_ins(nodes: Nodes, detected: Detected, absent: tf.Tensor) -> Nodes:
    """In the rows whose hierarchy is `absent`, detections become the nodes."""
    detections = tf.shape(detected.score)[1]
    length = tf.maximum(tf.shape(nodes.mask)[1], detections)
    nodes = Nodes(*(_widened(x, length) for x in nodes))
    likely = (detected.score >= _STAND_IN_SCORE) | (tf.range(detections) < _FEWEST_STAND_INS)
    mask, types, boxes = (_widened(x, length) for x in (likely, detected.type, detected.box))
    stand_ins = bare(nodes)._replace(mask=mask, type=types, box=boxes)
    return Nodes(*(_where(absent, *pair) for pair in zip(stand_ins, nodes, strict=True)))


def with_target_box(
    nodes: Nodes, box: tf.Tensor, wanted: tf.Tensor, detections: int
) -> tuple[Nodes, tf.Tensor]:
    """Where `wanted` [S], the stand-in nearest to `box` [S, 4] takes that box; and its index."""
    closeness = geometry.generalized_iou(nodes.box[:, :detections], box[:, None])
    nearest = tf.argmax(closeness, -1, tf.int32)
    chosen = wanted[:, None] & (tf.range(tf.shape(nodes.mask)[1]) == nearest[:, None])
    boxes = _where(chosen, box[:, None], nodes.box)
    return nodes._replace(mask=nodes.mask | chosen, box=boxes), nearest


def _where(condition: tf.Tensor, x: tf.Tensor, other: tf.Tensor) -> tf.Tensor:
    """With a condition on the first axes."""
    return tf.where(condition[(..., *[None] * (x.shape.rank - condition.shape.rank))], x, other)


def _widened(x: tf.Tensor, length: tf.Tensor) -> tf.Tensor:
    missing = [tf.shape(x)[0], length - tf.shape(x)[1], *x.shape[2:]]
    return tf.concat([x, tf.zeros(missing, x.dtype)], 1)
