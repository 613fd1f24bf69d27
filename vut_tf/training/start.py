"""What a run settles before its first step: its tasks, its vocabulary and its first weights."""

import logging
from dataclasses import asdict, replace
from pathlib import Path

from vut_tf.config import Preset
from vut_tf.errors import InputError
from vut_tf.inputs.prepared import PreparedData
from vut_tf.inputs.stream import examples_in
from vut_tf.inputs.text import Tokenizer
from vut_tf.inputs.vocabulary import answer_piece_counts, learn_pieces
from vut_tf.model import pretrained
from vut_tf.model.vut import Vut
from vut_tf.presets import only_tasks
from vut_tf.training.run import Run, differences

_log = logging.getLogger(__name__)
_SCREENS_FOR_WORDS = 20_000
# These may differ from the model that a run starts from, since no shape depends on them.
_SHAPELESS = ("canvases", "keep_aspect", "frozen_stages", "backbone_weights", "dropout",
              "attention_dropout", "memory_dropout", "drafts", "vocabulary")  # fmt: skip


def plan_run(folder: str, preset: Preset, data: PreparedData, init_from: str | None) -> Run:
    """The run that `folder` holds, if this is a repeat of its command; or a new one."""
    Run.check_output(folder)
    preset = _with_data_only(preset, data)
    if Run.exists(folder):
        run = Run.open(folder)
        run.check_resumes(_with_pieces(preset, run.pieces), data, init_from)
        return replace(run, preset=_with_pieces(preset, run.pieces))

    source = Run.open(init_from) if init_from else None
    pieces = source.pieces if source else _pieces(preset, data)
    preset = _with_pieces(preset, pieces)
    if source:
        changes = differences(asdict(source.preset.model), asdict(preset.model))
        if unfit := [change for change in changes if not change.startswith(_SHAPELESS)]:
            raise InputError(f"{init_from} is another model than this one: {'; '.join(unfit)}")
    manifest = data.manifest
    run = Run(
        folder,
        preset,
        pieces,
        data={
            "folder": data.folder if "://" in data.folder else str(Path(data.folder).resolve()),
            "fingerprint": manifest.fingerprint,
            "sources": sorted({*manifest.sources, *(source.data["sources"] if source else ())}),
            "counts": manifest.counts,
            "origins": {task: dict(counts) for task, counts in data.origins("train").items()},
        },
        inherited_tasks=source.tasks if source else [],
        training_apps=sorted(
            {*manifest.names_in("train"), *(source.training_apps if source else ())}
        ),
        init_from=init_from,
    )
    if preset.validations:
        run.check_unseen(data, "validation")
    return run


def initialize(model: Vut, run: Run, data: PreparedData, tokenizer: Tokenizer) -> None:
    config = run.preset.model
    if run.init_from:
        source = Run.open(run.init_from)
        _log.info("Starting from %s", source.describe_chosen())
        source.checkpoints.restore(source.chosen()[0], model)
    else:
        if config.backbone_weights:
            pretrained.load_backbone(model.get_layer("backbone"), config.backbone_weights)
        if config.vocabulary and model.word_vectors.built:
            pretrained.load_word_vectors(model.word_vectors, config.vocabulary)
    if config.answer_head == "improved":
        screens = data.screens("train", _SCREENS_FOR_WORDS)
        answers = [a for screen in screens for each in screen.annotations for a in each.answers]
        model.get_layer("text_head").make_sayable(answer_piece_counts(answers, tokenizer))


def _with_data_only(preset: Preset, data: PreparedData) -> Preset:
    shards = data.shards("train")
    if not shards:
        raise InputError(f"{data.folder} has no training screens")
    fed = {t for t in preset.tasks if any(examples_in(shard, {t: 1}, preset) for shard in shards)}
    if not fed:
        raise InputError(f"{data.folder} has no training data for {', '.join(preset.tasks)}")
    for task in preset.tasks:
        if task not in fed:
            _log.warning("Leaving out %s: the training split has no annotations for it.", task)
    return only_tasks(preset, fed).scaled_to(preset.steps)


def _pieces(preset: Preset, data: PreparedData) -> list[str]:
    config = preset.model
    if not config.vocabulary:
        return learn_pieces(data.screens("train", _SCREENS_FOR_WORDS), config.vocabulary_size)
    text = Path(pretrained.fetch(config.vocabulary, "vocab.txt")).read_text("utf-8-sig")
    return text.rstrip("\n").split("\n")


def _with_pieces(preset: Preset, pieces: list[str]) -> Preset:
    return replace(preset, model=replace(preset.model, vocabulary_size=len(pieces)))
