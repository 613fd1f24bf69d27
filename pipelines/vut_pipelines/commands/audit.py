"""`vut audit`: report.json and report.html for a folder of screens."""

import argparse
import json
import re
import sys
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from tqdm import tqdm

from vut_pipelines.pages import Thumbnail, has_title, render, thumbnail
from vut_tf import files
from vut_tf.audit import KINDS, Auditor, ScreenReport, worst_first
from vut_tf.client import Vut
from vut_tf.client.local import LocalBackend
from vut_tf.errors import InputError
from vut_tf.outputs import check_replaceable, check_writable
from vut_tf.screens import ScreenFiles, find_screens, read_screen

_FORMAT_VERSION = 1
_OUR_REPORT = re.compile(rb'\{\s*"format_version": \d+,\s*"totals": \{\s*"screens"')
_CARD_FIELDS = ("preset", "checkpoint_step", "tasks", "data", "scores", "audit_thresholds")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", required=True, help="a model folder or an export")
    parser.add_argument("--screens", required=True, help="screenshots beside their hierarchies")
    parser.add_argument("--output", required=True, help="the report's folder")
    parser.add_argument(
        "--fail_on",
        type=_kinds,
        action="extend",
        default=[],
        metavar="KIND",
        help="exit with 1 on a finding of this kind, or a screen that was not checked: "
        f"{', '.join(KINDS)}; repeat it, or join kinds with commas",
    )


def run(args: argparse.Namespace) -> int:
    json_path, page_path = (files.join(args.output, f"report.{kind}") for kind in ("json", "html"))
    check_writable(args.output)
    check_replaceable(json_path, "audit", _OUR_REPORT.match)
    check_replaceable(page_path, "audit", has_title("Screen audit"))
    screens = find_screens(args.screens, without=[json_path])
    if not any(screen.image for screen in screens):
        raise InputError(f"{args.screens}: no screenshot is in this folder")

    backend = LocalBackend(args.model)
    card = backend.card
    auditor = Auditor(Vut(backend), card)
    audited = [
        _audit(auditor, paths) for paths in tqdm(screens, "audit", unit="screen", disable=None)
    ]
    report = _report([found for found, _ in audited], card, auditor.kinds_off)
    thumbnails = {found.screen: picture for found, picture in audited}

    files.write(page_path, render("audit_page.html", **report, thumbnails=thumbnails))
    files.write(json_path, json.dumps(report, indent=1) + "\n")
    totals = ", ".join(f"{count} {name}" for name, count in report["totals"].items())
    print(f"{totals}\n{page_path}")
    failures = _failures(report, args.fail_on)
    for failure in failures:
        print(f"vut audit: {failure}", file=sys.stderr)
    return int(bool(failures))


def _audit(auditor: Auditor, paths: ScreenFiles) -> tuple[ScreenReport, Thumbnail | None]:
    try:
        if paths.image is None:
            raise InputError("its hierarchy has no screenshot beside it")
        screen = read_screen(paths.image, paths.hierarchy, paths.name)
        return auditor.audit(screen), thumbnail(screen)
    except InputError as error:
        return ScreenReport(paths.name, "not checked", str(error)), None


def _report(screens: list[ScreenReport], card: Mapping[str, Any], off: list[str]) -> dict[str, Any]:
    statuses = Counter(screen.status for screen in screens)
    kinds = Counter(finding.kind for screen in screens for finding in screen.findings)
    return {
        "format_version": _FORMAT_VERSION,
        "totals": {
            "screens": len(screens),
            "clean": statuses["clean"],
            "not_checked": statuses["not checked"],
            **{kind: kinds[kind] for kind in KINDS if kind not in off},
        },
        "kinds_not_checked": off,
        "model": {field: card[field] for field in _CARD_FIELDS},
        "screens": [asdict(screen) for screen in worst_first(screens)],
    }


def _failures(report: dict[str, Any], fail_on: list[str]) -> list[str]:
    """What keeps a CI job from passing. A check that was not made has not passed."""
    totals, failures = report["totals"], []
    for kind in dict.fromkeys(fail_on):
        if kind in report["kinds_not_checked"]:
            failures.append(f"{kind} was not checked: this model has no threshold for it")
        elif totals[kind]:
            failures.append(f"{kind} findings: {totals[kind]}")
    if fail_on and totals["not_checked"]:
        failures.append(f"screens not checked: {totals['not_checked']}")
    return failures


def _kinds(text: str) -> list[str]:
    kinds = [kind.strip() for kind in text.split(",")]
    if not set(kinds) <= set(KINDS):
        raise argparse.ArgumentTypeError(f"{text!r} is not among {', '.join(KINDS)}")
    return kinds
