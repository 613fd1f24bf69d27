"""How often the audit's two tappability findings agree with a screens folder's labels.

python benchmarks/audit_precision.py MODEL SCREENS [SPLIT]
"""

import argparse
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from vut_beam.rows import Label, folder_key
from vut_beam.sources.folder import ScreensFolder
from vut_tf.audit.looks import LOOKS_KINDS, is_finding, labelled_cases
from vut_tf.client import Vut
from vut_tf.client.local import LocalBackend
from vut_tf.screens import Screen, find_screens, read_screen
from vut_tf.screens.geometry import best_node


def labelled_screens(folder: str, split: str) -> Iterator[Screen]:
    labels = defaultdict(list)
    for label in ScreensFolder(os.path.abspath(folder)).labels("not stated"):
        if isinstance(label, Label) and (label.split, label.annotation.task) == (split, "tappable"):
            labels[label.key].append(label)
    for name, image, hierarchy in find_screens(folder):
        if image and hierarchy and (own := labels[folder_key(name)]):
            screen = read_screen(image, hierarchy)
            notes = [replace(x.annotation, target=best_node(screen, x.target.value)) for x in own]
            yield replace(screen, annotations=tuple(notes))


def share(part: int, whole: int) -> str:
    return f"{part} of {whole}" + (f" ({part / whole:.0%})" if whole else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("screens", help="a folder with labels.jsonl and splits.csv")
    parser.add_argument("split", nargs="?", default="test")
    args = parser.parse_args()

    backend = LocalBackend(args.model)
    thresholds = backend.card["audit_thresholds"]
    cases = labelled_cases(Vut(backend), labelled_screens(args.screens, args.split))
    print("| Kind | Threshold | Precision | Recall | Precision of flagging every element |")
    print("|---|---|---|---|---|")
    for kind in LOOKS_KINDS:
        own = [case for case in cases if case.kind == kind]
        found = [case.is_fault for case in own if is_finding(kind, case.probability, thresholds)]
        true, faults = sum(found), sum(case.is_fault for case in own)
        threshold = "none" if thresholds[kind] is None else f"{thresholds[kind]:.2f}"
        shares = share(true, len(found)), share(true, faults), share(faults, len(own))
        print(f"| `{kind}` | {threshold} | {' | '.join(shares)} |")


if __name__ == "__main__":
    main()
