"""The stages that every signature is made of. Each is traced once and shared."""

from collections.abc import Callable

import tensorflow as tf

from vut_tf.inference.generation import Generator
from vut_tf.inference.hierarchy import read_nodes, with_stand_ins, with_target_box
from vut_tf.inference.pictures import read_pictures
from vut_tf.inference.ranking import best_nodes
from vut_tf.inputs.nodes import box_fractions
from vut_tf.inputs.text import PAD, Tokenizer
from vut_tf.model.focus import ENCODER_FOCUS
from vut_tf.model.layer import Tensors, float32
from vut_tf.model.vut import Vut
from vut_tf.tasks import QUESTION_TASKS, TASKS

# These bound a call's memory, however many questions it has.
_DRAFTS_AT_ONCE = 256
_ENCODINGS_AT_ONCE = 32
_NODE_PAIRS_AT_ONCE = _ENCODINGS_AT_ONCE * 512**2


class Answerer:
    def __init__(self, model: Vut, tokenizer: Tokenizer, backbone: Callable | None = None) -> None:
        self.model, self.tokenizer = model, tokenizer
        self._backbone = backbone or model.get_layer("backbone")
        self._parts = {
            kind: model.part([kind], after_backbone=True) for kind in ("objects", "node", "context")
        }
        # As functions, the stages stand once in a SavedModel, however many signatures call them.
        for stage in ("see", "objects", "screen", "answer", "point"):
            setattr(self, stage, tf.function(getattr(self, stage), autograph=False))

    def see(self, image_bytes: tf.Tensor) -> Tensors:
        """Feature maps, extents and sizes, and which pictures were readable."""
        seen = read_pictures(image_bytes, self.model.config)
        return {"maps": self._backbone(seen.pop("image")), **seen}

    def objects(self, seen: Tensors) -> Tensors:
        """Every query's best guess, best first, with boxes in fractions."""
        outputs = self._run("objects", seen)
        scores = outputs["class_scores"][:, -1]
        score, order = tf.math.top_k(tf.reduce_max(scores, -1), self.model.config.queries)
        boxes = box_fractions(outputs["boxes"][:, -1], tf.ones_like(seen["size"]))
        return {
            "type": tf.gather(tf.argmax(scores, -1, tf.int32), order, batch_dims=1),
            "box": tf.gather(boxes, order, batch_dims=1),
            "score": score,
        }

    def screen(self, request: Tensors) -> Tensors:
        """What `see` gives, with nodes, whether they were `sound`, and where they were `absent`."""
        seen = self.see(request["image_bytes"])
        nodes, sound = read_nodes(request, seen["size"], self.tokenizer)
        absent = request["node_count"] == 0
        nodes = tf.cond(
            tf.reduce_any(absent),
            lambda: with_stand_ins(nodes, self.objects(seen), absent),
            lambda: nodes,
        )
        return seen | nodes | {"sound": sound, "absent": absent}

    def answer(
        self, screen: Tensors, task: tf.Tensor, target: tf.Tensor, target_box: tf.Tensor
    ) -> Tensors:
        """Texts and probabilities of yes [S, K]. `task` indexes QUESTION_TASKS and `target` the
        nodes; in both, -1 is none."""
        nodes = tf.shape(screen["node_mask"])[1]
        encodings = tf.clip_by_value(_NODE_PAIRS_AT_ONCE // nodes**2, 1, _ENCODINGS_AT_ONCE)
        each_is_encoded = tf.reduce_any(screen["absent"]) | (
            self.model.config.focus in ENCODER_FOCUS
        )
        return _in_chunks(
            lambda *slots: self._encode_and_answer(screen, *slots),
            (task, target, box_fractions(target_box, screen["size"])),
            tf.where(each_is_encoded, encodings, tf.shape(task)[1]),
        )

    def point(self, screen: Tensors, commands: tf.Tensor) -> Tensors:
        """The best nodes [S, G, 10] for commands [S, G], and whether each was read `whole`."""
        pieces, whole = self.tokenizer.commands(commands)
        longest = tf.reduce_max(tf.math.count_nonzero(pieces != PAD, -1))
        logits = self._run("node", screen | {"command": pieces[..., :longest]})["node_logits"]
        best = best_nodes(tf.nn.softmax(logits), _nodes(screen), screen["absent"])
        box = tf.gather(screen["node_box"], tf.maximum(best["node"], 0), batch_dims=1)
        box *= (
            float32(best["node"] >= 0)[..., None] * tf.tile(screen["size"], [1, 2])[:, None, None]
        )
        return best | {"box": box, "whole": whole}

    def _encode_and_answer(
        self, screen: Tensors, task: tf.Tensor, target: tf.Tensor, box: tf.Tensor
    ) -> Tensors:
        config, shape = self.model.config, tf.shape(task)
        screen, target = tf.cond(
            tf.reduce_any(screen["absent"]),
            lambda: self._a_screen_for_each_question(screen, target, box),
            lambda: (screen, target),
        )
        context = self._run("context", screen | {"target": target})
        generate = Generator(self.model, self.tokenizer, context["encoded"], _nodes(screen))
        # Row 0 of both tables is for a slot with no question.
        questions = [self.tokenizer.questions[name][0] for name in QUESTION_TASKS]
        kinds = [TASKS[name].answer for name in QUESTION_TASKS]
        limits = [0, *(1 if kind == "yes_no" else config.answer_length for kind in kinds)]

        def decode(prompt: tf.Tensor, target: tf.Tensor, row: tf.Tensor) -> Tensors:
            asked = tf.gather(questions[:1] + questions, row)
            pieces, yes = generate(prompt, target, asked, tf.gather(limits, row))
            return {"text": self.tokenizer.detokenize(pieces), "probability": yes}

        # Questions with an encoding each can't be parted from them.
        at_once = (
            _ENCODINGS_AT_ONCE
            if config.focus in ENCODER_FOCUS
            else _DRAFTS_AT_ONCE // config.drafts
        )
        slots = (context["prompt"], target, tf.reshape(task, tf.shape(target)) + 1)
        answers = _in_chunks(decode, slots, max(at_once, 1))
        return {name: tf.reshape(x, shape) for name, x in answers.items()}

    def _a_screen_for_each_question(
        self, screen: Tensors, target: tf.Tensor, box: tf.Tensor
    ) -> tuple[Tensors, tf.Tensor]:
        """A target box changes the stand-ins, and that must not reach the other questions."""
        screen_of = tf.range(tf.size(target)) // tf.shape(target)[1]
        screen = tf.nest.map_structure(lambda x: tf.gather(x, screen_of), screen)
        target = tf.reshape(target, [-1])
        wanted = screen["absent"] & (target >= 0)
        queries = self.model.config.queries
        screen, nearest = with_target_box(screen, tf.reshape(box, [-1, 4]), wanted, queries)
        return screen, tf.where(wanted, nearest, target)[:, None]

    def _run(self, kind: str, tensors: Tensors) -> Tensors:
        part = self._parts[kind]
        return part({name: tensors[name] for name in part.input})


def _nodes(screen: Tensors) -> Tensors:
    return {name[5:]: x for name, x in screen.items() if name.startswith("node_")}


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
