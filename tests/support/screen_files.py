"""Small pictures and hierarchies, written the way each capture tool writes them."""

import io
import json
import random
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image

WIDTH, HEIGHT = 180, 320
RICO_SCALE = 1440 // WIDTH
SHARED = Path(__file__).resolve().parents[3] / "shared"
needs_shared = pytest.mark.skipif(
    not (SHARED / "data").is_dir(), reason="the real screens in ../shared/data are absent"
)


def picture(seed=0, size=(WIDTH, HEIGHT), mode="RGB", kind="JPEG"):
    noise = Image.frombytes("RGB", (8, 8), random.Random(seed).randbytes(192))
    noise.resize(size).convert(mode).save(file := io.BytesIO(), kind)
    return file.getvalue()


def view(
    kind, box, *children, text="", description="", id="", clickable=False, visible=True, **more
):
    """`more` are uiautomator's other attributes."""
    return locals()


TITLE, SEARCH, SAVE = [10, 10, 100, 30], [150, 10, 170, 30], [20, 200, 160, 230]
PAGE = view(
    "FrameLayout",
    [0, 0, WIDTH, HEIGHT],
    view("TextView", TITLE, text="Notes"),
    view("ImageButton", SEARCH, description="Search", clickable=True),
    view("Button", SAVE, text="Save", id="app:id/save", clickable=True),
)


def uiautomator(*windows):
    def add(parent, v):
        attributes = {
            "class": f"android.widget.{v['kind']}",
            "bounds": "[{},{}][{},{}]".format(*v["box"]),
            "text": v["text"],
            "content-desc": v["description"],
            "resource-id": v["id"],
            "clickable": str(v["clickable"]).lower(),
            "visible-to-user": str(v["visible"]).lower(),
        }
        element = ElementTree.SubElement(parent, "node", attributes | v["more"])
        for child in v["children"]:
            add(element, child)

    root = ElementTree.Element("hierarchy", rotation="0")
    for window in windows:
        add(root, window)
    return ElementTree.tostring(root, "UTF-8", xml_declaration=True)


def rico(root):
    def entry(v, path):
        return v and {
            "class": "com.example.Custom",
            "ancestors": [f"android.widget.{v['kind']}", "android.view.View"],
            "bounds": [side * RICO_SCALE for side in v["box"]],
            "text": v["text"],
            "content-desc": [v["description"] or None],
            "resource-id": v["id"],
            "clickable": v["clickable"],
            "visible-to-user": v["visible"],
            "pointer": f"p{path}",
            "children": [entry(child, f"{path}{i}") for i, child in enumerate(v["children"])],
        }

    return json.dumps({"activity": {"root": entry(root, "")}}).encode()


def droidbot(root):
    views = []

    def add(v, parent):
        index = len(views)
        views.append(
            {
                "class": f"android.widget.{v['kind']}",
                "bounds": [v["box"][:2], v["box"][2:]],
                "text": v["text"] or None,
                "content_description": v["description"] or None,
                "resource_id": v["id"] or None,
                "clickable": v["clickable"],
                "visible": v["visible"],
                "parent": parent,
            }
        )
        views[index]["children"] = [add(child, index) for child in v["children"]]
        return index

    add(root, None)
    return json.dumps({"views": views}).encode()


def write(folder, files):
    """Writes {relative path: bytes or text}, exactly as given."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def pairs(*names, hierarchy=PAGE):
    """The files of screens that differ only in their pictures."""
    return {
        f"{name}.{suffix}": content
        for name in names
        for suffix, content in (("jpg", picture(name)), ("json", rico(hierarchy)))
    }


def jsonl(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)
