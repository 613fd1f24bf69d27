"""Decoding with a cache: each step runs the decoder on one new token."""

from functools import partial

import numpy as np
import tensorflow as tf

from vut_tf.inference.consensus import consensus
from vut_tf.inputs.text import END, PAD, Tokenizer
from vut_tf.model.layer import float32
from vut_tf.model.network import VutNetwork
from vut_tf.tensors import Encoded, Nodes, Words

_REPEAT = 0.1  # scales the chance of a piece that a draft already has: only a sure one repeats


def piece_probabilities(words: Words, pieces: tf.Tensor | int) -> tf.Tensor:
    """[S, K, pieces] at the last step. A piece that several candidates stand for gets their sum."""
    chances = tf.nn.softmax(words.logits[:, :, -1])
    screens, questions, _ = tf.unstack(tf.shape(chances))
    places = pieces * tf.range(screens)[:, None] + words.candidates
    sums = tf.math.unsorted_segment_sum(tf.transpose(chances, [0, 2, 1]), places, screens * pieces)
    return tf.transpose(tf.reshape(sums, [screens, pieces, questions]), [0, 2, 1])


class Generator:
    """Answers questions about encoded screens. What they all share is worked out once."""

    def __init__(
        self, network: VutNetwork, tokenizer: Tokenizer, encoded: Encoded, nodes: Nodes
    ) -> None:
        self._tokenizer = tokenizer
        self._embed, self._decoder, head = map(
            network.get_layer, ("token_embedder", "decoder", "text_head")
        )
        self._memory = self._decoder.remember(encoded)
        self._head = partial(head, encoded=encoded, nodes=nodes, places=head.copyable_places(nodes))

    def __call__(
        self, prompt: tf.Tensor, target: tf.Tensor, questions: tf.Tensor, limits: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Answers questions [S, K, T] in at most `limits` [S, K] pieces each.

        Returns the pieces, and for each question the probability that it starts with "yes" rather
        than "no". Stops as soon as every answer has ended.
        """
        tokenizer, config, memory = self._tokenizer, self._tokenizer.config, self._memory
        embed, decoder, head = self._embed, self._decoder, self._head

        spoken = questions[..., -1:]
        states, cache = decoder.extend(embed(questions) + prompt, memory, past=None)
        first = head(states[:, :, -1:], spoken, target=target)
        choices = _Choices(first.candidates, tokenizer)
        chances = choices.chances(first)
        yes, no = (choices.chance_of(piece, chances) for piece in (tokenizer.yes, tokenizer.no))
        chances *= float32(choices.pieces != END)  # no answer is empty

        # From here on, each question stands once for each of its drafts.
        prompt, target, limits, spoken, chances = (
            tf.repeat(x, config.drafts, axis=1) for x in (prompt, target, limits, spoken, chances)
        )
        cache = tf.nest.map_structure(lambda x: tf.repeat(x, config.drafts, axis=0), cache)

        def say(
            chances: tf.Tensor, spoken: tf.Tensor, going: tf.Tensor
        ) -> tuple[tf.Tensor, tf.Tensor]:
            piece = tf.where(going, choices.choose(chances, spoken), PAD)
            going &= (piece != END) & (tf.shape(spoken)[2] < limits)
            return tf.concat([spoken, piece[..., None]], -1), going

        def step(spoken: tf.Tensor, going: tf.Tensor, past: list) -> tuple:
            states, cache = decoder.extend(embed(spoken[..., -1:]) + prompt, memory, past)
            chances = choices.chances(head(states, spoken, target=target))
            return *say(chances, spoken, going), cache

        cached = tf.TensorShape([None, config.heads, None, config.width // config.heads])
        spoken, _, _ = tf.while_loop(
            lambda spoken, going, past: tf.reduce_any(going),
            step,
            (*say(chances, spoken, limits > 0), cache),
            (
                tf.TensorShape([None] * 3),
                tf.TensorShape([None] * 2),
                [(cached, cached)] * len(cache),
            ),
        )
        return choices.settle(spoken[..., 1:]), yes / (yes + no)


class _Choices:
    """The distinct word pieces that a batch can say, and how one of them is chosen."""

    def __init__(self, candidates: tf.Tensor, tokenizer: Tokenizer) -> None:
        self._config = tokenizer.config
        self.pieces, _ = tf.unique(tf.sort(tf.concat([[PAD], tf.reshape(candidates, [-1])], 0)))
        self._place = tf.scatter_nd(
            self.pieces[:, None], tf.range(tf.size(self.pieces)), [self._config.vocabulary_size]
        )
        self._places = self._place_of(candidates)
        self._sayable = float32(tf.gather(tokenizer.sayable(), self.pieces))

    def chances(self, words: Words) -> tf.Tensor:
        by_place = words._replace(candidates=self._places)
        return piece_probabilities(by_place, tf.size(self.pieces)) * self._sayable

    def chance_of(self, piece: int, chances: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(chances * float32(self.pieces == piece), -1) + 1e-30

    def choose(self, chances: tf.Tensor, spoken: tf.Tensor) -> tf.Tensor:
        """The likeliest piece or, for drafts, a draw."""
        drafts = self._config.drafts
        if drafts == 1:
            return tf.gather(self.pieces, tf.argmax(chances, -1))
        screens, rows, length = tf.unstack(tf.shape(spoken))
        starts = tf.size(self.pieces) * tf.reshape(tf.range(screens * rows), [screens, rows, 1])
        used = tf.reshape(starts + self._place_of(spoken[..., 1:]), [-1, 1])
        flat = tf.reshape(chances, [-1])
        flat = tf.tensor_scatter_nd_update(flat, used, _REPEAT * tf.gather_nd(flat, used))
        chances = tf.reshape(flat, tf.shape(chances))
        ladder = tf.cumsum(chances * tf.sqrt(chances), -1)  # a temperature of 2/3
        # The draws are fixed and evenly spread, so a question always gets the same answer.
        random = np.random.default_rng(0)
        draws = [random.permutation(drafts) + 0.5 for _ in range(self._config.answer_length)]
        draw = tf.tile(
            tf.gather(np.array(draws, np.float32) / drafts, length - 1), [rows // drafts]
        )
        return tf.gather(self.pieces, tf.argmax(ladder > draw[:, None] * ladder[..., -1:], -1))

    def settle(self, spoken: tf.Tensor) -> tf.Tensor:
        """One answer for each question, from its drafts."""
        drafts = self._config.drafts
        if drafts == 1:
            return spoken
        # A head lists its candidates commonest first, so a piece's rank tells how rare it is.
        ranks = tf.zeros_like(self._places) + tf.range(tf.shape(self._places)[1])
        ranks = tf.math.unsorted_segment_min(ranks, self._places, tf.size(self.pieces))
        rarity = tf.math.log(float32(tf.minimum(ranks, self._config.common_words)) / 2 + 1.5)
        screens, _, length = tf.unstack(tf.shape(spoken))
        spoken = tf.reshape(spoken, [-1, drafts, length])
        best = consensus(spoken, tf.gather(rarity, self._place_of(spoken)))
        return tf.reshape(best, [screens, -1, length])

    def _place_of(self, pieces: tf.Tensor) -> tf.Tensor:
        return tf.gather(self._place, pieces)
