"""Each check on a drawn screen whose right answer is known."""

import io
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from fake_model import FakeModel
from faulty import FAULTS, faulty_screen
from PIL import Image

from vut_tf.audit import KINDS, Auditor, faults_of
from vut_tf.audit.pixels import luminance
from vut_tf.client import Vut
from vut_tf.screens import read_screen

PICTURE, DUMP, LINES = faulty_screen()
NO_DENSITY = DUMP.replace(b' density="160"', b"")


def audit(screen, density=None):
    model = FakeModel()
    model.lines = [(text, [screen.zoom * side for side in box]) for text, box in LINES]
    return Auditor(Vut(model), model.card, density).audit(screen)


def by_kind(report):
    found = defaultdict(list)
    for finding in report.findings:
        found[finding.kind].append(finding.resource_id.removeprefix("app:id/"))
    return found


@pytest.mark.parametrize("zoom", [1, 2])
def test_each_fault_is_found_and_nothing_else(zoom):
    picture = Image.open(io.BytesIO(PICTURE))
    picture = picture.resize([zoom * side for side in picture.size], Image.Resampling.NEAREST)
    assert by_kind(audit(read_screen(picture, DUMP))) == FAULTS and FAULTS.keys() == KINDS.keys()


def test_a_finding_says_what_was_measured():
    details = {f.kind: f.detail for f in audit(read_screen(PICTURE, DUMP)).findings}
    assert details["small_target"] == "40 x 40 dp, where 48 x 48 is needed"
    assert details["text_contrast"] == "3.54:1, about #888888 on #ffffff, where 4.5:1 is needed"
    assert details["unspoken_text"] == 'it shows "Winter clearance"'


def test_contrast_is_wcag_s():
    black, grey, white = luminance(np.array([[0] * 3, [0x76] * 3, [255] * 3])) + 0.05
    assert (white / black, white / grey) == pytest.approx((21, 4.54), abs=0.005)


def test_targets_are_checked_only_at_a_known_density_and_the_dump_s_own_comes_first():
    unknown = audit(read_screen(PICTURE, NO_DENSITY))
    assert "small_target" not in by_kind(unknown) and [*unknown.checks_not_run] == ["small_target"]
    assert by_kind(audit(read_screen(PICTURE, NO_DENSITY), 160))["small_target"] == ["small"]
    assert "small_target" not in by_kind(audit(read_screen(PICTURE, NO_DENSITY), 120))
    assert by_kind(audit(read_screen(PICTURE, DUMP), 120))["small_target"] == ["small"]


def test_a_covered_node_is_no_finding():
    screen = read_screen(PICTURE, DUMP)
    nodes = tuple(replace(node, covered=node.depth > 0) for node in screen.nodes)
    assert audit(replace(screen, nodes=nodes)).status == "clean"


def test_one_fault_on_many_screens_is_one_with_many_places_but_not_across_apps():
    report = audit(read_screen(PICTURE, DUMP))
    names = [f"mail/{number}" for number in range(30)] + ["maps/1"]
    faults = [
        f
        for f in faults_of(replace(report, screen=n) for n in names)
        if f.finding.kind == "unlabelled"
    ]
    assert [(fault.app, len(fault.places)) for fault in faults] == [("mail", 30), ("maps", 1)]


def test_a_view_with_no_id_is_placed_by_its_ancestor_s():
    dump = """<hierarchy><node class="WebView" resource-id="app:id/page" bounds="[0,0][400,800]">
      <node class="View" clickable="true" bounds="[10,60][58,108]"/></node></hierarchy>"""
    finding = audit(read_screen(PICTURE, dump)).findings[0]
    assert (finding.kind, finding.inside, finding.is_web_content) == (
        "unlabelled",
        "app:id/page",
        True,
    )


def test_text_that_can_t_be_read_is_held_to_the_same_contrast():
    model = FakeModel()
    report = Auditor(Vut(model), model.card).audit(read_screen(PICTURE, DUMP))
    assert by_kind(report)["text_contrast"] == ["faint"]
