"""An export's speed through the client, from a screenshot's bytes to the answer."""

import itertools
from collections.abc import Callable
from functools import partial

from benchmarks import workload
from benchmarks.timing import peak_megabytes, seconds_of_each
from vut_tf.client import Question, Vut
from vut_tf.screens import Screen

CAPTIONS = 20


def question(task: str, screen: Screen) -> Question:
    """Each task reads what it needs of this, and ignores the rest."""
    return Question(task, len(screen.nodes) - 1, "tap the icon beside the title", min_score=0)


def detect(model: str) -> Callable[[], object]:
    return _caller(Vut.load(model), "detect")


def latency(model: str, tasks: list[str], repeats: int) -> dict:
    vut = Vut.load(model)
    seconds = seconds_of_each({task: _caller(vut, task) for task in tasks}, repeats)
    return {"seconds": seconds, "megabytes": peak_megabytes()}


def captions(model: str, repeats: int) -> dict:
    vut = Vut.load(model)
    screen = next(screen for screen in workload.screens() if len(screen.nodes) >= CAPTIONS)
    questions = [Question("caption", node) for node in range(CAPTIONS)]
    together = partial(vut.ask, screen, questions)

    def apart() -> list:
        return [vut.answer(screen, one) for one in questions]

    if together() != apart():  # also warms both up
        raise ValueError("Captions asked together differ from those asked apart.")
    return seconds_of_each({"together": together, "apart": apart}, repeats, warm_up=0)


def _caller(vut: Vut, task: str) -> Callable[[], object]:
    """One screen a call, and another screen each call."""
    calls = itertools.cycle([partial(vut.answer, s, question(task, s)) for s in workload.screens()])
    return lambda: next(calls)()
