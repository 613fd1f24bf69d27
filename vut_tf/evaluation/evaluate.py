"""Asks a model everything that is known about some screens, and scores its answers."""

import statistics
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Literal

from vut_tf.client import Vut
from vut_tf.errors import InputError
from vut_tf.screens import Annotation, Screen
from vut_tf.tasks import DETECTION_TASKS, MAX_COMMAND_PIECES, TASKS, Answered, Question

Scores = dict[str, dict[str, float]]  # task: figure: percent
Without = Literal["hierarchy", "clickable"] | None


def answers(
    vut: Vut, screen: Screen, tasks: Collection[str], without: Without = None
) -> Iterator[Answered]:
    """One for each task that needs no annotation, and one for each annotation not rule-made."""
    for task in tasks:
        if task in DETECTION_TASKS and screen.nodes:
            yield Answered(screen, Annotation(task, "human"), vut.detect(screen, min_score=0))
    annotations = [a for a in screen.annotations if a.task in tasks and a.origin != "rule"]
    shown = replace(screen, nodes=()) if without == "hierarchy" else screen
    questions = [
        Question(a.task, a.target if shown.nodes else Answered(screen, a, {}).target, a.command)
        if TASKS[a.task].targeted
        else Question(a.task, command=a.command)
        for a in annotations
    ]
    results = vut.ask_each(shown, questions, hide_clickable=without == "clickable")
    for annotation, result in zip(annotations, results, strict=True):
        if "error" in result and len(annotation.command) <= MAX_COMMAND_PIECES:
            raise InputError(f"{screen.name}: {result['error']}")
        # A command that is too long for the model counts as wrong.
        yield Answered(screen, annotation, {"box": [0, 0, 0, 0], "score": 0} | result)


def evaluate(
    vut: Vut, screens: Iterable[Screen], tasks: Collection[str], without: Without = None
) -> tuple[Scores, dict[str, int]]:
    """The scores of the tasks that have examples, and how many each has."""
    by_task: dict[str, list[Answered]] = {task: [] for task in tasks}
    for screen in screens:
        light = replace(screen, image=b"")
        for answered in answers(vut, screen, tasks, without):
            by_task[answered.annotation.task].append(answered._replace(screen=light))
    by_task = {task: found for task, found in by_task.items() if found}
    figures = {task: TASKS[task].kind.score(found) for task, found in by_task.items()}
    return figures, {task: len(found) for task, found in by_task.items()}


def overall(figures: Scores) -> float:
    """The geometric mean of the tasks' headline figures, so that their scales don't matter."""
    headlines = [f.get(TASKS[task].kind.headline, 0.0) for task, f in figures.items()]
    return statistics.geometric_mean([1 + figure for figure in headlines] or [1])
