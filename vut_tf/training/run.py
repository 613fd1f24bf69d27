"""A run folder: what was trained, on what, and the model that came of it."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from vut_tf import files
from vut_tf.config import Preset, from_plain
from vut_tf.errors import InputError
from vut_tf.inputs.prepared import PreparedData
from vut_tf.inputs.text import Tokenizer
from vut_tf.model.vut import Vut
from vut_tf.outputs import check_replaceable
from vut_tf.tasks import TASKS
from vut_tf.training.checkpoints import Checkpoints
from vut_tf.training.schedule import Schedule

FORMAT_VERSION = 1
_OUR_RUN = re.compile(rb'\{\s*"format_version": \d+,\s*"preset": \{')
_FREE_TO_CHANGE = ("accumulation", "checkpoint_every", "log_every", "steps_per_call")


@dataclass(frozen=True)
class Run:
    folder: str
    preset: Preset
    pieces: list[str]  # the vocabulary
    data: dict[str, Any]  # folder, fingerprint, sources, counts and origins
    training_apps: list[str]  # by name and by package; inherited ones too
    inherited_tasks: list[str]
    init_from: str | None = None

    @staticmethod
    def exists(folder: str) -> bool:
        """A run counts from its first checkpoint: before that there is nothing to lose."""
        return Checkpoints(folder).newest() is not None

    @staticmethod
    def check_output(folder: str) -> None:
        """Fails if a file that a run would write is somebody else's."""
        path = files.join(folder, "run.json")
        check_replaceable(path, "train", _OUR_RUN.match)
        if not (files.exists(path) and files.size(path)):  # it is the first that a run writes
            others = [files.join(folder, name) for name in ("vocabulary.txt", "metrics.jsonl")]
            for other in [*others, *Checkpoints(folder).paths()]:
                check_replaceable(other, "train", lambda _: False)

    @classmethod
    def open(cls, folder: str) -> "Run":
        if not cls.exists(folder):
            raise InputError(f"{folder} has no checkpoint: give the --output of `vut train`")
        try:
            fields = json.loads(_read(folder, "run.json"))
            pieces = _read(folder, "vocabulary.txt").split("\n")[:-1]
        except (InputError, ValueError) as error:
            raise InputError(
                f"{folder} lacks a whole run.json or vocabulary.txt: {error}"
            ) from None
        if (version := fields.pop("format_version")) != FORMAT_VERSION:
            raise InputError(f"{folder} has format_version {version}; upgrade vut-tf to read it")
        return cls(folder, from_plain(Preset, fields.pop("preset")), pieces, **fields)

    def write(self) -> None:
        fields = {k: v for k, v in asdict(self).items() if k not in ("folder", "pieces")}
        self.write_file(
            "run.json", json.dumps({"format_version": FORMAT_VERSION, **fields}, indent=1)
        )
        self.write_file("vocabulary.txt", "".join(f"{piece}\n" for piece in self.pieces))

    def write_file(self, name: str, text: str) -> None:
        files.write(files.join(self.folder, name), text)

    @property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self.folder)

    @property
    def tasks(self) -> list[str]:
        """Those that the chosen checkpoint has been trained on."""
        return self.tasks_at(self.chosen()[0])

    def tasks_at(self, step: int) -> list[str]:
        trained = Schedule(self.preset).tasks_before(step) | set(self.inherited_tasks)
        return [task for task in TASKS if task in trained]

    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self.pieces, self.preset.model)

    def chosen(self) -> tuple[int, dict[str, Any]]:
        """The step whose model stands for the run, and its validation scores: the best on
        validation, or the newest where there has been none."""
        progress = self.checkpoints.newest()
        assert progress is not None
        best = progress.best
        return (best["step"], best["scores"]) if best else (progress.step, {})

    def describe_chosen(self) -> str:
        step, scores = self.chosen()
        reason = "the best on validation" if scores else "the newest; none has validation scores"
        return f"{self.checkpoints.prefix(step)} ({reason})"

    def load_model(self, precision: str = "float32") -> Vut:
        model = Vut(self.preset.model, precision)
        self.checkpoints.restore(self.chosen()[0], model)
        return model

    def check_resumes(self, preset: Preset, data: PreparedData, init_from: str | None) -> None:
        changes = [
            change
            for change in differences(asdict(self.preset), asdict(preset))
            if not change.startswith(_FREE_TO_CHANGE)
        ]
        if data.manifest.fingerprint != self.data["fingerprint"]:
            changes.append(f"the records in {data.folder} are not those it started on")
        if (init_from or "").rstrip("/") != (self.init_from or "").rstrip("/"):
            changes.append(f"init_from was {self.init_from}, now {init_from}")
        if changes:
            raise InputError(
                f"{self.folder} holds a run with other settings or data: {'; '.join(changes)}. "
                "Repeat its command to resume it, or choose a new --output."
            )

    def check_unseen(self, data: PreparedData, split: str) -> None:
        seen = sorted(set(self.training_apps) & data.manifest.names_in(split))
        if seen and split != "train":
            raise InputError(
                f"the {split} split of {data.folder} holds {len(seen)} app(s) that this model was "
                f"trained on, so its scores would be too good: {', '.join(seen[:5])}"
            )


def differences(old: Any, new: Any, name: str = "") -> Iterator[str]:
    if isinstance(old, tuple) and isinstance(new, tuple) and len(old) == len(new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        for key in old:
            yield from differences(old[key], new[key], f"{name}.{key}" if name else key)
    elif old != new:
        yield f"{name} was {old}, now {new}"


def _read(folder: str, name: str) -> str:
    return files.read(files.join(folder, name)).decode()
