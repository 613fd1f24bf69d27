"""Times `vut prepare` on made-up screens of RICO's sizes, beside a plain loop without Beam.

    python -m benchmarks.prepare [--screens 2000 20000] [--tar] [--scratch DIR]

It needs 0.55 MB of disk a screen, and 0.7 MB with --tar. The last line printed is JSON.
"""

import argparse
import io
import json
import multiprocessing
import random
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw

from vut_beam.attach import attach
from vut_beam.rows import Label, rico_key
from vut_beam.rules import rule_made
from vut_beam.shards import SCREENS_PER_SHARD
from vut_beam.sources import Sources
from vut_beam.tfrecord import write_records
from vut_tf.records import Manifest, encode
from vut_tf.screens import read_screen
from vut_tf.screens.hierarchy import parse_hierarchy

IMAGE_BYTES, HIERARCHY_BYTES = 115_000, 180_000  # RICO's averages
WORKERS = 2
_SCREENS_PER_APP = 7
_DESIGNS = 8
_WRAPPERS = 6  # layouts around the list
_FLAGS = ["draw", "focusable", "long-clickable", "enabled", "focused", "selected", "adapter-view"]
_FLAGS += ["abs-pos", "scrollable-horizontal", "scrollable-vertical"]
_WORDS = ["account", "photo", "share", "search", "daily", "music", "order", "settings", "travel"]


def _view(kind: str, bounds: list[int], visible: bool = True, **fields: Any) -> dict[str, Any]:
    return {
        "class": f"android.widget.{kind}",
        "ancestors": ["android.view.ViewGroup", "android.view.View", "java.lang.Object"],
        "bounds": bounds,
        "rel-bounds": bounds,
        "visible-to-user": visible,
        "visibility": "visible",
        "content-desc": [None],
        "package": "com.example.app",
        "pressed": "not_pressed",
        "pointer": "6348425",
        **dict.fromkeys(_FLAGS, False),
        **fields,
    }


def _hierarchy(rng: random.Random) -> str:
    """A list with 47 visible nodes, and rows out of sight until the file is of RICO's size."""
    rows: list[dict[str, Any]] = []
    root = _view("ListView", [0, 0, 1440, 2560], children=rows)
    for _ in range(_WRAPPERS):
        root = _view("FrameLayout", [0, 0, 1440, 2560], children=[root])
    while len(text := json.dumps({"activity": {"root": root}}, indent=2)) < HIERARCHY_BYTES:
        top, shown = 250 * len(rows), len(rows) < 10
        name, action = " ".join(rng.sample(_WORDS, 2)), {"content-desc": [rng.choice(_WORDS)]}
        parts = [
            _view("ImageView", [40, top + 40, 200, top + 200], shown),
            _view("TextView", [240, top + 80, 1100, top + 160], shown, text=f"{name} SCREEN_ID"),
            _view("ImageButton", [1240, top + 40, 1400, top + 200], shown, **action),
        ]
        bounds = [0, top, 1440, top + 250]
        rows.append(_view("LinearLayout", bounds, shown, clickable=True, children=parts))
    return text


def _picture(rng: random.Random) -> bytes:
    """Lines of text, until the JPEG is of RICO's size."""
    picture, jpeg = Image.new("RGB", (1080, 1920), "white"), io.BytesIO()
    while jpeg.tell() < IMAGE_BYTES:
        place, words = (rng.randrange(700), rng.randrange(1900)), " ".join(rng.sample(_WORDS, 3))
        ImageDraw.Draw(picture).text(place, words, tuple(rng.randbytes(3)), font_size=40)
        picture.save(jpeg := io.BytesIO(), "JPEG")
    return jpeg.getvalue()


def write_input(folder: Path, screens: int) -> Sources:
    """RICO's layout. Every third screen has five summaries and three captions, as in RICO."""
    rng = random.Random(0)
    designs = [(_picture(rng), _hierarchy(rng)) for _ in range(_DESIGNS)]
    for name in ("combined", "split"):
        (folder / name).mkdir()
    for n in range(screens):
        jpeg, hierarchy = designs[n % _DESIGNS]
        comment = b"\xff\xfe\x00\x0a%08d" % n  # makes each picture's bytes its own
        (folder / f"combined/{n}.jpg").write_bytes(jpeg[:2] + comment + jpeg[2:])
        (folder / f"combined/{n}.json").write_text(hierarchy.replace("SCREEN_ID", str(n)))

    labelled, the_list = range(0, screens, 3), ".".join("0" * (_WRAPPERS + 1))
    tables = {
        "ui_details.csv": ["UI Number,App Package Name"]
        + [f"{n},app{n // _SCREENS_PER_APP}" for n in range(screens)],
        "screen_summaries.csv": ["screenId,summary"]
        + [f"{n},a list of {word} pages" for n in labelled for word in _WORDS[:5]],
        "widget_captions.csv": ["datasetId,screenId,nodeId,captions"]
        + [f"rico,{n},{the_list}.{row}.2,open|open item" for n in labelled for row in range(3)],
    }
    for part, tenths in {"train": range(8), "dev": [8], "test": [9]}.items():
        ids = [str(n) for n in labelled if n // _SCREENS_PER_APP % 10 in tenths]
        tables[f"split/{part}.txt"] = tables[f"split/{part}_screens.txt"] = ids
    for name, lines in tables.items():
        (folder / name).write_text("\n".join(lines))
    return Sources(
        rico=str(folder / "combined"),
        ui_details=str(folder / "ui_details.csv"),
        releases={"widget_captions": str(folder), "screen2words": str(folder)},
    )


def time_command(sources: Sources, output: Path) -> tuple[float, float]:
    """Seconds from start to exit, and the peak of its processes' summed resident memory in GB."""
    paths = {"rico": sources.rico, "ui_details": sources.ui_details, **sources.releases}
    flags = {**paths, "output": output, "direct_num_workers": WORKERS}
    command = [sys.executable, "-m", "vut_pipelines", "prepare"]
    command += [f"--{name}={value}" for name, value in flags.items()]
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, process_group=0) as job:
        while job.poll() is None:
            table = subprocess.check_output(["ps", "-A", "-o", "pgid=,rss="], text=True)
            rows = (map(int, line.split()) for line in table.splitlines())
            peak = max(peak, sum(kilobytes for group, kilobytes in rows if group == job.pid))
            time.sleep(0.2)
    if job.returncode:
        sys.exit("vut prepare failed")
    return time.perf_counter() - start, peak * 1024 / 1e9


def _plain_records(folder: Path, rows: list[tuple[int, str, str, list[Label]]]) -> Iterator[bytes]:
    for n, app, split, labels in rows:
        screen = read_screen((folder / f"{n}.jpg").read_bytes(), None, f"{app}/{n}", app)
        size = screen.width, screen.height
        hierarchy = parse_hierarchy((folder / f"{n}.json").read_bytes(), *size)
        screen = replace(screen, nodes=hierarchy.nodes)
        screen = replace(screen, annotations=tuple(attach(screen, hierarchy, labels, split)[0]))
        made = rule_made(screen) if split == "train" else ()
        yield encode(replace(screen, annotations=screen.annotations + made))


def _plain_shard(folder: Path, rows: list, path: Path) -> None:
    write_records(str(path), _plain_records(folder, rows))


def time_plain_loop(sources: Sources, screens: int, output: Path) -> float:
    """The same parsing, checks and writing in a process pool. Its imports are not timed."""
    start = time.perf_counter()
    plan, labels = sources.plan(), defaultdict(list)
    for label in (row for name in sources.releases for row in sources.labels(name)):
        if isinstance(label, Label):
            labels[label.key].append(label)
    apps = (plan.rico_app(str(n)) for n in range(screens))
    rows = [(n, app, plan.split_of(app), labels[rico_key(str(n))]) for n, app in enumerate(apps)]
    shards = [
        (Path(sources.rico), rows[n : n + SCREENS_PER_SHARD], output / f"{n}.tfrecord")
        for n in range(0, screens, SCREENS_PER_SHARD)
    ]
    with multiprocessing.get_context("fork").Pool(WORKERS) as pool:
        pool.starmap(_plain_shard, shards, chunksize=1)
    return time.perf_counter() - start


def measure(screens: int, as_tar: bool, folder: Path) -> dict[str, float]:
    sources, output = write_input(folder, screens), folder / "data"
    plain_seconds = time_plain_loop(sources, screens, output)
    shutil.rmtree(output)
    if as_tar:
        with tarfile.open(folder / "rico.tar.gz", "w:gz", compresslevel=1) as archive:
            archive.add(sources.rico, "combined")
        shutil.rmtree(sources.rico)
        sources = replace(sources, rico=str(folder / "rico.tar.gz"))
    seconds, gigabytes = time_command(sources, output)
    if rejections := Manifest.from_json((output / "manifest.json").read_text()).rejections:
        sys.exit(f"vut prepare skipped work: {rejections}")
    return {
        "seconds": round(seconds, 1),
        "screens_per_second": round(screens / seconds),
        "peak_gigabytes": round(gigabytes, 2),
        "plain_screens_per_second": round(screens / plain_seconds),
        "share_of_plain_speed": round(plain_seconds / seconds, 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--screens", type=int, nargs="+", default=[2000, 20000])
    parser.add_argument("--tar", action="store_true", help="give `vut prepare` a .tar.gz")
    parser.add_argument("--scratch", help="where the files go (default: the temporary folder)")
    args = parser.parse_args()
    results = {}
    for screens in args.screens:
        with tempfile.TemporaryDirectory(dir=args.scratch) as folder:
            results[screens] = measure(screens, args.tar, Path(folder))
        figures = (f"{name.replace('_', ' ')} {value}" for name, value in results[screens].items())
        print(f"{screens:,} screens: {', '.join(figures)}", flush=True)
    print(json.dumps(results))


if __name__ == "__main__":
    main()
