"""Stores what a released commit writes, so that later code can be tested against it.

    python tests/released/make.py COMMIT tests/released/version-N

Every command runs that commit's own code.
"""

import os
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
from screen_files import PAGE, SAVE, SEARCH, TITLE, jsonl, picture, uiautomator, view, write

SETTINGS = [
    *("--steps=4", "--checkpoint_every=2", "--set", "log_every=1", "validations=1"),
    *("model.canvases=[[64,32]]", "model.backbone=resnet10_thin", "model.frozen_stages=5"),
    *("model.backbone_weights=backbone", 'model.vocabulary=""', "model.vocabulary_size=200"),
    *("model.width=8", "model.heads=2", "model.mlp_width=8", "model.queries=8"),
    *("model.encoder_layers=1", "model.decoder_layers=1", "model.neck_width=3"),
    *("model.word_width=8", "model.common_words=32", "batch_size=2", "max_nodes=16"),
    "precision=float32",
]
_PREEMPTED_AT_STEP_2 = """
import signal, sys
from vut_pipelines.cli import main
from vut_tf.training.stepper import Stepper
run = Stepper.run
def run_until_preempted(self, start, stop):
    if stop == 2:
        signal.raise_signal(signal.SIGTERM)
    return run(self, start, stop)
Stepper.run = run_until_preempted
assert main(sys.argv[1:]) == 128 + signal.SIGTERM
"""


def write_inputs(folder):
    page = PAGE | {
        "children": (*PAGE["children"], view("ImageView", [5, 90, 45, 130], clickable=True))
    }
    names = ["notes/1", "notes/2", "maps/1", "mail/1"]
    questions = [
        {"task": "summarize", "answers": ["a list of notes"]},
        {"task": "caption", "target": SEARCH, "answers": ["find a note"]},
        {"task": "ground", "target": SAVE, "command": "save it"},
        {"task": "tappable", "target": TITLE, "tappable": False},
    ]
    files = {f"screens/{name}.jpg": picture(name) for name in names}
    files |= {f"screens/{name}.xml": uiautomator(page) for name in names}
    files["screens/splits.csv"] = "app,split\nnotes,train\nmaps,validation\nmail,test\n"
    files["screens/labels.jsonl"] = jsonl(*({"screen": n} | q for n in names for q in questions))
    asked = {"image": "screens/mail/1.jpg", "hierarchy": "screens/mail/1.xml", "min_score": 0}
    files["requests.jsonl"] = jsonl(*(asked | q for q in [{"task": "detect"}, *questions]))
    write(folder, files)


def write_backbone(folder):
    """A thin ResNet in timm's layout whose numbers repeat, so that the archive stays small."""
    shapes = {"conv1": (16, 3, 7)}
    for stage, width in enumerate((16, 32, 64, 128), start=1):
        before = max(width // 2, 16)
        shapes[f"layer{stage}.0.conv1"] = (width, before, 3)
        shapes[f"layer{stage}.0.conv2"] = (width, width, 3)
        shapes[f"layer{stage}.0.downsample.0"] = (width, before, 1)
    tile, tensors = np.random.default_rng(0).normal(size=(4, 4, 1, 1)), {}
    for name, (filters, channels, side) in shapes.items():
        kernel = np.tile(tile, (filters // 4, 32, side, side))[:, :channels]
        tensors[f"{name}.weight"] = kernel / (channels * side**2)
        norm = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
        for part, value in {"weight": 1, "bias": 0.1, "running_mean": 0, "running_var": 1}.items():
            tensors[f"{norm}.{part}"] = np.full(filters, value)
    folder.mkdir()
    save_file({k: v.astype(np.float32) for k, v in tensors.items()}, folder / "model.safetensors")


def main(commit, folder):
    with tempfile.TemporaryDirectory() as scratch:
        code, stored = Path(scratch, "code"), Path(scratch, "stored")
        code.mkdir()
        source = subprocess.check_output(["git", "archive", commit])
        subprocess.run(["tar", "-x", "-C", code], input=source, check=True)
        paths = os.pathsep.join(str(code / part) for part in ("", "beam", "pipelines"))

        def vut(*arguments, program=("-m", "vut_pipelines")):
            command, env = [sys.executable, *program, *arguments], {"PYTHONPATH": paths}
            return subprocess.check_output(command, cwd=stored, env=os.environ | env)

        write_inputs(stored)
        write_backbone(stored / "backbone")
        vut("prepare", "--screens=screens", "--output=data")
        tiny = ["train", "--data=data", "--preset=tiny", *SETTINGS]
        vut(*tiny, "--output=half", program=("-c", _PREEMPTED_AT_STEP_2))
        vut(*tiny, "--output=run")
        paper = ["train", "--data=data", "--preset=paper", "--experiment=four_tasks", *SETTINGS]
        vut(*paper, "--output=paper")
        for run in ("run", "paper"):
            scores = vut("evaluate", f"--run={run}", "--data=data").splitlines()[-1]
            (stored / f"{run}-scores.json").write_bytes(scores)
        vut("export", "--run=run", "--output=model")
        answers = vut("predict", "--model=model", "--requests=requests.jsonl")
        (stored / "answers.jsonl").write_bytes(answers)
        vut("audit", "--model=model", "--screens=screens", "--output=audit")
        vut("inspect", "--data=data", "--output=data.html", "--samples=1")

        def published(member):
            """Leaves out what names the machine or its user, and what no test reads."""
            unread = re.search("tensorboard|backbone|(run|paper)/checkpoints/step-2", member.name)
            member.uname = member.gname = ""
            return None if unread else member

        groups = {"export": {"model"}, "runs": {"half", "run", "paper"}}
        groups["data"] = set(os.listdir(stored)).difference(*groups.values())
        Path(folder).mkdir(exist_ok=True)
        for group, names in groups.items():
            with tarfile.open(f"{folder}/{group}.tar.xz", "w:xz") as archive:
                for name in sorted(names):
                    archive.add(stored / name, name, filter=published)


if __name__ == "__main__":
    main(*sys.argv[1:])
