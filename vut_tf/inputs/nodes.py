"""A request's or a record's node arrays, as the network's Nodes."""

import tensorflow as tf

from vut_tf.inputs.text import Tokenizer
from vut_tf.tensors import NODE_COLUMNS, Nodes, Tensor, Tensors


def to_nodes(arrays: Tensors, mask: Tensor, size: Tensor, tokenizer: Tokenizer) -> Nodes:
    """From each column's array, in pixels and raw text, on pictures of this width and height."""
    box, text = box_fractions(arrays["box"], size), tokenizer.node_text(arrays["text"])
    return Nodes(mask=mask, **arrays | {"box": box, "text": text})


def box_fractions(boxes: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """Pixel boxes [..., N, 4] as fractions of pictures whose width and height are `size`."""
    fractions = tf.clip_by_value(boxes / tf.concat([size, size], -1)[..., None, :], 0, 1)
    start = fractions[..., :2]
    return tf.concat([start, tf.maximum(start, fractions[..., 2:])], -1)


def bare(nodes: Nodes) -> Nodes:
    """The nodes with only what a detector can tell of them: types and boxes."""
    unknown = {name: c.unknown for name, c in NODE_COLUMNS.items() if c.unknown is not None}
    return nodes._replace(**{n: tf.zeros_like(getattr(nodes, n)) + x for n, x in unknown.items()})
