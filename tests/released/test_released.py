"""What version 1 stored opens whole. `released/make.py` made it, with that version's own code."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from prepared import Prepared, contents
from screen_files import SAVE, SEARCH, TITLE, picture

from vut_pipelines.cli import main
from vut_tf.model.network import VutNetwork
from vut_tf.trained import TrainedModel
from vut_tf.training.optimizer import AdamW
from vut_tf.training.run import Run

pytestmark = pytest.mark.slow

SETTINGS = [
    *("--data=data", "--preset=tiny", "--set", "log_every=1", "validations=1"),
    *("model.canvases=[[64,32]]", "model.frozen_stages=5", "model.backbone_weights=backbone"),
    *("model.width=8", "model.heads=2", "model.mlp_width=8", "model.queries=8"),
    *("model.neck_width=3", "model.word_width=8", "model.common_words=32"),
    *("batch_size=2", "max_nodes=16", "precision=float32"),
]


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    for path in Path(__file__).parent.glob("version-1/*.tar.xz"):
        with tarfile.open(path) as archive:
            archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def assert_holds(found, expected):
    """All that was expected is there, up to rounding. Newer results may have more keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair)
    else:
        assert found == pytest.approx(expected, abs=0.011)


def predicted(model, capsys):
    capsys.readouterr()
    assert (
        main(["predict", f"--model={model}", "--requests=requests.jsonl", "--draw=pictures"]) == 0
    )
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_its_records_hold_their_screens_and_labels():
    made = Prepared(Path("data"))
    assert {name: screen.image for name, screen in made.screens.items()} == {
        name: picture(name) for name in ("notes/1", "notes/2", "maps/1", "mail/1")
    }
    assert made.labels("mail/1") == [
        ("summarize", None, ("a list of notes",)),
        ("caption", SEARCH, ("find a note",)),
        ("ground", SAVE, "save it"),
        ("tappable", TITLE, ("no",)),
    ]
    assert main(["inspect", "--data=data", "--output=data.html"]) == 0
    assert Path("data.html").read_text().count("<img") == 4


def test_its_half_finished_run_resumes():
    before = lines("half/metrics.jsonl")
    assert main(["train", *SETTINGS, "--steps=4", "--output=half"]) == 0
    after = lines("half/metrics.jsonl")
    assert after[:2] == before and [line["step"] for line in after] == [1, 2, 3, 4]
    reader = tf.train.load_checkpoint("half/checkpoints/step-4")
    assert set(reader.get_tensor("optimizer/updates/.ATTRIBUTES/VARIABLE_VALUE")) == {4}
    assert TrainedModel.load("half").card["training_apps"] == ["notes"]


@pytest.mark.parametrize("run", ["run", "paper"])
def test_its_finished_run_scores_as_it_did(run, capsys):
    before = contents(Path(run))
    assert main(["evaluate", f"--run={run}", "--data=data"]) == 0
    found = json.loads(capsys.readouterr().out.splitlines()[-1])
    assert_holds(found, json.loads(Path(f"{run}-scores.json").read_text()))
    assert contents(Path(run)) == before


def test_its_finished_run_fine_tunes_and_exports_the_same_answers(capsys):
    frozen = ["learning_rate=0", "backbone_rate=0", "validations=0", "phases.0.steps=1"]
    assert main(["train", *SETTINGS, *frozen, "--init_from=run", "--output=tuned"]) == 0
    assert main(["export", "--run=run", "--data=data", "--output=model"]) == 0
    found, expected = predicted("model/2", capsys), lines("answers.jsonl")
    assert found[3]["score"] >= expected[3].pop("score")  # it now takes in the nodes around it
    assert_holds(found, expected)
    before, after = (Run.open(run).model().weights for run in ("run", "tuned"))
    np.testing.assert_equal(after, before)


def test_its_optimizer_s_counts_still_belong_to_their_weights():
    """They are stored in the weights' order. A weight that was never updated has no moments."""
    run = Run.open("paper")
    network = VutNetwork(run.preset.model)
    optimizer = AdamW(network.trainable_weights, 0)
    run.checkpoints.restore(4, network, optimizer)
    moved = [np.any(optimizer.state[f"{w.path}/variance"]) for w in network.trainable_weights]
    assert list(optimizer.state["updates"].numpy() > 0) == moved and not all(moved)


def test_its_data_is_checked_although_its_manifest_has_no_sizes(capsys):
    next(Path("data").glob("test-*.tfrecord")).write_bytes(b"")
    assert main(["evaluate", "--run=run", "--data=data"]) == 1
    assert "it has 0 screens, the manifest 1" in capsys.readouterr().err


def test_its_export_predicts_and_audits_as_it_did(capsys):
    assert_holds(predicted("model", capsys), lines("answers.jsonl"))
    before = json.loads(Path("audit/report.json").read_text())
    assert main(["audit", "--model=model", "--screens=screens", "--output=audit"]) == 0
    assert before["totals"]["unlabelled"] == 4
    before["kinds_not_checked"] += ["unspoken_text", "small_target"]
    assert_holds(json.loads(Path("audit/report.json").read_text()), before)
