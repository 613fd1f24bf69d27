from pathlib import Path

import pytest

from vut_tf.evaluation.paper import DATASETS, TABLES, format_scores

PAPER = Path(__file__).resolve().parents[3] / "shared" / "vut-paper.txt"
RICO = ("rico", "widget_captions", "screen2words", "tappability", "refexp")


def printed_rows(number):
    """The cells of a table of the paper, without its header and row names."""
    if not PAPER.exists():
        pytest.skip("the paper's text in ../shared is absent")
    table = PAPER.read_text("utf-8").partition(f"\n\nTable {number}:")[0].rpartition("\n\n")[2]
    return [line.replace(",", "").split("\t")[1:] for line in table.splitlines()[1:]]


@pytest.mark.parametrize("table", TABLES, ids=lambda table: f"table {table.number}")
def test_figures_are_the_papers(table):
    printed = printed_rows(table.number)[-len(table.rows) :]  # other models' rows come first
    expected = [tuple(map(float, row[-len(table.figures) :])) for row in printed]
    assert list(table.rows.values()) == expected


def test_dataset_sizes_are_the_papers():
    expected = [{"validation": int(a), "test": int(b)} for _, a, b in printed_rows(2)]
    assert [dataset.examples for dataset in DATASETS.values()] == expected


def test_the_same_test_set_stands_beside_ours_unmarked():
    scores = {"tappable": {"F1": 87.04, "accuracy": 80}}
    assert format_scores(scores, {"tappable": 2029}, "all", "test", RICO).splitlines() == [
        "tappable          split  examples    F1  accuracy",
        "  this run         test     2,029  87.0      80.0",
        "  paper, table 7   test     2,029  88.3         -",
    ]


@pytest.mark.parametrize(
    ("task", "examples", "experiment", "split", "sources", "reason"),
    [
        ("summarize", 4310, "all", "test", RICO, "differ in size"),
        ("detect", 2627, "all", "test", RICO, "never listed"),
        ("detect", 2627, "detect_12_layers", "test", RICO, "on the validation split"),
        ("ground", 987, "ground", "test", RICO, "never released"),
        ("tappable", 1854, "all", "validation", RICO, "on the test split"),
        ("tappable", 2029, "all", "test", (*RICO, "screens"), "mixes other screens"),
        ("caption", 3531, "focus_flag", "test", RICO, "names no split"),
    ],
)
def test_what_is_not_comparable_is_marked(task, examples, experiment, split, sources, reason):
    text = format_scores({task: {}}, {task: examples}, experiment, split, sources)
    *_, paper_row, note = text.splitlines()
    assert "*" in paper_row
    assert "not comparable" in note
    assert reason in note


@pytest.mark.parametrize("sources", [("screens",), ("screens", "rico")])
def test_the_paper_is_left_out_where_its_release_is(sources):
    text = format_scores({"caption": {"CIDEr": 120}}, {"caption": 9}, "all", "test", sources)
    assert "120.0" in text
    assert "paper" not in text
