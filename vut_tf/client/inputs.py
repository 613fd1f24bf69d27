"""A screen and questions about it, as the signatures' input tensors for a batch of one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from vut_tf.errors import InputError
from vut_tf.screens import MAX_NODES, TYPES, Box, Node, Screen, clip, node_at
from vut_tf.tasks import QUESTION_TASKS, TASKS

Tensors = dict[str, np.ndarray]  # strings are object arrays of bytes

MIN_SCORE = 0.3
MAX_TOP_K = 10  # the places in the signatures' ranking

_NO_BOX = (0.0, 0.0, 0.0, 0.0)
_UNUSED_NODE = Node("View", _NO_BOX)  # TF Serving's batcher fails on an empty tensor
_NOT_CLICKABLE, _CLICKABLE, _IN_CLICKABLE, _HIDDEN = range(4)


@dataclass(frozen=True)
class Question:
    """One thing to ask about a screen. A task ignores the fields that it doesn't use."""

    task: str
    target: Box | int | None = None  # a box in pixels, or an index into the screen's nodes
    command: str = ""
    top_k: int = 1
    min_score: float = MIN_SCORE

    def __post_init__(self) -> None:
        if not isinstance(self.task, str) or self.task not in TASKS:
            raise InputError(f"unknown task {self.task!r}; the tasks are {', '.join(TASKS)}")
        if TASKS[self.task].targeted and self.target is None:
            raise InputError(f"{self.task} needs a target: [left, top, right, bottom]")
        has_words = isinstance(self.command, str) and self.command.strip()
        if TASKS[self.task].answer == "node" and not has_words:
            raise InputError(f"{self.task} needs a command, as text")
        if self.top_k not in range(1, MAX_TOP_K + 1):
            raise InputError(f"top_k is {self.top_k!r}, not a whole number from 1 to {MAX_TOP_K}")
        if not isinstance(self.min_score, int | float) or not 0 <= self.min_score <= 1:
            raise InputError(f"min_score is {self.min_score!r}, not a number from 0 to 1")


class Target(NamedTuple):
    """What a question is about."""

    node: int | None  # None where no node fits, and the box is taken as given
    box: Box


def request_inputs(
    task: str, screen: Screen, target: Box | int | None = None, command: str = ""
) -> Tensors:
    """The inputs of the signature named after `task`."""
    question = Question(task, target, command)
    if TASKS[task].answer == "objects":
        return {"image_bytes": _strings([screen.image])}
    located = locate(screen, question)
    inputs, nodes = _screen_inputs(screen, [located])
    if located:
        inputs |= {
            "target_node": np.array(nodes, np.int32),
            "target_box": np.array([located.box], np.float32),
        }
    if TASKS[task].answer == "node":
        inputs["command"] = _strings([command])
    return inputs


def ask_inputs(
    screen: Screen, questions: Sequence[Question], hide_clickable: bool = False
) -> Tensors:
    """The inputs of `ask`. Questions and commands each fill their own slots, in order."""
    worded = [question for question in questions if question.task in QUESTION_TASKS]
    commands = [question.command for question in questions if question.task not in QUESTION_TASKS]
    targets = [locate(screen, question) for question in worded] or [None]
    inputs, nodes = _screen_inputs(screen, targets, hide_clickable)
    return inputs | {
        "target_node": np.array([nodes], np.int32),
        "target_box": np.array([[t.box if t else _NO_BOX for t in targets]], np.float32),
        "question_count": np.array([len(worded)], np.int32),
        "question_task": _strings([question.task for question in worded] or [""])[None],
        "command_count": np.array([len(commands)], np.int32),
        "command": _strings(commands or [""])[None],
    }


def locate(screen: Screen, question: Question) -> Target | None:
    """None for a question about the whole screen."""
    target = question.target
    if target is None or not TASKS[question.task].targeted:
        return None
    if isinstance(target, int | np.integer):
        if not 0 <= target < len(screen.nodes):
            raise InputError(f"there is no node {target}: the screen has {len(screen.nodes)}")
        return Target(int(target), screen.nodes[target].box)
    index = node_at(screen, box := clip(screen, target))
    return Target(index, box if index is None else screen.nodes[index].box)


def _screen_inputs(
    screen: Screen, targets: Sequence[Target | None], hide_clickable: bool = False
) -> tuple[Tensors, list[int]]:
    """The screen's tensors, and each target's place among their nodes."""
    nodes, places = list(screen.nodes), []
    for target in targets:
        if target and target.node is None and nodes:  # it joins them as a detection would
            nodes[MAX_NODES - 1 :] = [Node("View", target.box, -1, -1, -1)]
            places.append(len(nodes) - 1)
        else:
            places.append((target and target.node) or 0)
    count, nodes = len(nodes), nodes or [_UNUSED_NODE]
    clickable = [_HIDDEN if hide_clickable or n.depth < 0 else _clickable(n) for n in nodes]
    texts = [text for n in nodes for text in (n.text or n.hint, n.description, n.resource_id)]
    return {
        "image_bytes": _strings([screen.image]),
        "node_count": np.array([count], np.int32),
        "node_type": np.array([[TYPES.index(node.type) for node in nodes]], np.int32),
        "node_clickable": np.array([clickable], np.int32),
        "node_box": np.array([[node.box for node in nodes]], np.float32),
        "node_tree": np.array([[(n.preorder, n.postorder, n.depth) for n in nodes]], np.int32),
        "node_text": _strings(texts).reshape(1, -1, 3),
    }, places


def _clickable(node: Node) -> int:
    if node.clickable:
        return _CLICKABLE
    return _IN_CLICKABLE if node.in_clickable else _NOT_CLICKABLE


def _strings(values: Sequence[Any]) -> np.ndarray:
    # JSON can spell half a surrogate pair, which UTF-8 can't.
    encoded = [v.encode(errors="replace") if isinstance(v, str) else v for v in values]
    return np.array(encoded, object)
