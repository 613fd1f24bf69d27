"""Dropout that is a function of the step's seed, so that it has no state to save or mirror."""

import contextlib
import itertools
import threading
from collections.abc import Iterator

import tensorflow as tf

# Mirrored replicas are traced in threads of their own.
_step = threading.local()


@contextlib.contextmanager
def dropout_seed(seed: tf.Tensor) -> Iterator[None]:
    """Turns dropout on. Each use inside draws from its own fold of `seed` (int32[2])."""
    _step.seeds = (seed + tf.constant([0, use]) for use in itertools.count())
    try:
        yield
    finally:
        _step.seeds = None


def dropout(x: tf.Tensor, rate: float) -> tf.Tensor:
    seeds = getattr(_step, "seeds", None)
    if seeds is None or not rate:
        return x
    # One random byte an element, not four: drawing them is most of dropout's cost on a CPU.
    size, threshold = tf.size(x), min(round(256 * rate), 255)
    words = tf.random.stateless_uniform([(size + 3) // 4], next(seeds), None, None, tf.uint32)
    # Each byte takes a turn at the top. A bitcast would make a last axis of 4, which a TPU pads.
    turns = [words, *(tf.bitwise.left_shift(words, bits) for bits in (8, 16, 24))]
    kept = tf.concat([turn >= threshold << 24 for turn in turns], 0)
    scale = tf.constant(256 / (256 - threshold), x.dtype)
    return x * (tf.cast(tf.reshape(kept[:size], tf.shape(x)), x.dtype) * scale)
