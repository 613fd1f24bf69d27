"""`vut train`."""

import argparse
import signal
from dataclasses import replace

from vut_tf.config import Preset, overridden
from vut_tf.errors import InputError
from vut_tf.presets import EXPERIMENTS, PRESETS, with_experiment


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", required=True, help="the output of `vut prepare`")
    add("--output", required=True, help="the run's folder; the same command again resumes it")
    add("--preset", required=True, choices=PRESETS)
    add("--experiment", default="all", choices=EXPERIMENTS, metavar="NAME",
        help=f"a row of the paper's tables: {', '.join(EXPERIMENTS)}")  # fmt: skip
    add("--steps", type=int, help="scale the whole schedule to this many steps")
    add("--seed", type=int)
    add("--checkpoint_every", type=int, metavar="STEPS")
    add("--set", nargs="+", action="extend", default=[], metavar="FIELD=VALUE",
        help="override preset fields, as in batch_size=16 model.dropout=0.2")  # fmt: skip
    start = parser.add_mutually_exclusive_group().add_argument
    start("--init_from", metavar="MODEL", help="fine-tune a run, a model folder or an export")
    start("--detection_from", metavar="RUN", help="let this run stand for the detection phase")
    add(
        "--partial",
        action="store_true",
        help="take the weights that fit from another kind of model",
    )
    hardware = parser.add_mutually_exclusive_group().add_argument
    hardware("--tpu", metavar="NAME", help="a Cloud TPU's name, or `local` on a TPU VM")
    hardware("--strategy", choices=("mirrored", "multi_worker"))


def preset_from(args: argparse.Namespace) -> Preset:
    preset = with_experiment(PRESETS[args.preset], args.experiment)
    flags = {"seed": args.seed, "checkpoint_every": args.checkpoint_every}
    preset = overridden(preset, args.set + [f"{k}={v}" for k, v in flags.items() if v is not None])
    if args.detection_from:
        if len(preset.phases) < 2:
            raise InputError("this schedule has no detection phase to skip; use --init_from")
        preset = replace(preset, phases=preset.phases[1:])
    if args.steps is not None and args.steps < 1:
        raise InputError("--steps must be at least 1")
    return preset.scaled_to(args.steps or preset.steps)


def run(args: argparse.Namespace) -> int:
    preset = preset_from(args)

    from vut_tf.inputs.prepared import PreparedData
    from vut_tf.training.devices import make_strategy
    from vut_tf.training.loop import train

    strategy = make_strategy(args.strategy, args.tpu)
    source = args.init_from or args.detection_from
    finished = train(
        preset, PreparedData.open(args.data), args.output, strategy, source, args.partial
    )
    return 0 if finished else 128 + signal.SIGTERM
