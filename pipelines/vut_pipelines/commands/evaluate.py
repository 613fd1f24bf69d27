"""`vut evaluate`."""

import argparse
import json

from tqdm import tqdm

from vut_tf.card import describe
from vut_tf.errors import InputError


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
    add("--data", required=True, help="the output of `vut prepare`")
    add("--split", default="test", choices=("train", "validation", "test"))
    add("--without", choices=("hierarchy", "clickable"), help="hide this from the model")


def run(args: argparse.Namespace) -> int:
    from vut_tf.client import Vut
    from vut_tf.evaluation.evaluate import evaluate
    from vut_tf.evaluation.paper import format_scores
    from vut_tf.inputs.prepared import PreparedData
    from vut_tf.training.run import open_model

    data, model = PreparedData.open(args.data), open_model(args.source)
    data.check_unseen(model.card["training_apps"], args.split)
    total = data.manifest.counts[args.split]["screens"]
    if not total:
        raise InputError(f"{args.data} has no {args.split} screens")

    print(describe(model.card))
    screens = tqdm(data.screens(args.split), total=total, unit="screen", disable=None)
    scores, examples = evaluate(Vut(model.signatures()), screens, model.card["tasks"], args.without)
    experiment = model.card["settings"]["experiment"]
    if args.without:
        print(f"Hidden from the model: {args.without}. The paper has no such figures.")
    sources = () if args.without else data.manifest.sources
    print(format_scores(scores, examples, experiment, args.split, sources))
    print(json.dumps({t: {k: round(v, 2) for k, v in s.items()} for t, s in scores.items()}))
    return 0
