"""The explorer's routes, against a fake model. `test_browser.py` drives its page."""

import io
import json

import pytest
from fake_model import FakeModel
from prepared import Prepared, prepare
from screen_files import PAGE, SAVE, SEARCH, jsonl, pairs, picture, uiautomator, write

from vut_pipelines.explorer.app import make_app
from vut_pipelines.explorer.bench import Bench
from vut_tf.client import Vut


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path / "screens", pairs("notes/1"))


@pytest.fixture
def client(folder):
    model = FakeModel()
    return make_app(Bench(Vut(model), model.card, str(folder), None)).test_client()


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "null"},
        {"Origin": "http://localhost:1234"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.example"},
    ],
)
def test_no_other_site_s_page_may_call_it(client, folder, headers):
    label = {"task": "summarize", "answers": ["planted"]}
    assert client.get("/screens/0/picture", headers=headers).status_code in (400, 403)
    assert client.post("/screens/0/labels", json=label, headers=headers).status_code in (400, 403)
    assert not (folder / "labels.jsonl").exists()
    assert (
        client.get("/screens/0/picture", headers={"Origin": "http://localhost"}).status_code == 200
    )


def test_a_correction_replaces_what_it_corrects_and_prepare_reads_it(client, folder, tmp_path):
    old = [
        {"task": "tappable", "target": [20, 200, 130, 230], "tappable": False},
        {"task": "caption", "target": SEARCH, "answers": ["a guess"], "origin": "model"},
        {"task": "caption", "target": SEARCH, "answers": ["a colleague's"], "origin": "human"},
        {"task": "ground", "target": SAVE, "command": "Log  out"},
    ]
    lines = jsonl(*({"screen": "notes/1"} | row for row in old)).replace("\n", "\r\n")
    write(folder, {"Labels.jsonl": b"\xef\xbb\xbf" + lines.encode() + b"not JSON"})
    for label in [
        {"task": "tappable", "target": SAVE, "tappable": True},
        {"task": "caption", "target": SEARCH, "answers": ["serch"]},
        {"task": "caption", "target": SEARCH, "answers": ["search"]},
        {"task": "ground", "target": None, "command": "log out"},
    ]:
        assert client.post("/screens/0/labels", json=label).json == {"screen": "notes/1"}
    assert prepare(tmp_path / "data", screens=folder) == 0
    made = Prepared(tmp_path / "data")
    assert made.labels("notes/1") == [
        ("caption", SEARCH, ("a colleague's", "search")),
        ("tappable", SAVE, ("yes",)),
        ("ground", None, "log out"),
    ]
    assert made.reasons("Labels.jsonl") == {2: "the line is not a JSON object"}


def test_a_dropped_screen_is_saved_with_its_first_label(client, folder):
    dump = uiautomator(PAGE | {"more": {"package": "../../maps"}})
    files = {"picture": (io.BytesIO(picture(5)), "../a b.jpg"), "dump": (io.BytesIO(dump), "x.xml")}
    number = client.post("/screens", data=files).json["number"]
    assert client.get(f"/screens/{number}").json["summary"]["text"] == "4 nodes"
    assert not (folder / "maps").exists()
    client.post(f"/screens/{number}/labels", json={"task": "summarize", "answers": ["a map"]})
    assert json.loads((folder / "labels.jsonl").read_text())["screen"] == "maps/a-b"
    assert (folder / "maps/a-b.jpg").read_bytes() == picture(5)


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("0/labels", {"task": "caption", "target": SAVE, "answers": [" "]}, "text is empty"),
        ("0/labels", {"task": "caption", "answers": ["x"]}, "the target is not"),
        ("0/labels", {"task": "caption", "target": [0, 90, 9, 99], "answers": ["x"]}, "no node"),
        ("0/labels", [], "not a JSON object"),
        ("0/ground", {}, "needs a command"),
        ("9/ground", {"command": "x"}, "this screen is gone"),
    ],
)
def test_a_wrong_request_gets_its_cause(client, folder, path, body, cause):
    reply = client.post(f"/screens/{path}", json=body)
    assert reply.status_code == 400 and cause in reply.json["error"]
    assert not (folder / "labels.jsonl").exists()
