"""Runs `vut prepare`, and reads what it wrote without the product's TFRecord reader."""

import csv
import json
import struct

from vut_pipelines.cli import main
from vut_tf.records import decode


def prepare(output, *beam_flags, **inputs):
    flags = [f"--{name}={path}" for name, path in inputs.items()]
    return main(["prepare", f"--output={output}", *flags, *beam_flags])


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


class Prepared:
    def __init__(self, folder):
        self.folder = folder
        self.manifest = json.loads((folder / "manifest.json").read_text())
        with open(folder / "rejected.jsonl", encoding="utf-8") as file:
            self.rejected = list(map(json.loads, file))
        with open(folder / "splits.csv", encoding="utf-8", newline="") as file:
            self.splits = {row["app"]: row["split"] for row in csv.DictReader(file)}
        self.shards = [(s, list(_screens(folder / s["path"]))) for s in self.manifest["shards"]]
        self.screens = {screen.name: screen for _, screens in self.shards for screen in screens}

    def labels(self, name):
        """A screen's given labels, as (task, the target's box, the command or the answers)."""
        nodes = self.screens[name].nodes
        return [
            (a.task, list(nodes[a.target].box) if a.target >= 0 else None, a.command or a.answers)
            for a in self.screens[name].annotations
            if a.origin != "rule"
        ]

    def reasons(self, file):
        """Line -> reason, for the rejections of one file."""
        return {row["line"]: row["reason"] for row in self.rejected if row["file"].endswith(file)}


def _screens(path):
    with open(path, "rb") as file:
        while header := file.read(12):
            yield decode(file.read(struct.unpack("<QI", header)[0]))
            file.read(4)
