"""Every setting of a model and of its training, as plain frozen data."""

import dataclasses
import difflib
import json
import typing
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from vut_tf.errors import InputError
from vut_tf.tasks import TASKS

Version = Literal["paper", "improved"]


@dataclass(frozen=True)
class ModelConfig:
    """What a model is. The defaults are the paper's."""

    # (height, width) in multiples of 32. Training draws among them; inference uses the first.
    canvases: tuple[tuple[int, int], ...] = ((1088, 608), (864, 480), (704, 384))
    keep_aspect: bool = True  # otherwise the picture is stretched over the canvas
    use_image: bool = True

    backbone: Literal["resnet50", "resnet18", "resnet10_thin"] = "resnet50"
    backbone_weights: str = "timm/resnet50.a1_in1k"  # a Hugging Face model, a folder, or ""
    frozen_stages: int = 2  # the stem is the first of five

    detector: Version = "paper"
    node_embedder: Version = "paper"
    answer_head: Version = "paper"
    focus: Literal["both", "structure", "flag", "decoder"] = "both"

    width: int = 256
    heads: int = 8
    mlp_width: int = 2048
    encoder_layers: int = 6
    decoder_layers: int = 6
    queries: int = 128
    dropout: float = 0.1
    attention_dropout: float = 0.1
    memory_dropout: float = 0.2  # on the encodings that the decoder attends to

    # The model whose word pieces are used; "" learns them from the training split.
    vocabulary: str = "google-bert/bert-base-uncased"
    vocabulary_size: int = 30522
    field_length: int = 10  # word pieces kept of a node's text, description and resource id
    question_length: int = 11
    answer_length: int = 19
    command_length: int = 30  # a command's later pieces share the position of this one
    drafts: int = 1  # 1 decodes greedily; more are sampled, and their consensus is the answer

    # Read by the improved layers only.
    neck_width: int = 256
    word_width: int = 384
    common_words: int = 8192  # word pieces that can be said without being on the screen

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if type(value) is int and value < 1 and name != "frozen_stages":
                raise InputError(f"model.{name} must be at least 1")
            if type(value) is float and value >= 1:
                raise InputError(f"model.{name} must be below 1")
        if not self.canvases or any(side < 32 or side % 32 for c in self.canvases for side in c):
            raise InputError("model.canvases needs [height, width] pairs in multiples of 32")
        if self.width % self.heads or self.width % 4:
            raise InputError("model.width must be a multiple of model.heads and of 4")


@dataclass(frozen=True)
class Batch:
    """One kind of training step: the tasks that it asks of each screen, and how often."""

    slots: Mapping[str, int]  # task: questions a screen
    weight: float = 1.0

    def __post_init__(self) -> None:
        for task, count in self.slots.items():
            if task not in TASKS or count < 1:
                raise InputError(f"a batch cannot ask {count} of '{task}'; tasks: {list(TASKS)}")


@dataclass(frozen=True)
class Phase:
    """A stretch of training. Its rate drops tenfold at `drop_at`, or follows a cosine to zero."""

    steps: int
    batches: tuple[Batch, ...]
    drop_at: float | None = None  # a share of `steps`
    rate_scale: float = 1.0


@dataclass(frozen=True)
class Augmentation:
    min_scale: float = 0.8  # of the largest size that fits the canvas
    recolor: float = 0.0  # the share of screens whose colours are shuffled or inverted
    hide_clickable: float = 0.0  # the share shown without clickable flags
    hide_hierarchy: float = 0.0  # the share shown as bare typed boxes, like detections


@dataclass(frozen=True)
class Preset:
    """A run's whole recipe. The defaults are the paper's."""

    name: str
    phases: tuple[Phase, ...]
    experiment: str = "all"
    model: ModelConfig = field(default_factory=ModelConfig)
    augmentation: Augmentation = field(default_factory=Augmentation)
    seed: int = 0

    batch_size: int = 64  # screens a step, over all replicas
    accumulation: int = 1  # parts that a replica splits its share of a batch into
    max_nodes: int = 128
    rule_made: tuple[str, ...] = ("ground",)  # tasks that also learn from rule-made annotations
    shuffle_buffer: int = 1024

    learning_rate: float = 1e-4
    backbone_rate: float = 1e-5
    warmup: float = 0.0  # a share of each phase
    weight_decay: float = 1e-4
    clip_norm: float = 0.1
    precision: Literal["auto", "float32", "bfloat16"] = "auto"

    validations: int = 20  # evenly spaced over each phase
    validation_screens: int = 512
    patience: int = 0  # validations of the last phase with no new best before stopping; 0 is never

    # These three change no weight, so they may differ when a run resumes.
    checkpoint_every: int = 2000
    log_every: int = 100
    steps_per_call: int = 0  # 0 is 1 on CPUs and GPUs, and 25 on a TPU

    def __post_init__(self) -> None:
        for name in ("batch_size", "accumulation", "shuffle_buffer", "checkpoint_every",
                     "log_every", "validation_screens", "steps"):  # fmt: skip
            if getattr(self, name) < 1:
                raise InputError(f"{name} must be at least 1")
        if self.seed >= 2**31:
            raise InputError("seed must be below 2**31")
        if unknown := set(self.rule_made) - set(TASKS):
            raise InputError(f"rule_made names no task: {', '.join(unknown)}")
        if not all(sum(batch.weight for batch in phase.batches) for phase in self.phases):
            raise InputError("every phase needs a batch whose weight is above 0")
        slots = max(sum(batch.slots.values()) for p in self.phases for batch in p.batches)
        if self.max_nodes < slots:
            raise InputError(f"max_nodes must be at least {slots}, to keep every target")

    @property
    def steps(self) -> int:
        return sum(phase.steps for phase in self.phases)

    @property
    def tasks(self) -> tuple[str, ...]:
        asked = {task for phase in self.phases for batch in phase.batches for task in batch.slots}
        return tuple(task for task in TASKS if task in asked)

    def scaled_to(self, steps: int) -> "Preset":
        """The same schedule in `steps` steps. The last phase always keeps one."""
        phases, before, done = [], 0, 0
        for phase in self.phases:
            before += phase.steps
            end = before * steps // self.steps
            phases.append(dataclasses.replace(phase, steps=end - done))
            done = end
        return dataclasses.replace(self, phases=tuple(phases))


def from_plain(kind: Any, value: Any, name: str = "") -> Any:
    """Turns JSON values into `kind`, refusing unknown fields and wrong types by name."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if dataclasses.is_dataclass(kind) and isinstance(value, dict):
        hints = typing.get_type_hints(kind)
        prefix = f"{name}." if name else ""
        for key in value.keys() - hints.keys():
            close = difflib.get_close_matches(str(key), hints, n=1)
            advice = f"did you mean {prefix}{close[0]}?" if close else f"known: {', '.join(hints)}"
            raise InputError(f"no setting is called {prefix}{key}; {advice}")
        fields = {key: from_plain(hints[key], item, prefix + key) for key, item in value.items()}
        try:
            return typing.cast(Any, kind)(**fields)
        except TypeError as error:
            raise InputError(f"{name} is incomplete: {error}") from None
    if origin is tuple and isinstance(value, list | tuple):
        kinds = arguments[:1] * len(value) if arguments[-1] is ... else arguments
        if len(kinds) == len(value):
            return tuple(from_plain(k, item, name) for k, item in zip(kinds, value, strict=True))
    if origin is Mapping and isinstance(value, dict):
        return {key: from_plain(arguments[1], item, name) for key, item in value.items()}
    if origin is Literal:
        if value in arguments:
            return value
        raise InputError(f"{name} must be one of {', '.join(arguments)}, not {value!r}")
    if type(None) in arguments:
        return None if value is None else from_plain(arguments[0], value, name)
    if type(value) is kind or (kind is float and type(value) is int):
        if kind in (int, float) and not 0 <= value < float("inf"):
            raise InputError(f"{name} must be zero or more, not {value}")
        return kind(value)
    raise InputError(f"{name} must be of type {getattr(kind, '__name__', kind)}, not {value!r}")


def overridden(preset: Preset, assignments: list[str]) -> Preset:
    """Applies `model.width=128` or `phases.0.steps=500`. A value is JSON or a bare word."""
    plain = json.loads(json.dumps(dataclasses.asdict(preset)))
    for assignment in assignments:
        path, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes FIELD=VALUE, not '{assignment}'")
        try:
            value = json.loads(text)
        except json.JSONDecodeError:
            value = {"True": True, "False": False}.get(text, text)
        *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
        try:
            place = plain
            for key in parents:
                place = place[key]
            place[last] = value
        except (KeyError, IndexError, TypeError):
            raise InputError(f"no setting is called {path}") from None
    return from_plain(Preset, plain)
