"""Scores a model in training on the host's CPU, through the path that serving takes."""

import itertools
from functools import cached_property

import numpy as np
import tensorflow as tf

from vut_tf import client, drawing
from vut_tf.client.inputs import MIN_SCORE
from vut_tf.evaluation.evaluate import Scores, answers, evaluate
from vut_tf.inference.answerer import Answerer
from vut_tf.inference.signatures import Signatures
from vut_tf.inputs.prepared import PreparedData
from vut_tf.inputs.text import Tokenizer
from vut_tf.model.vut import Vut
from vut_tf.tasks import TASKS
from vut_tf.training.run import Run

_SCREENS_DRAWN = 3


class Validator:
    def __init__(self, run: Run, data: PreparedData, tokenizer: Tokenizer) -> None:
        self._run, self._data, self._tokenizer = run, data, tokenizer

    @cached_property
    def _copy(self) -> tuple[Vut, client.Vut]:
        """A float32 model outside the strategy, so that no example is counted twice."""
        model = Vut(self._run.preset.model)
        return model, client.Vut(Signatures(Answerer(model, self._tokenizer), TASKS))

    def __call__(self, trained: Vut, step: int) -> tuple[Scores, dict[str, np.ndarray]]:
        """The scores, and for each task a picture of a few answers."""
        preset = self._run.preset
        tasks = self._run.tasks_at(step)  # inherited ones are served too
        with tf.device("CPU:0"):
            model, vut = self._copy
            model.set_weights(trained.get_weights())
            screens = self._data.screens("validation", preset.validation_screens)
            return evaluate(vut, screens, tasks)[0], self._pictures(vut, tasks)

    def _pictures(self, vut: client.Vut, tasks: list[str]) -> dict[str, np.ndarray]:
        pictures = {}
        for task in tasks:
            screens = self._data.screens("validation", 8 * _SCREENS_DRAWN)
            firsts = (next(answers(vut, screen, [task]), None) for screen in screens)
            drawn = []
            for found in itertools.islice(filter(None, firsts), _SCREENS_DRAWN):
                result, command = found.result, found.annotation.command
                if "objects" in result:
                    result = {"objects": [o for o in result["objects"] if o["score"] >= MIN_SCORE]}
                target = found.target if TASKS[task].targeted else None
                drawn.append(drawing.draw_answer(found.screen, task, result, target, command))
            if drawn:
                pictures[task] = np.asarray(drawing.side_by_side(drawn))
        return pictures
