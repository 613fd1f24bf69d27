"""`vut export`."""

import argparse
import sys

from vut_tf import files
from vut_tf.card import describe
from vut_tf.outputs import check_writable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--run",
        "--model",
        required=True,
        dest="source",
        metavar="RUN",
        help="a run, a model folder or an export",
    )
    add("--output", required=True, help="the model's folder; each export adds a version to it")
    add("--precision", default="float32", choices=("float32", "bfloat16"),
        help="bfloat16 is faster only on a server that has it in hardware")  # fmt: skip
    add("--data", help="choose the audit's thresholds anew, on this data's validation split")


def run(args: argparse.Namespace) -> int:
    from vut_tf.audit import choose_thresholds
    from vut_tf.client import Vut
    from vut_tf.export.saved_model import export
    from vut_tf.inputs.prepared import PreparedData
    from vut_tf.training.run import Run, open_model

    check_writable(args.output)
    model, folder = open_model(args.source), args.data
    card, judges_looks = model.card, "tappable" in model.card["tasks"]
    print(describe(card))
    if judges_looks and not folder and Run.exists(args.source):
        run = Run.open(args.source)
        if not (run.has_model and run.preset.validations):  # training has chosen no thresholds
            folder = run.data_folder if files.names_in(run.data_folder) else None
            if not folder:
                print("Without --data, `vut audit` will not judge tappability.", file=sys.stderr)
    if judges_looks and folder:
        data = PreparedData.open(folder)
        data.check_unseen(card["training_apps"], "validation")
        screens = data.screens("validation", card["settings"]["validation_screens"])
        card["audit_thresholds"] = choose_thresholds(Vut(model.signatures()), screens)
    print(f"Exported to {export(model, args.output, args.precision)}")
    return 0
