"""The stages that every signature is made of. Each is traced once and shared."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from vut_tf.inference.generation import Generator
from vut_tf.inference.hierarchy import Detected, read_nodes, with_stand_ins, with_target_box
from vut_tf.inference.pictures import read_pictures
from vut_tf.inference.ranking import best_nodes
from vut_tf.inputs.nodes import box_fractions
from vut_tf.inputs.text import PAD, Tokenizer
from vut_tf.model.layer import float32
from vut_tf.model.network import VutNetwork
from vut_tf.tasks import QUESTION_TASKS, TASKS
from vut_tf.tensors import Nodes, Tensor, Tensors

# These bound a call's memory, however many questions it has.
_DRAFTS_AT_ONCE = 256
_ENCODINGS_AT_ONCE = 32
_NODE_PAIRS_AT_ONCE = _ENCODINGS_AT_ONCE * 512**2


class Features(NamedTuple):
    """Screenshots after the backbone."""

    maps: list[Tensor]
    extent: Tensor
    size: Tensor  # [S, 2]: width and height in pixels
    readable: Tensor  # [S]


class Scene(NamedTuple):
    """All that language questions are answered from."""

    features: Features
    nodes: Nodes
    valid: Tensor  # [S]: the node arrays were in range
    detected: Tensor  # [S]: there was no hierarchy, so detections stand in


class Answerer:
    def __init__(
        self, network: VutNetwork, tokenizer: Tokenizer, backbone: Callable | None = None
    ) -> None:
        self.network, self.tokenizer, self._config = network, tokenizer, network.config
        self._backbone = backbone or network.get_layer("backbone")
        outputs = ("detections", "node_logits", "context")
        self._parts = {name: network.part([name], after_backbone=True) for name in outputs}
        # As functions, the stages stand once in a SavedModel, however many signatures call them.
        for stage in ("features", "detect", "scene", "answer", "point"):
            setattr(self, stage, tf.function(getattr(self, stage), autograph=False))

    def features(self, image_bytes: tf.Tensor) -> Features:
        pictures, size, readable = read_pictures(image_bytes, self._config)
        return Features(self._backbone(pictures.canvas), pictures.extent, size, readable)

    def detect(self, features: Features) -> Detected:
        found = self._run("detections", features)
        scores = found.scores[:, -1]
        score, order = tf.math.top_k(tf.reduce_max(scores, -1), self._config.queries)
        boxes = box_fractions(found.boxes[:, -1], tf.ones_like(features.size))
        types = tf.argmax(scores, -1, tf.int32)
        types, boxes = (tf.gather(x, order, batch_dims=1) for x in (types, boxes))
        return Detected(types, boxes, score)

    def scene(self, image_bytes: tf.Tensor, node_arrays: Tensors, count: tf.Tensor) -> Scene:
        features, absent = self.features(image_bytes), count == 0
        given, valid = read_nodes(node_arrays, count, features.size, self.tokenizer)
        nodes = tf.cond(
            tf.reduce_any(absent),
            lambda: with_stand_ins(given, self.detect(features), absent),
            lambda: given,
        )
        return Scene(features, nodes, valid, absent)

    def answer(self, scene: Scene, task: tf.Tensor, target: tf.Tensor, box: tf.Tensor) -> Tensors:
        """Texts and probabilities of yes [S, K]. `task` indexes QUESTION_TASKS and `target` the
        nodes; in both, -1 is none. Among detections, `box` in pixels is the target."""
        nodes = tf.shape(scene.nodes.mask)[1]
        encodings = tf.clip_by_value(_NODE_PAIRS_AT_ONCE // nodes**2, 1, _ENCODINGS_AT_ONCE)
        each_is_encoded = tf.reduce_any(scene.detected) | (self._config.focus != "decoder")
        return _in_chunks(
            lambda *slots: self._encode_and_answer(scene, *slots),
            (task, target, box_fractions(box, scene.features.size)),
            tf.where(each_is_encoded, encodings, tf.shape(task)[1]),
        )

    def point(self, scene: Scene, commands: tf.Tensor) -> tuple[Tensors, tf.Tensor]:
        """The best nodes [S, G, 10] for commands [S, G], and whether each was read whole."""
        pieces, whole = self.tokenizer.commands(commands)
        pieces = pieces[..., : tf.reduce_max(tf.math.count_nonzero(pieces != PAD, -1))]
        logits = self._run("node_logits", scene.features, nodes=scene.nodes, commands=pieces)
        node, score = best_nodes(tf.nn.softmax(logits), scene.nodes, scene.detected)
        box = tf.gather(scene.nodes.box, tf.maximum(node, 0), batch_dims=1)
        box *= float32(node >= 0)[..., None] * tf.tile(scene.features.size, [1, 2])[:, None, None]
        return {"node": node, "box": box, "score": score}, whole

    def _encode_and_answer(
        self, scene: Scene, task: tf.Tensor, target: tf.Tensor, box: tf.Tensor
    ) -> Tensors:
        config, shape = self._config, tf.shape(task)
        scene, target = tf.cond(
            tf.reduce_any(scene.detected),
            lambda: self._a_scene_for_each_question(scene, target, box),
            lambda: (scene, target),
        )
        encoded, prompt = self._run("context", scene.features, nodes=scene.nodes, target=target)
        generate = Generator(self.network, self.tokenizer, encoded, scene.nodes)
        # Row 0 of both tables is for a slot with no question.
        questions = [self.tokenizer.questions[name][0] for name in QUESTION_TASKS]
        limits = [TASKS[name].kind.most_pieces or config.answer_length for name in QUESTION_TASKS]

        def decode(prompt: tf.Tensor, target: tf.Tensor, row: tf.Tensor) -> Tensors:
            asked = tf.gather(questions[:1] + questions, row)
            pieces, yes = generate(prompt, target, asked, tf.gather([0, *limits], row))
            return {"text": self.tokenizer.detokenize(pieces), "probability": yes}

        # Questions with an encoding each can't be parted from them.
        shared = max(_DRAFTS_AT_ONCE // config.drafts, 1)
        at_once = shared if config.focus == "decoder" else _ENCODINGS_AT_ONCE
        slots = (prompt, target, tf.reshape(task, tf.shape(target)) + 1)
        return {
            name: tf.reshape(x, shape) for name, x in _in_chunks(decode, slots, at_once).items()
        }

    def _a_scene_for_each_question(
        self, scene: Scene, target: tf.Tensor, box: tf.Tensor
    ) -> tuple[Scene, tf.Tensor]:
        """A target box changes the stand-ins, and that must not reach the other questions."""
        scene_of = tf.range(tf.size(target)) // tf.shape(target)[1]
        scene = tf.nest.map_structure(lambda x: tf.gather(x, scene_of), scene)
        target, box = tf.reshape(target, [-1]), tf.reshape(box, [-1, 4])
        wanted = scene.detected & (target >= 0)
        nodes, nearest = with_target_box(scene.nodes, box, wanted, self._config.queries)
        return scene._replace(nodes=nodes), tf.where(wanted, nearest, target)[:, None]

    def _run(self, output: str, features: Features, **inputs: Tensor) -> Tensor:
        return self._parts[output]({"maps": features.maps, "extent": features.extent, **inputs})[
            output
        ]


def _in_chunks(
    answer: Callable[..., Tensors], slots: tuple[tf.Tensor, ...], size: tf.Tensor | int
) -> Tensors:
    """Texts and probabilities [S, K] for slots [S, K, ...], `size` of the K at a time."""
    screens, count = tf.unstack(tf.shape(slots[0])[:2], 2)

    def extend(start: tf.Tensor, done: Tensors) -> tuple[tf.Tensor, Tensors]:
        more = answer(*(x[:, start : start + size] for x in slots))
        return start + size, {name: tf.concat([x, more[name]], 1) for name, x in done.items()}

    none = {"text": tf.zeros([screens, 0], tf.string), "probability": tf.zeros([screens, 0])}
    shapes = (tf.TensorShape([]), dict.fromkeys(none, tf.TensorShape([None, None])))
    return tf.while_loop(lambda start, _: start < count, extend, (0, none), shapes, 1)[1]
