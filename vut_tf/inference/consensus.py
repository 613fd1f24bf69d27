"""Picks, of several drafts of an answer, the one that agrees most with the rest.

Where a model is unsure, its likeliest next word leads to stock phrases and loops. What its samples
have in common is more often right (minimum Bayes risk decoding).
"""

import tensorflow as tf

from vut_tf.inputs.text import END, PAD
from vut_tf.model.layer import float32

_LONGEST_RUN = 3
_HEAVIEST = 8.0


def consensus(drafts: tf.Tensor, rarity: tf.Tensor) -> tf.Tensor:
    """Pieces [B, T] from drafts [B, D, T]. Two drafts agree by the cosines of their runs of one,
    two and three pieces, weighed by `rarity` [B, D, T]. A repeat needs a repeat to match it."""
    same_piece = float32(drafts[:, :, None, :, None] == drafts[:, None, :, None, :])
    others = 1 - tf.eye(tf.shape(drafts)[1])
    so_far = tf.linalg.band_part(tf.ones_like(same_piece[0, 0, 0]), -1, 0)
    # For the run that starts at each place: [B, D, D, T, T] and [B, D, T].
    same, weight = same_piece, rarity * float32((drafts != PAD) & (drafts != END))
    agreement = 0.0
    for _ in range(_LONGEST_RUN):
        norm = tf.sqrt(tf.reduce_sum(tf.square(weight), -1) + 1e-6)
        nth = tf.reduce_sum(
            same * so_far * (1 - others)[..., None, None], [2, 4]
        )  # in its own draft
        matched = float32(tf.reduce_sum(same, -1) >= nth[:, :, None])
        shared = tf.reduce_sum(tf.square(weight)[:, :, None] * matched, -1)
        agreement += others * shared / (norm[:, :, None] * norm[:, None])
        same = same_piece * tf.pad(same[..., 1:, 1:], [[0, 0]] * 3 + [[0, 1]] * 2)
        rest = tf.pad(weight[..., 1:], [[0, 0], [0, 0], [0, 1]])
        weight = tf.minimum(rarity + 0.5 * rest, _HEAVIEST) * float32(rest > 0)
    # Rounded, so that equally good drafts tie whatever the batch's length, and the first wins.
    best = tf.argmax(tf.round(1e3 * tf.reduce_sum(agreement, -1)), -1)
    return tf.gather(drafts, best, batch_dims=1)
