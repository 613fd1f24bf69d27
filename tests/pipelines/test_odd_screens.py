"""`vut predict` and `vut audit` on a real export, with the odd screens that users bring."""

import io
import json
import subprocess
import sys

import pytest
from miniature import FIVE_TASKS
from PIL import Image

from vut_pipelines import cli
from vut_pipelines.demo import draw_apps, draw_screen
from vut_tf.tasks import TASKS

pytestmark = pytest.mark.slow

PHONE = Image.open(io.BytesIO(draw_screen(1).image))
PICTURES = {
    "blank": Image.new("RGB", PHONE.size, "white"),
    "black": Image.new("RGB", PHONE.size, "black"),
    "rgba": PHONE.convert("RGBA"),
    "grey": PHONE.convert("L"),
    "palette": PHONE.convert("P"),
    "landscape": PHONE.transpose(Image.Transpose.ROTATE_90),
    "4k": PHONE.resize((2160, 3840), Image.Resampling.NEAREST),
}
TARGET = [285, 252, 300, 270]  # the last cell of the grid
GRID = [[15 * x, 18 * y, 15 * x + 15, 18 * y + 18] for y in range(15) for x in range(20)]
COMMANDS = {"long": "the screen " * 32, "scripts": "打开设置 🙂 فتح zzyzx"}
GOOD = {"task": "caption", "image": "rgba.png", "hierarchy": "one.xml", "target": TARGET}
BAD = {
    "truncated or damaged": json.dumps(GOOD | {"image": "corrupt.png"}),
    "the hierarchy is empty": json.dumps(GOOD | {"hierarchy": "empty.xml"}),
    "off the screen": json.dumps(GOOD | {"target": [900, 900, 950, 950]}),
    "unknown task": json.dumps(GOOD | {"task": "paint"}),
    "not JSON": json.dumps(GOOD)[:30],
}


def dump(boxes):
    node = '<node class="Button" text="größe 🙂" bounds="[{},{}][{},{}]"/>'
    return f"<hierarchy>{''.join(node.format(*box) for box in boxes)}</hierarchy>".encode()


def requests():
    screens = [(name, hierarchy) for name in PICTURES for hierarchy in (None, "one.xml")]
    for name, hierarchy in [*screens, ("rgba", "grid.xml")]:
        shared = {"image": f"{name}.png", "hierarchy": hierarchy, "target": TARGET, "min_score": 0}
        for task in FIVE_TASKS:
            for command in COMMANDS.values() if task == "ground" else [""]:
                yield {"task": task, "command": command, "top_k": 10, **shared}


@pytest.fixture(scope="module")
def predicted(exported, tmp_path_factory):
    """One process answers everything, so its exit code and whole output are seen too."""
    folder = tmp_path_factory.mktemp("odd")
    for name, picture in PICTURES.items():
        picture.save(folder / f"{name}.png", compress_level=1)
    (folder / "corrupt.png").write_bytes((folder / "rgba.png").read_bytes()[:999])
    for name, boxes in {"empty": [], "one": [TARGET], "grid": GRID}.items():
        (folder / f"{name}.xml").write_bytes(dump(boxes))
    lines = [*BAD.values(), *map(json.dumps, requests())]
    (folder / "requests.jsonl").write_text("\n".join(lines))
    command = ["-m", "vut_pipelines", "predict", f"--model={exported}", "--requests=requests.jsonl"]
    done = subprocess.run([sys.executable, *command], cwd=folder, capture_output=True, text=True)
    results = [json.loads(line) for line in done.stdout.splitlines()]
    assert (done.returncode, len(results)) == (1, len(lines)), done.stderr
    return results[: len(BAD)], list(zip(requests(), results[len(BAD) :], strict=True))


def test_each_bad_request_gets_its_error_in_its_place(predicted):
    for line, (cause, result) in enumerate(zip(BAD, predicted[0], strict=True), start=1):
        assert result["error"].startswith(f"requests.jsonl:{line}: ")
        assert cause in result["error"]


def test_every_odd_screen_gets_a_sane_answer_with_boxes_inside_it(predicted):
    for request, result in predicted[1]:
        width, height = PICTURES[request["image"].removesuffix(".png")].size
        match TASKS[request["task"]].answer:
            case "text":
                assert "[" not in result["text"] and "##" not in result["text"]
            case "yes_no":
                assert 0 <= result["probability"] <= 1
            case "objects" | "node":
                found = result.get("objects") or result["candidates"]
                scores = [one["score"] for one in found]
                assert scores == sorted(scores, reverse=True) and 0 <= scores[-1] <= scores[0] <= 1
                for left, top, right, bottom in (one["box"] for one in found):
                    assert 0 <= left <= right <= width and 0 <= top <= bottom <= height


def test_grounding_among_300_nodes_gives_ten_of_them(predicted):
    ranked = [r for q, r in predicted[1] if (q["task"], q["hierarchy"]) == ("ground", "grid.xml")]
    assert len(ranked) == len(COMMANDS)
    for result in ranked:
        assert len({one["node"] for one in result["candidates"]}) == 10
        assert all(one["box"] == GRID[one["node"]] for one in result["candidates"])


def test_the_audit_finds_every_planted_unlabelled_control_and_no_other(exported, tmp_path):
    drawn = list(draw_apps(range(3), 6, faults=["unlabelled"]))
    for one in drawn:
        one.save(tmp_path / "screens")
    flags = [f"--model={exported}", f"--screens={tmp_path}/screens", f"--output={tmp_path}"]
    assert cli.main(["audit", *flags, "--fail_on=unlabelled"]) == 1
    found = {
        (screen["screen"], tuple(finding["box"]))
        for screen in json.loads((tmp_path / "report.json").read_text())["screens"]
        for finding in screen["findings"]
        if finding["kind"] == "unlabelled"
    }
    assert found == {(one.screen.name, box) for one in drawn for _, box in one.faults}
