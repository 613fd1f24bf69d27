"""A pretrained sentence encoder, trimmed to one vector for each word piece.

Each piece goes through the encoder as a sentence of its own, once, before training. On short
commands the mean of those vectors keeps much of the encoder's sense of meaning, at no cost a step.
"""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from vut_tf.inputs.text import END, RESERVED

_PIECES_AT_ONCE = 512


def piece_vectors(bert: Mapping[str, np.ndarray], heads: int, width: int) -> np.ndarray:
    """[pieces, width], whitened, along the directions in which the outputs differ most."""
    pieces = np.arange(len(bert["embeddings.word_embeddings.weight"]))
    sentences = np.stack([0 * pieces + RESERVED.index("[CLS]"), pieces, 0 * pieces + END], -1)
    parts = np.array_split(sentences, -(-len(pieces) // _PIECES_AT_ONCE))
    vectors = np.concatenate([encode(bert, heads, part) for part in parts])
    vectors -= vectors.mean(0)
    variances, directions = np.linalg.eigh(vectors.T @ vectors)
    return vectors @ (directions[:, -width:] / np.sqrt(variances[-width:]))


def encode(bert: Mapping[str, np.ndarray], heads: int, sentences: np.ndarray) -> np.ndarray:
    """The mean of a BERT's last states, for word pieces [B, T]."""
    count, length = sentences.shape

    def dense(x: tf.Tensor, name: str) -> tf.Tensor:
        return tf.matmul(x, bert[f"{name}.weight"], transpose_b=True) + bert[f"{name}.bias"]

    def norm(x: tf.Tensor, name: str) -> tf.Tensor:
        scale, shift = (bert[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return tf.nn.batch_normalization(
            x, *tf.nn.moments(x, -1, keepdims=True), shift, scale, 1e-12
        )

    x = bert["embeddings.word_embeddings.weight"][sentences]
    x = x + bert["embeddings.position_embeddings.weight"][:length]
    x = x + bert["embeddings.token_type_embeddings.weight"][0]
    x = norm(tf.reshape(x, [count * length, -1]), "embeddings")
    for number in range(sum(name.endswith("intermediate.dense.bias") for name in bert)):
        layer = f"encoder.layer.{number}"
        query, key, value = (
            tf.reshape(dense(x, f"{layer}.attention.self.{part}"), [count, length, heads, -1])
            for part in ("query", "key", "value")
        )
        weights = tf.nn.softmax(tf.einsum("bqhd,bkhd->bhqk", query, key) * key.shape[-1] ** -0.5)
        mixed = tf.reshape(tf.einsum("bhqk,bkhd->bqhd", weights, value), x.shape)
        x = norm(x + dense(mixed, f"{layer}.attention.output.dense"), f"{layer}.attention.output")
        hidden = tf.nn.gelu(dense(x, f"{layer}.intermediate.dense"))
        x = norm(x + dense(hidden, f"{layer}.output.dense"), f"{layer}.output")
    return x.numpy().reshape(count, length, -1).mean(1)
