"""Whole apps: their screens, planted faults, uiautomator dumps and labels."""

import io
import json
import math
import random
import xml.etree.ElementTree as ET
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from vut_pipelines.demo.canvas import HEIGHT, WIDTH, Canvas, Rect, Theme, View
from vut_pipelines.demo.layouts import LAYOUTS
from vut_pipelines.demo.topics import TOPICS
from vut_tf.screens import Annotation, Screen, read_screen

# Real apps have dead buttons and hidden links too. Without some, the audit's thresholds would
# have nothing to be chosen on.
USUAL_FAULTS = ("looks_tappable", "looks_untappable")
PLANTED_FAULTS = ("unlabelled", *USUAL_FAULTS)
_FAULT_RATE = 0.3  # of each kind, by screen
_LABELS_PER_TASK = 5
_SEED = 0
_CORNERS = {
    "top left": (0, 0),
    "top right": (WIDTH, 0),
    "bottom left": (0, HEIGHT),
    "bottom right": (WIDTH, HEIGHT),
}
_CORNER_REACH = 100


@dataclass(frozen=True)
class Drawn:
    screen: Screen  # with its annotations
    hierarchy: bytes
    split: str
    faults: tuple[tuple[str, Rect], ...]  # the kind and place of each one planted

    def save(self, folder: Path) -> None:
        path = folder / self.screen.name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".jpg").write_bytes(self.screen.image)
        path.with_suffix(".xml").write_bytes(self.hierarchy)


def draw_apps(
    apps: Iterable[int],
    screens_per_app: int,
    faults: Collection[str] = USUAL_FAULTS,
) -> Iterator[Drawn]:
    """The screens of the apps with these numbers. Faults change hierarchies, never pictures."""
    for app in apps:
        for page in range(screens_per_app):
            yield _draw(app, page, faults)


def draw_screen(seed: int) -> Screen:
    """One labelled screen. Neighbouring seeds give different layouts."""
    return _draw(app=seed, page=0, faults=()).screen


def write_screens(folder: Path, apps: int, screens_per_app: int) -> list[Drawn]:
    """Writes a screens folder, with its labels.jsonl and splits.csv."""
    drawn = list(draw_apps(range(apps), screens_per_app))
    for one in drawn:
        one.save(folder)
    labels = [_label(one.screen, note) for one in drawn for note in one.screen.annotations]
    (folder / "labels.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in labels))
    splits = {"app": "split"} | {one.screen.app: one.split for one in drawn}
    (folder / "splits.csv").write_text("".join(f"{a},{split}\n" for a, split in splits.items()))
    return drawn


def split_of(app: int) -> str:
    # Seven is prime to the number of topics, so every split sees many of them.
    return {1: "validation", 2: "test"}.get(app % 7, "train")


def _draw(app: int, page: int, faults: Collection[str]) -> Drawn:
    style = random.Random(f"{_SEED}/{app}")
    theme = Theme(style.random(), style.random() < 0.3, style.random() < 0.6, style.randint(4, 16))
    topic, layout = TOPICS[app % len(TOPICS)], LAYOUTS[(app + page) % len(LAYOUTS)]
    package = f"demo.{topic.name}{app}"

    rng = random.Random(f"{_SEED}/{app}/{page}")
    canvas = Canvas(theme, rng)
    summaries = layout(canvas, topic)
    image = io.BytesIO()
    canvas.picture().save(image, "JPEG", quality=92, subsampling=0)

    views = list(canvas.root.walk())
    planted = [
        (kind, view)
        for kind in faults
        if rng.random() < _FAULT_RATE
        if (view := _plant(kind, views, rng))
    ]
    dump = ET.Element("hierarchy", rotation="0")
    dump.append(_element(canvas.root, package))
    hierarchy = ET.tostring(dump, "UTF-8", xml_declaration=True)

    name = f"{package}/{page:02}-{layout.__name__}"
    screen = read_screen(image.getvalue(), hierarchy, name, package)
    notes = _annotations(views, summaries, [view for _, view in planted], rng)
    places = tuple((kind, view.box) for kind, view in planted)
    return Drawn(replace(screen, annotations=notes), hierarchy, split_of(app), places)


def _plant(kind: str, views: list[View], rng: random.Random) -> View | None:
    """Breaks one view, if the screen has one that suits."""
    suits = {
        "unlabelled": lambda view: view.clickable and view.description,
        "looks_tappable": lambda view: view.type == "Button",
        "looks_untappable": lambda view: view.text and view.looks_tappable is False,
    }[kind]
    suitable = [view for view in views if suits(view)]
    if not suitable:
        return None
    view = rng.choice(suitable)
    if kind == "unlabelled":
        view.description = ""
    else:
        view.clickable = not view.clickable
    return view


def _element(view: View, package: str) -> ET.Element:
    attributes = {
        "text": view.text,
        "resource-id": f"{package}:id/{view.id}",
        "class": f"android.widget.{view.type}",
        "package": package,
        "content-desc": view.description,
        "clickable": str(view.clickable).lower(),
        "bounds": "[{},{}][{},{}]".format(*view.box),
    }
    element = ET.Element("node", attributes)
    element.extend([_element(child, package) for child in view.children])
    return element


def _annotations(
    views: list[View], summaries: tuple[str, ...], faulty: list[View], rng: random.Random
) -> tuple[Annotation, ...]:
    def some(indices: list[int]) -> list[int]:
        rng.shuffle(indices)
        return sorted(indices, key=lambda i: views[i] not in faulty)[:_LABELS_PER_TASK]

    notes = [Annotation("summarize", "model", answers=summaries)]
    for i in some([i for i, view in enumerate(views) if view.caption]):
        notes.append(Annotation("caption", "model", i, answers=(views[i].caption,)))
    for i in some([i for i, view in enumerate(views) if view.command]):
        notes.append(Annotation("ground", "model", i, views[i].command))
    notes += _commands_by_place(views)
    for i in some([i for i, view in enumerate(views) if view.looks_tappable is not None]):
        answer = "yes" if views[i].looks_tappable else "no"
        notes.append(Annotation("tappable", "model", i, answers=(answer,)))
    return tuple(notes)


def _commands_by_place(views: list[View]) -> Iterator[Annotation]:
    """These share no word with their targets, so matching words is not enough to ground."""
    for corner, point in _CORNERS.items():
        distances = {
            i: math.dist(point, ((view.box[0] + view.box[2]) / 2, (view.box[1] + view.box[3]) / 2))
            for i, view in enumerate(views)
            if view.type == "ImageButton"
        }
        near = [i for i in distances if distances[i] < _CORNER_REACH]
        if near:
            command = f"tap the icon in the {corner} corner"
            yield Annotation("ground", "model", min(near, key=distances.__getitem__), command)


def _label(screen: Screen, note: Annotation) -> dict[str, Any]:
    row: dict[str, Any] = {"screen": screen.name, "task": note.task, "origin": note.origin}
    if note.target >= 0:
        row["target"] = [round(x) for x in screen.nodes[note.target].box]
    if note.command:
        return row | {"command": note.command}
    if note.task == "tappable":
        return row | {"tappable": note.answers == ("yes",)}
    return row | {"answers": note.answers}
