"""The stages that every signature is made of. Each is traced once and shared."""

from collections.abc import Callable

import tensorflow as tf

from vut_tf.client.inputs import MAX_TOP_K
from vut_tf.inference.generation import generate
from vut_tf.inference.hierarchy import read_nodes, with_stand_ins, with_target_box
from vut_tf.inference.pictures import read_pictures
from vut_tf.inputs.nodes import box_fractions
from vut_tf.inputs.text import Tokenizer
from vut_tf.model import geometry
from vut_tf.model.layer import Tensors, float32
from vut_tf.model.vut import Vut
from vut_tf.screens import SAME_BOX_IOU
from vut_tf.tasks import QUESTION_TASKS, TASKS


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
        shape = tf.shape(task)
        box = box_fractions(target_box, screen["size"])
        screen, target = tf.cond(
            tf.reduce_any(screen["absent"]),
            lambda: self._a_screen_for_each_question(screen, target, box),
            lambda: (screen, target),
        )
        # Row 0 of both tables is for a slot with no question.
        task = tf.reshape(task, tf.shape(target)) + 1
        questions = [self.tokenizer.questions[name][0] for name in QUESTION_TASKS]
        length = self.model.config.answer_length
        limits = [0, *(1 if TASKS[name].answer == "yes_no" else length for name in QUESTION_TASKS)]
        pieces, yes = generate(
            self.model,
            self.tokenizer,
            self._run("context", screen | {"target": target}),
            {name[5:]: x for name, x in screen.items() if name.startswith("node_")},
            target,
            tf.gather(questions[:1] + questions, task),
            tf.gather(limits, task),
        )
        text = self.tokenizer.detokenize(pieces)
        return {"text": tf.reshape(text, shape), "probability": tf.reshape(yes, shape)}

    def point(self, screen: Tensors, commands: tf.Tensor) -> Tensors:
        """The best nodes [S, G, 10] for commands [S, G]. Nodes with one box count as one: the
        deepest of them, with their probabilities added up."""
        logits = self._run("node", screen | {"command": self.tokenizer.commands(commands)[0]})
        boxes, mask = screen["node_box"], screen["node_mask"]
        place = tf.range(tf.shape(mask)[1])
        same = geometry.iou(boxes[:, :, None], boxes[:, None]) >= SAME_BOX_IOU
        same = (same & mask[:, None]) | (place[:, None] == place)
        deepest = mask & ~tf.reduce_any(same & (place[:, None] < place), -1)
        scores = tf.matmul(tf.nn.softmax(logits["node_logits"]), float32(same), transpose_b=True)
        scores = tf.where(deepest[:, None], tf.minimum(scores, 1), -1)
        scores = tf.pad(scores, [[0, 0], [0, 0], [0, MAX_TOP_K]], constant_values=-1)
        score, node = tf.math.top_k(scores, MAX_TOP_K)
        used = score >= 0
        box = tf.gather(boxes, tf.where(used, node, 0), batch_dims=1) * float32(used)[..., None]
        return {
            "node": tf.where(used, node, -1),
            "box": box * tf.tile(screen["size"], [1, 2])[:, None, None],
            "score": tf.maximum(score, 0),
        }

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
