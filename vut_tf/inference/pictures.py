"""Decodes a batch of screenshots so that a bad one fails its own row only."""

import tensorflow as tf

from vut_tf.config import ModelConfig
from vut_tf.inputs import image
from vut_tf.screens import MAX_PIXELS
from vut_tf.tensors import Pictures

_PNG = b"\x89PNG"


def _declared_pixels(encoded: tf.Tensor) -> tf.Tensor:
    """Read from the header, before any memory is spent. Fails on what is not PNG or JPEG."""
    sides = tf.cond(
        tf.strings.substr(encoded, 0, 4) == _PNG,
        lambda: tf.io.decode_raw(tf.strings.substr(encoded, 16, 8), tf.int32, little_endian=False),
        lambda: tf.image.extract_jpeg_shape(encoded)[:2],
    )
    return tf.reduce_prod(tf.cast(sides, tf.float32))


def read_pictures(encoded: tf.Tensor, config: ModelConfig) -> tuple[Pictures, tf.Tensor, tf.Tensor]:
    """With each screenshot's width and height in pixels, and whether it was readable."""
    canvas = config.canvases[0]
    count = tf.size(encoded)

    @tf.autograph.experimental.do_not_convert
    def read(row: tf.Tensor, one: tf.Tensor) -> tuple[tf.Tensor, ...]:
        picture = image.decode(tf.where(_declared_pixels(one) <= MAX_PIXELS, one, ""))
        size = image.size_of(picture)
        return row, *image.fit(picture, config, canvas), size

    # Only tf.data can catch an op's error inside a graph. A blank stands in for what it drops.
    blank = (count, tf.zeros((*canvas, 3), tf.uint8), tf.ones(2), tf.ones(2))
    rows, *good = (
        tf.data.Dataset.from_tensor_slices((tf.range(count), encoded))
        .map(read)
        .ignore_errors()
        .concatenate(tf.data.Dataset.from_tensors(blank))
        .batch(tf.cast(count + 1, tf.int64))
        .get_single_element()
    )
    place = tf.searchsorted(rows, tf.range(count))
    readable = tf.gather(rows, place) == tf.range(count)
    place = tf.where(readable, place, tf.size(rows) - 1)
    canvases, extents, sizes = (tf.gather(x, place) for x in good)
    return Pictures(canvases, extents), sizes, readable
