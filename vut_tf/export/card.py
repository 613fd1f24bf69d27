"""The model card: what an export was trained on, how, and how well it did."""

import logging
from dataclasses import asdict
from typing import Any

from vut_tf import client
from vut_tf.audit import choose_thresholds
from vut_tf.client.local import CARD_FORMAT_VERSION
from vut_tf.errors import InputError
from vut_tf.inputs.prepared import PreparedData
from vut_tf.training.run import Run

_log = logging.getLogger(__name__)


def model_card(run: Run, vut: client.Vut, data_folder: str | None) -> dict[str, Any]:
    step, scores = run.chosen()
    return {
        "format_version": CARD_FORMAT_VERSION,
        "preset": run.preset.name,
        "settings": asdict(run.preset),
        "checkpoint_step": step,
        "data": {name: run.data[name] for name in ("sources", "counts", "origins")},
        "tasks": run.tasks,
        "scores": {"validation": scores},
        "audit_thresholds": _thresholds(run, vut, data_folder),
    }


def _thresholds(run: Run, vut: client.Vut, data_folder: str | None) -> dict[str, float | None]:
    if "tappable" not in run.tasks:
        return choose_thresholds(vut, [])
    try:
        data = PreparedData.open(data_folder or run.data["folder"])
    except InputError as error:
        if data_folder:
            raise
        _log.warning("%s. Without --data, `vut audit` will not judge tappability.", error)
        return choose_thresholds(vut, [])
    run.check_unseen(data, "validation")
    return choose_thresholds(vut, data.screens("validation", run.preset.validation_screens))
