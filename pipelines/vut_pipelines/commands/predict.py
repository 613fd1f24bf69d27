"""`vut predict`: one line of JSON for each request, in order."""

import argparse
import contextlib
import io
import itertools
import json
import re
from collections.abc import Iterable, Iterator

from vut_pipelines import request_file
from vut_pipelines.request_file import Failure, Request
from vut_tf import files
from vut_tf.client import Result, Vut
from vut_tf.drawing import draw_answer, is_drawn_answer
from vut_tf.errors import InputError
from vut_tf.outputs import check_replaceable, check_writable
from vut_tf.screens import Screen
from vut_tf.tasks import LANGUAGE_TASKS, TASKS

_PICTURE_NAME = re.compile(rf"\d{{4,}}-.*-({'|'.join(TASKS)})\.png")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", required=True, help="the output of `vut export`")
    parser.add_argument("--draw", metavar="DIR", help="save each answer as a picture")
    request_file.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    requests = request_file.read_requests(args)
    if args.draw:
        check_writable(args.draw)
        for name in filter(_PICTURE_NAME.fullmatch, files.names_in(args.draw)):
            check_replaceable(files.join(args.draw, name), "predict", is_drawn_answer)
    vut = Vut.load(args.model)
    failed = False
    for request, result in _answer_all(vut, requests):
        if "error" in result:
            failed = True
        elif args.draw and isinstance(request, Request):
            _draw(request, result, args.draw)
        print(json.dumps(result), flush=True)
    return int(failed)


def _answer_all(
    vut: Vut, requests: Iterable[Request | Failure]
) -> Iterator[tuple[Request | Failure, Result]]:
    for screen, neighbours in itertools.groupby(requests, _screen):
        group = list(neighbours)
        together = _answer_together(vut, screen, group) if screen else {}
        for request in group:
            if isinstance(request, Failure):
                yield request, {"error": request.error}
            else:
                yield request, together.get(request.line) or _answer_alone(vut, request)


def _screen(request: Request | Failure) -> Screen | None:
    return request.screen if isinstance(request, Request) else None


def _answer_together(vut: Vut, screen: Screen, group: list[Request | Failure]) -> dict[int, Result]:
    """The results, by line, of the requests that can share a backbone pass."""
    questions = {
        request.line: request.question
        for request in group
        if isinstance(request, Request) and request.question.task in LANGUAGE_TASKS
    }
    if len(questions) > 1:
        # One refused question fails the call; asked alone, each gets its own answer or error.
        with contextlib.suppress(InputError):
            return dict(zip(questions, vut.ask(screen, list(questions.values())), strict=True))
    return {}


def _answer_alone(vut: Vut, request: Request) -> Result:
    try:
        return vut.answer(request.screen, request.question)
    except InputError as error:
        return {"error": f"{request.place}{error}"}


def _draw(request: Request, result: Result, folder: str) -> None:
    screen, question, png = request.screen, request.question, io.BytesIO()
    target = result["box"] if TASKS[question.task].targeted else None
    draw_answer(screen, question.task, result, target, question.command).save(png, "PNG")
    name = f"{request.line:04}-{screen.name[:60]}-{question.task}.png"
    files.write(files.join(folder, name), png.getvalue())
