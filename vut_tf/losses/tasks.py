"""Each task's loss on a batch, as its share of the loss on the global batch."""

from collections.abc import Iterator, Mapping

import tensorflow as tf

from vut_tf.inputs.text import PAD
from vut_tf.losses.detection import detr_loss, quality_loss
from vut_tf.losses.language import pointer_losses, text_losses
from vut_tf.losses.proposals import proposal_loss
from vut_tf.model.layer import Tensors
from vut_tf.tasks import TASKS

_DETECTION_LOSSES = {"paper": [detr_loss], "improved": [proposal_loss, quality_loss]}


def _columns(slots: Mapping[str, int]) -> Iterator[tuple[str, bool, slice]]:
    """Each language task, whether it points, and its slots among the commands or questions."""
    used = {True: 0, False: 0}
    for task, count in slots.items():
        if TASKS[task].answer != "objects":
            points = TASKS[task].answer == "node"
            yield task, points, slice(used[points], used[points] + count)
            used[points] += count


def counts(batch: Tensors, slots: Mapping[str, int]) -> Tensors:
    """What the losses are divided by, once it is summed over replicas."""
    counted = {}
    if "object_count" in batch:
        counted = {"objects": batch["object_count"], "screens": batch["object_count"] > 0}
    for task, points, columns in _columns(slots):
        real = batch["command_target"] >= 0 if points else batch["answer"] != PAD
        counted[task] = real[:, columns]
    return {name: tf.reduce_sum(tf.cast(x, tf.float32)) for name, x in counted.items()}


def task_losses(
    outputs: Tensors, batch: Tensors, totals: Tensors, slots: Mapping[str, int], detector: str
) -> Tensors:
    losses = {
        task: tf.add_n([loss(outputs, batch, totals) for loss in _DETECTION_LOSSES[detector]])
        for task in slots
        if TASKS[task].answer == "objects"
    }
    pointing = pointer_losses(outputs, batch) if "command" in batch else []
    saying = text_losses(outputs, batch) if "answer" in batch else []
    for task, points, columns in _columns(slots):
        each: tf.Tensor = pointing if points else saying
        losses[task] = tf.reduce_sum(each[:, columns]) / tf.maximum(totals[task], 1)
    return losses
