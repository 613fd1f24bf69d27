"""Puts labels on a screen's nodes. Rows about the same thing become one annotation."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from vut_beam.rows import Label, Place, Rejection, Target
from vut_tf.errors import InputError
from vut_tf.screens import Annotation, Screen, clip, iou, node_at
from vut_tf.screens.hierarchy import Hierarchy
from vut_tf.tasks import TASKS

# Below this a box is about something that the hierarchy lacks, and would land on its container.
# Some of RefExp's boxes hug the ink inside a larger node, so they get more slack.
_MIN_IOU = {"pixels": 0.5, "fractions": 0.1}


def attach(
    screen: Screen, hierarchy: Hierarchy, labels: Iterable[Label], split: str
) -> tuple[list[Annotation], list[Place], list[Rejection]]:
    """The annotations, the rows that went into them, and the rows that did not."""
    about: dict[Annotation, list[Label]] = defaultdict(list)
    rejected = []
    for label in sorted(labels, key=lambda label: label.place):
        try:
            if label.split and label.split != split:
                raise InputError(
                    f"another release holds its app out: released in {label.split}, "
                    f"and {screen.app} is in {split}"
                )
            node = _find_node(screen, hierarchy, label.target) if label.target else -1
            about[replace(label.annotation, origin="human", target=node, answers=())].append(label)
        except InputError as error:
            rejected.append(label.place.reject(error))

    annotations, kept = [], []
    for subject, rows in about.items():
        answers = tuple(answer for row in rows for answer in row.annotation.answers)
        if TASKS[subject.task].answer == "yes_no":
            if len(set(answers)) > 1:
                lines = ", ".join(str(row.place.line) for row in rows[:10])
                cause = f"rows about one element disagree: lines {lines}"
                rejected += [row.place.reject(cause) for row in rows]
                continue
            answers = answers[:1]
        by_model = any(row.annotation.origin == "model" for row in rows)
        annotations.append(
            replace(subject, answers=answers, origin="model" if by_model else "human")
        )
        kept += [row.place for row in rows]
    return annotations, kept, rejected


def _find_node(screen: Screen, hierarchy: Hierarchy, target: Target) -> int:
    value: Any = target.value
    if target.by in ("path", "pointer"):
        nodes = hierarchy.by_path if target.by == "path" else hierarchy.by_pointer
        if not value or value not in nodes:
            raise InputError(f"a node id points nowhere: no visible node is {value!r:.200}")
        return nodes[value]
    if target.by == "fractions":
        sides = (screen.width, screen.height) * 2
        value = [round(fraction * side, 1) for fraction, side in zip(value, sides, strict=True)]
    node = node_at(screen, value)
    if (overlap := iou(screen.nodes[node].box, clip(screen, value))) < _MIN_IOU[target.by]:
        raise InputError(f"the target fits no visible node: {value} has IoU {overlap:.2f} at best")
    return node
