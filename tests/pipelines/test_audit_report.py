"""`vut audit`: its JSON, its exit code and its page, against a fake model."""

import io
import itertools
import json
import math
import shutil
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from fake_model import FakeModel
from PIL import Image

from vut_pipelines import cli
from vut_pipelines.pages import audit as audit_page
from vut_pipelines.pages.shots import Shot, place_badges
from vut_tf.audit import KINDS
from vut_tf.screens.geometry import overlap

Image.new("RGB", (360, 640), "white").save(_blank := io.BytesIO(), "JPEG")
BLANK = _blank.getvalue()
SCRIPT = "<script>console.error('ran')</script>"
ICON = '<node class="ImageButton" clickable="true" bounds="[{},64][{},128]"/>'
DEAD_BUTTON = '<node class="Button" text="{}" bounds="[0,200][200,250]"/>'
HIERARCHIES = {
    "a_clean": '<node class="TextView" text="Hello" bounds="[0,0][90,30]"/>',
    "b_dead": DEAD_BUTTON.format(SCRIPT.replace("<", "&lt;")),
    "c_one": ICON.format(36, 108),
    "d_two": ICON.format(0, 50) + ICON.format(60, 110),
}


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    (tmp_path / "app").mkdir()
    for name, nodes in HIERARCHIES.items():
        (tmp_path / "app" / f"{name}.jpg").write_bytes(BLANK)
        (tmp_path / "app" / f"{name}.xml").write_text(f"<hierarchy>{nodes}</hierarchy>")
    return FakeModel().install(monkeypatch)


def audit(folder, *flags):
    code = cli.main(["audit", "--model=m", f"--screens={folder}", f"--output={folder}", *flags])
    return code, json.loads((folder / "report.json").read_text())


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text, self.tags = "", []
        self.feed(html)
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def test_every_screen_is_reported_worst_first(tmp_path):
    (tmp_path / "app" / "e_alone.jpg").write_bytes(BLANK)
    (tmp_path / "app" / "f_broken.png").write_text("not a picture")
    (tmp_path / "app" / "g_no_picture.xml").write_text("<hierarchy/>")
    audit(tmp_path)  # the next run finds this one's report among the screens
    code, report = audit(tmp_path)
    assert code == 0
    assert [(screen["screen"][4:], screen["status"]) for screen in report["screens"]] == [
        *[(name, "findings") for name in ("d_two", "c_one", "b_dead")],
        *[(name, "not checked") for name in ("e_alone", "f_broken", "g_no_picture")],
        ("a_clean", "clean"),
    ]
    assert "not a JPEG, PNG" in report["screens"][4]["reason"]
    assert report["kinds_not_checked"] == ["small_target"]
    assert report["totals"] == {kind: 0 for kind in KINDS if kind != "small_target"} | {
        "screens": 7,
        "clean": 1,
        "not_checked": 3,
        "unlabelled": 3,
        "looks_tappable": 1,
        "looks_untappable": 0,
    }


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        (["--fail_on=unlabelled"], 1),
        (["--fail_on=looks_untappable"], 0),
        (["--fail_on=looks_untappable,looks_tappable"], 1),
        (["--fail_on=looks_tappable", "--fail_on=looks_untappable"], 1),
    ],
)
def test_fail_on_sets_the_exit_code(tmp_path, flags, code):
    assert audit(tmp_path, *flags)[0] == code


def test_a_screen_that_was_not_checked_does_not_pass(tmp_path, capsys):
    (tmp_path / "app" / "a_clean.xml").unlink()
    assert audit(tmp_path, "--fail_on=looks_untappable")[0] == 1
    assert "screens not checked: 1" in capsys.readouterr().err


def test_a_kind_that_was_not_checked_does_not_pass(tmp_path, model):
    model.card["audit_thresholds"]["looks_untappable"] = None
    code, report = audit(tmp_path, "--fail_on=looks_untappable")
    assert (code, report["kinds_not_checked"]) == (1, ["looks_untappable", "small_target"])
    assert "looks_untappable" not in report["totals"]


def test_a_folder_without_screenshots_is_an_error(tmp_path, capsys):
    (tmp_path / "empty").mkdir()
    assert cli.main(["audit", "--model=m", f"--screens={tmp_path}/empty", "--output=x"]) == 1
    assert "no screenshot" in capsys.readouterr().err


def test_the_page_stands_alone_outlines_findings_and_names_its_model(tmp_path):
    audit(tmp_path)
    page = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
    links = [attrs[name] for _, attrs in page.tags for name in ("src", "href") if name in attrs]
    assert all(link.startswith(("data:", "#")) for link in links)
    assert sum(attrs.get("alt", "").startswith("Screenshot") for _, attrs in page.tags) == 4
    assert {"class": "", "x": "36.0", "y": "64.0", "width": "72.0", "height": "64.0"} in [
        a for _, a in page.tags
    ]
    for words in (SCRIPT, "4,321 screens of 7 apps", "55 model-labelled", "CIDEr 123.4"):
        assert words in page.text


def test_a_baseline_fails_only_on_what_is_new(tmp_path, tmp_path_factory, capsys):
    audit(tmp_path)
    baseline = shutil.copy(tmp_path / "report.json", tmp_path_factory.mktemp("old"))
    for suffix in ("jpg", "xml"):  # an old fault on a new screen
        shutil.copy(tmp_path / f"app/c_one.{suffix}", tmp_path / f"app/again.{suffix}")
    flags = f"--baseline={baseline}", f"--junit={tmp_path}/junit.xml"
    assert audit(tmp_path, *flags)[0] == audit(tmp_path, *flags, "--fail_on=unlabelled")[0] == 0
    (tmp_path / "app/again.xml").write_text(f"<hierarchy>{ICON.format(200, 260)}</hierarchy>")
    code, report = audit(tmp_path, *flags)
    assert code == 1 and "new unlabelled findings: 1" in capsys.readouterr().err
    (new,) = (fault for fault in report["faults"] if fault["is_new"])
    assert new["places"] == [{"screen": "app/again", "box": [200, 64, 260, 128]}]
    suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite[@name='unlabelled']")
    assert [suite.get(name) for name in ("tests", "failures", "skipped")] == ["4", "1", "3"]
    assert audit(tmp_path, f"--baseline={tmp_path}/report.json")[0] == 1
    assert "would replace its baseline" in capsys.readouterr().err


def test_a_long_report_is_an_index_and_pages(tmp_path, monkeypatch):
    monkeypatch.setattr(audit_page, "SCREENS_A_PAGE", 3)
    audit(tmp_path)
    index = Page((tmp_path / "report.html").read_text())
    links = [attrs["href"] for tag, attrs in index.tags if tag == "a" and attrs["href"][0] != "#"]
    texts = [Page((tmp_path / link).read_text()).text for link in links]
    assert [sum(f"app/{name}" in text for name in HIERARCHIES) for text in texts] == [3, 1]
    assert "img" not in {tag for tag, _ in index.tags}
    monkeypatch.undo()
    FakeModel().install(monkeypatch)
    audit(tmp_path)
    assert not list(tmp_path.glob("report-pages/*"))


def test_badges_cover_neither_each_other_nor_an_icon():
    icons = [(540 - 50 * i, 0, 590 - 50 * i, 50) for i in range(1, 5)] * 3
    badges = place_badges(Shot("", 540, 960), icons)
    for (x, y, radius, _), box in itertools.product(badges, icons):
        assert not overlap((x - radius, y - radius, x + radius, y + radius), box)
    assert all(
        math.dist(a[:2], b[:2]) >= 2 * a.radius for a, b in itertools.combinations(badges, 2)
    )
