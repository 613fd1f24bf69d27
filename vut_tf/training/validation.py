"""Scores a model in training on the host's CPU, through the path that serving takes."""

import itertools
from functools import cached_property

import numpy as np
import tensorflow as tf

from vut_tf import drawing
from vut_tf.audit import choose_thresholds
from vut_tf.client import Vut
from vut_tf.evaluation.evaluate import Scores, answers, evaluate
from vut_tf.inference.answerer import Answerer
from vut_tf.inference.signatures import Signatures
from vut_tf.inputs.prepared import PreparedData
from vut_tf.inputs.text import Tokenizer
from vut_tf.model.network import VutNetwork
from vut_tf.tasks import MIN_SCORE, TASKS
from vut_tf.trained import TrainedModel
from vut_tf.training.run import Run

_SCREENS_DRAWN = 3


class Validator:
    def __init__(self, run: Run, data: PreparedData, tokenizer: Tokenizer) -> None:
        self._run, self._data, self._tokenizer = run, data, tokenizer

    @cached_property
    def _copy(self) -> VutNetwork:
        """A float32 network outside the strategy, so that no example is counted twice."""
        return VutNetwork(self._run.preset.model)

    @cached_property
    def _vut(self) -> Vut:
        return Vut(Signatures(Answerer(self._copy, self._tokenizer), TASKS))

    def __call__(self, trained: VutNetwork, step: int) -> tuple[Scores, dict[str, np.ndarray]]:
        """The scores, and for each task a picture of a few answers."""
        preset = self._run.preset
        tasks = self._run.tasks_at(step)  # inherited ones are served too
        with tf.device("CPU:0"):
            self._copy.set_weights(trained.get_weights())
            screens = self._data.screens("validation", preset.validation_screens)
            return evaluate(self._vut, screens, tasks)[0], self._pictures(tasks)

    def final_model(self) -> TrainedModel:
        """The chosen checkpoint's, with the audit's thresholds if the run validates."""
        preset = self._run.preset
        with tf.device("CPU:0"):
            model = self._run.model(self._copy)
            if preset.validations and "tappable" in model.card["tasks"]:
                screens = self._data.screens("validation", preset.validation_screens)
                model.card["audit_thresholds"] = choose_thresholds(self._vut, screens)
        return model

    def _pictures(self, tasks: list[str]) -> dict[str, np.ndarray]:
        pictures = {}
        for task in tasks:
            screens = self._data.screens("validation", 8 * _SCREENS_DRAWN)
            firsts = (next(answers(self._vut, screen, [task]), None) for screen in screens)
            drawn = []
            for found in itertools.islice(filter(None, firsts), _SCREENS_DRAWN):
                result, command = found.result, found.annotation.command
                if "objects" in result:
                    result = {"objects": [o for o in result["objects"] if o["score"] >= MIN_SCORE]}
                drawn.append(TASKS[task].draw(found.screen, result, command))
            if drawn:
                pictures[task] = np.asarray(drawing.side_by_side(drawn))
        return pictures
