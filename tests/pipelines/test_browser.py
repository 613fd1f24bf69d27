"""The explorer and the pages in Chromium, from their commands, by mouse and by keyboard."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from fake_model import FakeModel
from faulty import faulty_screen
from playwright.sync_api import expect, sync_playwright
from screen_files import SAVE, jsonl, pairs, write

from vut_pipelines.cli import main
from vut_tf.audit import KINDS
from vut_tf.card import SAMPLE_FOLDER

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH"),
]

SCRIPT = "<script>console.error('ran')</script>"
PHONE, DESK = {"width": 375, "height": 700}, {"width": 1300, "height": 900}
expect.set_options(timeout=120_000)  # the model's first answer is slow on a busy machine


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """Fails if it logs an error, or asks for anything beyond this machine."""
    page, errors, urls = browser.new_page(viewport=DESK), [], []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error.message))
    page.on("request", lambda request: urls.append(request.url))
    yield page
    page.close()
    assert [error for error in errors if "status of 400" not in error] == []
    assert all(url.startswith(("file:", "data:", "http://127.0.0.1:")) for url in urls)


def assert_accessible(page):
    for scheme, size in (("dark", PHONE), ("light", DESK)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(size)
        violations = Axe().run(page).response["violations"]
        assert [(v["id"], v["nodes"][0]["html"][:200]) for v in violations] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]


def assert_enlarges(page):
    shot, large = page.locator("button.shot:visible").first, page.locator("dialog img")
    shot.click()
    assert large.bounding_box()["width"] > 1.5 * shot.bounding_box()["width"]
    page.keyboard.press("Escape")
    expect(large).to_be_hidden()
    page.keyboard.press("Enter")  # the focus is back on the picture
    page.get_by_role("button", name="Close").click()
    expect(large).to_be_hidden()


def test_the_audit_s_report(page, tmp_path, monkeypatch):
    picture, dump, lines = faulty_screen(SCRIPT)
    FakeModel().install(monkeypatch).lines = lines
    names = ["mail/1", "mail/2", "maps/1"]
    write(
        tmp_path, {f"{n}.{kind}": x for n in names for kind, x in (("png", picture), ("xml", dump))}
    )
    clean = '<hierarchy><node class="View" bounds="[0,0][9,9]"/></hierarchy>'
    write(tmp_path, {"maps/clean.png": picture, "maps/clean.xml": clean, "maps/broken.png": "x"})
    assert main(["audit", f"--screens={tmp_path}", f"--output={tmp_path}"]) == 0
    page.goto((tmp_path / "report.html").as_uri())
    for kind in KINDS.values():
        expect(page.get_by_role("heading", name=kind.title, exact=True)).to_be_visible()
    expect(page.get_by_text(SCRIPT).first).to_be_visible()
    expect(page.get_by_text("Not checked for: small target")).to_be_visible()
    assert_accessible(page)
    assert_enlarges(page)

    screens = page.locator("article:visible:not(.fault) h3")
    page.get_by_label("App", exact=False).first.select_option("maps")
    expect(screens).to_have_text(["maps/1", "maps/broken", "maps/clean"])
    page.locator("[data-filter=kind]").focus()
    page.keyboard.press("ArrowDown")
    expect(screens).to_have_text(["maps/1"])
    expect(page.locator("article:visible li:visible .kind")).to_have_text(["Unlabelled"])
    expect(page.locator("article.fault:visible")).to_have_count(1)


def test_the_data_page(page, tmp_path):
    labels = [{"screen": "a/1", "task": "caption", "target": SAVE, "answers": [SCRIPT]}]
    labels += [{"screen": "a/1", "task": "dance"}] * 40
    write(tmp_path / "screens", pairs("a/1", "b/1") | {"labels.jsonl": jsonl(*labels)})
    assert main(["prepare", f"--screens={tmp_path}/screens", f"--output={tmp_path}/data"]) == 0
    assert main(["inspect", f"--data={tmp_path}/data", f"--output={tmp_path}/data.html"]) == 0
    page.goto((tmp_path / "data.html").as_uri())
    page.locator("summary").focus()
    page.keyboard.press("Enter")
    expect(page.get_by_text("5 of 40")).to_be_visible()
    expect(page.get_by_text(SCRIPT)).to_be_visible()
    assert_accessible(page)
    assert_enlarges(page)


def test_the_explorer(page, tmp_path):
    folder = shutil.copytree(SAMPLE_FOLDER, tmp_path / "screens" / "market").parent
    command = [sys.executable, "-m", "vut_pipelines", "explore", folder, "--no_browser"]
    as_users_do = {name: x for name, x in os.environ.items() if not name.startswith("TF_")}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=as_users_do) as server:
        try:
            page.goto(server.stdout.readline().split()[-1])
            explore(page)
        finally:
            server.terminate()
    saved = [json.loads(line) for line in (folder / "labels.jsonl").read_text().splitlines()]
    assert [(row["screen"], row["task"], row.get("target")) for row in saved] == [
        ("market/market", "caption", [528, 56, 624, 152]),
        ("market/market", "tappable", [528, 56, 624, 152]),
        ("market/market", "ground", None),
        ("unknown/market", "summarize", None),
    ]


def explore(page):
    status, facts = page.locator("#status"), page.locator("#facts")
    expect(status).to_contain_text("market/market: ")
    expect(page.locator("#findings")).to_contain_text("Unlabelled")
    shown = page.locator("#picture").bounding_box()
    cart = shown["x"] + 0.8 * shown["width"], shown["y"] + 52 / 640 * shown["height"]
    page.mouse.move(*cart)
    expect(facts).to_contain_text("LinearLayout toolbar")
    expect(facts).to_contain_text("cart")
    page.mouse.click(*cart)
    page.get_by_label("Caption").fill("open the basket")
    page.keyboard.press("Enter")
    expect(status).to_contain_text("Saved")
    with page.expect_response("**/labels"):
        page.get_by_role("button", name="Looks tappable", exact=True).click()

    page.get_by_label("Command").fill("tap checkout")
    page.keyboard.press("Enter")
    expect(page.locator("#candidates button").first).to_contain_text("CHECKOUT")
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(facts).to_contain_text("id/checkout")
    assert_accessible(page)
    page.get_by_label("Command").fill("order a taxi")
    page.keyboard.press("Enter")
    expect(page.locator("#verdict")).to_contain_text("Nothing fits")
    with page.expect_response("**/labels"):
        page.get_by_role("button", name="Nothing fits").click()

    page.get_by_label("Open", exact=True).set_input_files(
        {"name": "x.png", "mimeType": "image/png", "buffer": b"x"}
    )
    expect(status).to_contain_text("not a JPEG")
    page.evaluate(
        """(bytes) => {
          const dataTransfer = new DataTransfer();
          dataTransfer.items.add(new File([new Uint8Array(bytes)], "market.png"));
          document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
        }""",
        list(Path(SAMPLE_FOLDER, "market.png").read_bytes()),
    )
    expect(page.locator("#not-run")).to_contain_text("it has no hierarchy")
    expect(page.locator("#elements")).to_contain_text("Cherries")
    page.get_by_role("textbox", name="Summary").fill("a fruit shop")
    page.keyboard.press("Enter")
    expect(status).to_contain_text("unknown/market")
    page.get_by_role("button", name="Next screen").click()
    expect(status).to_contain_text("market/market: ")
