"""`vut audit`: its JSON, its exit code and its page, against a fake model."""

import json
import os
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from fake_model import FakeModel

from vut_pipelines import cli
from vut_pipelines.demo import draw_screen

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
        (tmp_path / "app" / f"{name}.jpg").write_bytes(draw_screen(0).image)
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
    (tmp_path / "app" / "e_alone.jpg").write_bytes(draw_screen(0).image)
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
    assert report["totals"] == {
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
    assert (code, report["kinds_not_checked"]) == (1, ["looks_untappable"])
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
    assert sum(tag == "img" for tag, _ in page.tags) == len(HIERARCHIES)
    marks = [attrs["style"] for _, attrs in page.tags if attrs.get("class") == "mark unlabelled"]
    assert marks[2] == "left:10.00%;top:10.00%;width:20.00%;height:10.00%"
    for words in (SCRIPT, "4,321 screens of 7 apps", "55 model-labelled", "CIDEr 123.4"):
        assert words in page.text


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_chromium_opens_the_page_with_no_console_error(tmp_path):
    audit(tmp_path)
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *("--enable-logging=stderr", "--dump-dom", f"--user-data-dir={tmp_path / 'profile'}"),
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
    ]
    url = (tmp_path / "report.html").as_uri()
    shown = subprocess.run(["chromium", *flags, url], capture_output=True, text=True, timeout=120)
    page = Page(shown.stdout)
    assert ":CONSOLE" not in shown.stderr
    assert SCRIPT in page.text
    assert "script" not in {tag for tag, _ in page.tags}
