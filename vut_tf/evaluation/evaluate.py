"""Asks a model everything that is known about some screens, and scores its answers."""

import statistics
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from vut_tf.client import Question, Result, Vut
from vut_tf.errors import InputError
from vut_tf.evaluation import scores
from vut_tf.screens import Annotation, Box, Screen
from vut_tf.tasks import MAX_COMMAND_PIECES, TASKS

Scores = dict[str, dict[str, float]]  # task: figure: percent
Without = Literal["hierarchy", "clickable"] | None

TRUE_OBJECTS = 128  # a screen's first nodes are its detection truth


@dataclass(frozen=True)
class Answered:
    screen: Screen
    annotation: Annotation
    result: Result

    @property
    def target(self) -> Box:
        return self.annotation.box or self.screen.nodes[self.annotation.target].box


def answers(
    vut: Vut, screen: Screen, tasks: Collection[str], without: Without = None
) -> Iterator[Answered]:
    """One for each task that needs no annotation, and one for each annotation not rule-made."""
    for task in tasks:
        if TASKS[task].answer == "objects" and screen.nodes:
            yield Answered(screen, Annotation(task, "human"), vut.detect(screen, min_score=0))
    annotations = [a for a in screen.annotations if a.task in tasks and a.origin != "rule"]
    shown = replace(screen, nodes=()) if without == "hierarchy" else screen
    questions = []
    for annotation in annotations:
        target: Box | int | None = None
        if TASKS[annotation.task].targeted:
            box = annotation.box or screen.nodes[annotation.target].box
            target = annotation.target if shown.nodes else box
        questions.append(Question(annotation.task, target, annotation.command))
    results = _ask(vut, shown, questions, hide_clickable=without == "clickable")
    yield from (Answered(screen, *pair) for pair in zip(annotations, results, strict=True))


def evaluate(
    vut: Vut, screens: Iterable[Screen], tasks: Collection[str], without: Without = None
) -> tuple[Scores, dict[str, int]]:
    """The scores of the tasks that have examples, and how many each has."""
    by_task: dict[str, list[Answered]] = {task: [] for task in tasks}
    for screen in screens:
        light = replace(screen, image=b"")
        for answered in answers(vut, screen, tasks, without):
            by_task[answered.annotation.task].append(replace(answered, screen=light))
    by_task = {task: found for task, found in by_task.items() if found}
    figures = {task: _score(task, found) for task, found in by_task.items()}
    return figures, {task: len(found) for task, found in by_task.items()}


def overall(figures: Scores) -> float:
    """The geometric mean of the tasks' headline figures, so that their scales don't matter."""
    headlines = [f.get(scores.HEADLINES[TASKS[task].answer], 0.0) for task, f in figures.items()]
    return statistics.geometric_mean([1 + figure for figure in headlines] or [1])


def _ask(vut: Vut, screen: Screen, questions: list[Question], hide_clickable: bool) -> list[Result]:
    """A command that is too long for the model counts as wrong, and spoils no other answer."""
    try:
        return vut.ask(screen, questions, hide_clickable)
    except InputError:
        if len(questions) > 1:
            return [_ask(vut, screen, [question], hide_clickable)[0] for question in questions]
        if len(questions[0].command) <= MAX_COMMAND_PIECES:  # a piece has a character at least
            raise
        return [{"box": [0, 0, 0, 0], "score": 0}]


def _score(task: str, answered: list[Answered]) -> dict[str, float]:
    match TASKS[task].answer:
        case "objects":
            return scores.detection_scores(
                [[(n.type, n.box) for n in a.screen.nodes[:TRUE_OBJECTS]] for a in answered],
                [
                    [(o["type"], o["box"], o["score"]) for o in a.result["objects"]]
                    for a in answered
                ],
                [(a.screen.width, a.screen.height) for a in answered],
            )
        case "text":
            references = [a.annotation.answers for a in answered]
            return scores.text_scores(references, [a.result["text"] for a in answered])
        case "node":
            found = [a.result["box"] for a in answered]
            return scores.node_scores([a.target for a in answered], found)
        case "yes_no":
            truth = [a.annotation.answers[0] == "yes" for a in answered]
            return scores.yes_no_scores(truth, [a.result["probability"] > 0.5 for a in answered])
