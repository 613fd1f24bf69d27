"""What the audit counts as a finding, and how its thresholds are chosen."""

from dataclasses import replace

import numpy as np
import pytest
from fake_model import FakeModel

from vut_pipelines.demo import draw_apps, draw_screen
from vut_tf.audit import KINDS, Auditor, choose_thresholds
from vut_tf.client import Vut
from vut_tf.screens import Annotation, Node, Screen, read_screen

ROW = 'class="LinearLayout" clickable="true" bounds="[0,100][360,160]"'
ICON = 'class="ImageButton" clickable="true" bounds="[10,105][60,155]"'
TEXT = 'class="TextView" bounds="[70,110][200,150]"'


def audit(screen, model=None):
    model = model or FakeModel()
    return Auditor(Vut(model), model.card).audit(screen)


def screen_of(nodes):
    return read_screen(draw_screen(0).image, f"<hierarchy>{nodes}</hierarchy>".encode())


def test_exactly_the_planted_faults_are_found():
    drawn = list(draw_apps(range(8), 6, faults=KINDS))
    assert {kind for one in drawn for kind, _ in one.faults} == set(KINDS)
    for one in drawn:
        report = audit(one.screen)
        assert [(finding.kind, finding.box) for finding in report.findings] == list(one.faults)
        assert report.status == ("findings" if one.faults else "clean")


@pytest.mark.parametrize(
    ("nodes", "unlabelled"),
    [
        (f"<node {ICON}/>", ["ImageButton"]),
        (f'<node {ICON} content-desc="Back"/>', []),
        (f'<node {ICON} content-desc=" &#8203;"/>', ["ImageButton"]),
        (f'<node {ICON} text="&#xe5c4;"/>', ["ImageButton"]),  # an icon font's glyph
        (f'<node {ICON} text="+"/>', []),
        (f'<node {ROW}><node {TEXT}><node {TEXT} text="Wi-Fi"/></node></node>', []),
        (f'<node {ROW}><node {TEXT}/></node><node {TEXT} text="Beside"/>', ["LinearLayout"]),
        (f'<node {ROW} text="Row"><node {ICON}/></node>', ["ImageButton"]),
        (f"<node {ICON.replace('ImageButton', 'View')}><node {ICON}/></node>", ["ImageButton"]),
        (f'<node {ICON} package="com.android.systemui"/><node {TEXT} text="App"/>', []),
    ],
)
def test_unlabelled_means_nothing_to_read_on_or_below_it(nodes, unlabelled):
    findings = audit(screen_of(nodes)).findings
    assert [finding.type for finding in findings if finding.kind == "unlabelled"] == unlabelled


def test_an_unlabelled_control_gets_its_own_caption():
    screen = screen_of(f'<node {TEXT} text="x"/><node {ICON} resource-id="app:id/bin"/>')
    assert [finding.suggested_caption for finding in audit(screen).findings] == ["bin"]


def test_a_screen_without_app_nodes_is_summarized_but_never_clean():
    shade = screen_of(f'<node {ICON} package="com.android.systemui"/>')
    reports = [audit(shade), audit(replace(shade, nodes=()))]
    assert [(r.status, r.summary) for r in reports] == [
        ("not checked", "1 nodes"),
        ("not checked", "0 nodes"),
    ]


def test_a_model_of_detection_alone_still_finds_unlabelled_controls():
    model = FakeModel()
    model.card |= {"tasks": ["detect"], "audit_thresholds": dict.fromkeys(KINDS[1:])}
    (finding,) = audit(screen_of(f"<node {ICON}/>"), model).findings
    assert (finding.kind, finding.suggested_caption, model.calls) == ("unlabelled", None, [])


def thresholds(cases, clickable, origin="model"):
    """From (probability, label) of elements that all behave alike."""
    node = Node("Button", (0, 0, 20, 20), clickable=clickable, in_clickable=clickable)
    notes = [Annotation("tappable", origin, i, answers=(a,)) for i, (_, a) in enumerate(cases)]
    screen = Screen(b"", 100, 100, (node,) * len(cases), annotations=tuple(notes))

    def model(signature, inputs):
        assert (inputs["node_clickable"] == 3).all()
        probability = np.array([p for p, _ in cases])[inputs["target_node"]]
        return FakeModel()(signature, inputs) | {"probability": probability}

    return choose_thresholds(Vut(model), [screen])


def test_the_threshold_falls_where_findings_stop_being_true():
    cases = [(0.9, "yes")] * 8 + [(0.9, "no"), (0.7, "yes")] + [(0.7, "no")] * 9
    assert thresholds(cases, False) == {"looks_tappable": 0.8, "looks_untappable": None}
    mirrored = [(1 - p, {"yes": "no", "no": "yes"}[answer]) for p, answer in cases]
    assert thresholds(mirrored, True) == {"looks_tappable": None, "looks_untappable": 0.2}


@pytest.mark.parametrize(
    ("cases", "origin"),
    [
        ([(0.9, "yes"), (0.9, "no")] * 20, "model"),  # a coin's toss
        ([(0.99, "yes"), (0.98, "yes"), (0.6, "no")], "model"),  # too few to tell
        ([(0.4, "yes")] * 20, "model"),  # the model itself says no
        ([(0.9, "yes")] * 20, "rule"),
    ],
)
def test_without_evidence_there_is_no_threshold(cases, origin):
    assert thresholds(cases, False, origin)["looks_tappable"] is None
