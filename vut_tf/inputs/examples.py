"""One record to one training example of a fixed shape. All chance comes from the seed."""

from collections.abc import Mapping
from dataclasses import dataclass

import tensorflow as tf

from vut_tf.config import Preset
from vut_tf.inputs import image
from vut_tf.inputs.nodes import Clickable, bare, box_fractions
from vut_tf.inputs.text import END, PAD, Tokenizer
from vut_tf.tasks import TASKS

Example = dict[str, tf.Tensor]

_LISTS = {
    tf.int64: "node/type node/clickable node/in_clickable node/preorder node/postorder node/depth "
    "annotation/target annotation/answer_count",
    tf.float32: "node/box",
    tf.string: "node/text node/description node/resource_id "
    "annotation/task annotation/origin annotation/command annotation/answers",
}
FEATURES = {
    name: tf.io.FixedLenSequenceFeature([], dtype, allow_missing=True)
    for dtype, names in _LISTS.items()
    for name in names.split()
} | {"image/encoded": tf.io.FixedLenFeature([], tf.string)}


def usable(record: Example, task: str, preset: Preset) -> tf.Tensor:
    """Which of a record's annotations teach this task."""
    of_task = record["annotation/task"] == task
    return (
        of_task if task in preset.rule_made else of_task & (record["annotation/origin"] != "rule")
    )


@dataclass(frozen=True)
class ExampleMaker:
    preset: Preset
    tokenizer: Tokenizer
    slots: Mapping[str, int]
    canvas: tuple[int, int]

    @tf.autograph.experimental.do_not_convert  # there is nothing to convert, and it takes seconds
    def __call__(self, serialized: tf.Tensor, turn: tf.Tensor, seed: tf.Tensor) -> Example:
        """`turn` picks the annotation of a one-slot example; -1 leaves that to chance."""
        record = {
            name: tf.cast(x, tf.int32) if x.dtype == tf.int64 else x
            for name, x in tf.io.parse_single_example(serialized, FEATURES).items()
        }
        seeds = iter(tf.unstack(tf.random.split(seed, 3 + len(self.slots))))
        example, size = self._picture(record["image/encoded"], next(seeds))
        boxes = box_fractions(tf.reshape(record["node/box"], [-1, 4]), size)

        asked = {}
        for task, count in self.slots.items():
            if TASKS[task].answer == "objects":
                example |= self._objects(record["node/type"], boxes)
            else:
                asked[task] = self._ask(record, task, count, turn, next(seeds))
        if asked:
            example |= self._language(record, boxes, asked, next(seeds))
        return example

    def _picture(self, encoded: tf.Tensor, seed: tf.Tensor) -> tuple[Example, tf.Tensor]:
        """The model's picture, and the screenshot's width and height."""
        augmentation = self.preset.augmentation
        chance = tf.random.stateless_uniform([3], seed)
        # A third of the draws give the full size, which is what inference sees.
        scale = 1 - (1 - augmentation.min_scale) * tf.nn.relu(1.5 * chance[:2] - 0.5)
        scale = scale[0] if self.preset.model.keep_aspect else scale
        picture, sides = image.decode_for(encoded, self.preset.model, self.canvas, scale)
        canvas, extent = image.fit(picture, self.preset.model, self.canvas, scale)
        if augmentation.recolor and self.preset.model.use_image:
            recolor = chance[2] < augmentation.recolor
            canvas = tf.cond(recolor, lambda: image.recolor(canvas, seed + 1), lambda: canvas)
        return {"image": canvas, "extent": extent}, tf.cast(sides[::-1], tf.float32)

    def _objects(self, types: tf.Tensor, boxes: tf.Tensor) -> Example:
        limit = self.preset.model.queries
        return {
            "object_type": _to_length(types, limit),
            "object_box": _to_length(boxes, limit),
            "object_count": tf.minimum(tf.size(types), limit),
        }

    def _ask(
        self, record: Example, task: str, slots: int, turn: tf.Tensor, seed: tf.Tensor
    ) -> Example:
        """Fills a task's slots: labels before rule-made ones, then their other references."""
        candidates = tf.cast(tf.where(usable(record, task, self.preset))[:, 0], tf.int32)
        count = tf.size(candidates)
        by_rule = tf.gather(record["annotation/origin"], candidates) == "rule"
        priority = tf.random.stateless_uniform([count], seed) + tf.cast(by_rule, tf.float32)
        priority -= 2 * tf.cast(tf.range(count) == turn, tf.float32)
        # A slot with nothing to ask reads one blank annotation past the end.
        blank = tf.size(record["annotation/task"])
        ranked = tf.concat([tf.gather(candidates, tf.argsort(priority)), [blank]], 0)
        laps, place = (
            f(tf.range(slots), tf.maximum(count, 1)) for f in (tf.math.floordiv, tf.math.mod)
        )
        chosen = tf.gather(ranked, place)

        def field(name: str, default: object, index: tf.Tensor = chosen) -> tf.Tensor:
            return tf.gather(tf.concat([record[f"annotation/{name}"], [default]], 0), index)

        references = tf.maximum(field("answer_count", 0), 1)
        starts = tf.concat([[0], tf.cumsum(record["annotation/answer_count"])], 0)
        draws = tf.random.stateless_uniform([slots + 1], seed + 1, 0, 1 << 20, tf.int32)
        answer = tf.gather(starts, chosen) + (draws[-1] + laps) % references
        real = (count > 0) & (laps < references)
        asked = {
            "real": real,
            "target": tf.where(real, field("target", -1), -1),
            "by_rule": real & (field("origin", "") == "rule"),
        }
        if TASKS[task].answer == "node":
            return asked | {"command": field("command", "")}
        wordings = self.tokenizer.questions[task]
        question = tf.gather(wordings, draws[:-1] % len(wordings))
        return asked | {"question": question, "answer": field("answers", "", answer)}

    def _language(
        self, record: Example, boxes: tf.Tensor, asked: dict[str, Example], seed: tf.Tensor
    ) -> Example:
        questions = _joined([slots for slots in asked.values() if "question" in slots])
        commands = _joined([slots for slots in asked.values() if "command" in slots])
        targets = tf.concat([slots["target"] for slots in asked.values()], 0)

        # A long hierarchy is cut to its targets and its first other nodes.
        every = tf.range(tf.shape(boxes)[0])
        is_target = tf.reduce_any(every[:, None] == targets, -1)
        order = tf.argsort(tf.cast(~is_target, tf.int32), stable=True)
        kept = tf.sort(order[: self.preset.max_nodes])

        def renumbered(target: tf.Tensor) -> tf.Tensor:
            return tf.where(target < 0, -1, tf.searchsorted(kept, target))

        example = {}
        if commands:
            example["command"], whole = self.tokenizer.commands(commands["command"])
            commands["target"] = tf.where(whole, commands["target"], -1)
            example["command_target"] = renumbered(commands["target"])
        if questions:
            answers, real = self.tokenizer.answers(questions["answer"]), questions["real"]
            # A rule-made answer is the node's description, so the model mustn't read it.
            descriptions = record["node/description"]
            own = tf.gather(tf.concat([[""], descriptions], 0), questions["target"] + 1)
            gives_away = questions["by_rule"][:, None] & (own[:, None] == descriptions)  # [K, N]
            if commands:  # they see the same nodes, so such a question gives way to them
                needed = _needed(gives_away, answers, example["command"], commands["target"], boxes)
                real &= ~needed
            hidden = tf.reduce_any(gives_away & real[:, None], 0)
            record = record | {"node/description": tf.where(hidden, "", descriptions)}
            example["answer"] = tf.where(real[:, None], answers, PAD)
            example["dialogue"] = tf.concat([questions["question"], answers[:, :-1]], -1)
            example["target"] = renumbered(questions["target"])
        return example | self._nodes(record, boxes, kept, seed)

    def _nodes(
        self, record: Example, boxes: tf.Tensor, kept: tf.Tensor, seed: tf.Tensor
    ) -> Example:
        def columns(*names: str) -> tf.Tensor:
            return tf.gather(tf.stack([record[f"node/{name}"] for name in names], -1), kept)

        own, inside, types = tf.unstack(columns("clickable", "in_clickable", "type"), 3, axis=-1)
        clickable = tf.where(own > 0, int(Clickable.YES), inside * int(Clickable.INSIDE))
        augmentation = self.preset.augmentation
        chance = tf.random.stateless_uniform([], seed)
        hide_flags = chance < augmentation.hide_hierarchy + augmentation.hide_clickable
        nodes = {
            "node_mask": tf.ones_like(kept, tf.bool),
            "node_type": types,
            "node_clickable": tf.where(hide_flags, int(Clickable.HIDDEN), clickable),
            "node_box": tf.gather(boxes, kept),
            "node_tree": columns("preorder", "postorder", "depth"),
            "node_text": self.tokenizer.node_text(columns("text", "description", "resource_id")),
        }
        shown = tf.cond(chance < augmentation.hide_hierarchy, lambda: bare(nodes), lambda: nodes)
        return {name: _to_length(x, self.preset.max_nodes) for name, x in shown.items()}


def _needed(
    bearers: tf.Tensor, words: tf.Tensor, commands: tf.Tensor, targets: tf.Tensor, boxes: tf.Tensor
) -> tf.Tensor:
    """For K descriptions, with their `bearers` [K, N] and `words` [K, T]: whether a command may
    rely on one, since its target touches a bearer or it says half of the words."""
    targets = tf.gather(tf.pad(boxes, [[1, 0], [0, 0]]), targets + 1)[:, None]  # [G, 1, 4]
    starts = tf.maximum(targets[..., :2], boxes[:, :2])
    touched = tf.reduce_all(starts < tf.minimum(targets[..., 2:], boxes[:, 2:]), -1)  # [G, N]
    is_word = (words != PAD) & (words != END)
    said = is_word & tf.reduce_any(words[..., None] == commands[:, None, None], -1)  # [G, K, T]
    quoted = 2 * tf.math.count_nonzero(said, -1) >= tf.math.count_nonzero(is_word, -1)
    is_pointed_at = tf.reduce_any(bearers & tf.reduce_any(touched, 0), -1)
    return tf.reduce_any(bearers, -1) & (is_pointed_at | tf.reduce_any(quoted, 0))


def _joined(parts: list[Example]) -> Example:
    return {name: tf.concat([part[name] for part in parts], 0) for name in (parts or [{}])[0]}


def _to_length(x: tf.Tensor, length: int) -> tf.Tensor:
    """Cuts the first axis to `length`, or pads it with zeros."""
    x = x[:length]
    padding = tf.zeros([length - tf.shape(x)[0], *x.shape[1:]], x.dtype)
    return tf.ensure_shape(tf.concat([x, padding], 0), [length, *x.shape[1:]])
