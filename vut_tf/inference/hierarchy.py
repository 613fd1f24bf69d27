"""A request's node arrays, checked and made safe."""

import tensorflow as tf

from vut_tf.screens import MAX_NODES, TYPES, Clickable
from vut_tf.tensors import Tensors


def checked_nodes(arrays: Tensors, count: tf.Tensor) -> tuple[Tensors, tf.Tensor, tf.Tensor]:
    """The arrays, each row's count, and whether its arrays were valid.

    Slots past a row's count may hold anything, so they are blanked; so is an invalid row.
    """
    types, clickable, slots = arrays["type"], arrays["clickable"], tf.shape(arrays["type"])[1]
    valid = (count >= 0) & (count <= tf.minimum(slots, MAX_NODES))
    known = (types >= 0) & (types < len(TYPES)) & (clickable >= 0) & (clickable < len(Clickable))
    known &= tf.reduce_all(tf.math.is_finite(arrays["box"]), -1)
    valid &= tf.reduce_all(known | ~tf.sequence_mask(count, slots), -1)

    count = tf.where(valid, count, 0)
    mask = tf.sequence_mask(count, slots)
    real = {
        name: tf.where(mask[(..., *[None] * (x.shape.rank - 2))], x, tf.zeros([], x.dtype))
        for name, x in arrays.items()
    }
    return real, count, valid
