"""The training side: the step, the input pipeline, and untrained exports to serve."""

import itertools
import time
from collections.abc import Callable
from dataclasses import replace

import keras
import tensorflow as tf

from benchmarks.timing import peak_megabytes
from vut_tf.config import Augmentation, Preset
from vut_tf.export.saved_model import export
from vut_tf.inputs.prepared import PreparedData
from vut_tf.inputs.stream import stream
from vut_tf.model.vut import Vut
from vut_tf.presets import PAPER, PRESETS, with_experiment
from vut_tf.training.checkpoints import Progress
from vut_tf.training.optimizer import AdamW
from vut_tf.training.run import Run
from vut_tf.training.start import initialize, plan_run
from vut_tf.training.stepper import Stepper

# An untrained model never ends an answer, so the length of a usual one is set for it.
ANSWER_PIECES = 6
CORES_PER_HOST = 8
_NO_RUN = "ram://no-run"


def _start(preset: Preset, data: PreparedData, folder: str, precision: str) -> tuple[Run, Vut]:
    keras.utils.set_random_seed(1)
    run = plan_run(folder, preset, data, None)
    model = Vut(run.preset.model, precision)
    initialize(model, run, data, run.tokenizer())
    return run, model


def export_untrained(preset: str, precision: str, data: str, folder: str) -> str:
    recipe = PRESETS[preset]
    recipe = replace(recipe, model=replace(recipe.model, answer_length=ANSWER_PIECES))
    run, model = _start(recipe, PreparedData.open(data), f"{folder}/run", precision)
    run.write()
    run.checkpoints.save(Progress(step=run.preset.steps), model, AdamW([], 0.0))
    return export(run, f"{folder}/model", precision)


def detection_step(data: str, precision: str) -> Callable[[], object]:
    """As `vut train` runs it, its input pipeline included, but always at the full size. A
    batch is all of the data's screens."""
    prepared = PreparedData.open(data)
    preset = replace(
        with_experiment(PAPER, "detect"),
        model=replace(PAPER.model, canvases=PAPER.model.canvases[:1]),
        augmentation=Augmentation(min_scale=1.0),
        batch_size=sum(shard.screens for shard in prepared.shards("train")),
    )
    run, model = _start(preset, prepared, _NO_RUN, precision)
    optimizer = AdamW(model.trainable_weights, preset.weight_decay)
    strategy = tf.distribute.get_strategy()
    stepper = Stepper(strategy, model, optimizer, run.preset, prepared, run.tokenizer())
    steps = itertools.pairwise(itertools.count())
    return lambda: stepper.run(*next(steps))


def inputs(data: str, tpu_cores: list[int], screens: int) -> list[tuple]:
    """One host's share of `paper`'s batches, for each task and number of TPU cores in all.

    The rate is by CPU time, so that it doesn't depend on how many cores this machine has.
    """
    prepared = PreparedData.open(data)
    run = plan_run(_NO_RUN, PAPER, prepared, None)
    tokenizer, canvas = run.tokenizer(), PAPER.model.canvases[0]
    rows = []
    for task, cores in itertools.product(run.preset.tasks, tpu_cores):
        context = tf.distribute.InputContext(cores // CORES_PER_HOST, 0, cores)
        batches = iter(stream(prepared, run.preset, tokenizer, {task: 1}, canvas, context=context))
        _drain(batches, PAPER.batch_size)
        megabytes, clock = peak_megabytes(), time.process_time()
        rate = _drain(batches, screens) / (time.process_time() - clock)
        rows.append((task, cores, rate, megabytes, peak_megabytes()))
    return rows


def _drain(batches: tf.data.Iterator, screens: int) -> int:
    taken = 0
    while taken < screens:
        taken += len(next(batches)["image"])
    return taken
