"""`vut request`: the REST body that asks TF Serving each request. Each needs a call of its own."""

import argparse
import json
import sys

from vut_pipelines import request_file
from vut_pipelines.request_file import Failure
from vut_tf.client import request_inputs
from vut_tf.client.rest import request_body


def add_arguments(parser: argparse.ArgumentParser) -> None:
    request_file.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    failed = False
    for request in request_file.read_requests(args):
        if isinstance(request, Failure):
            failed = True
            print(json.dumps({"error": request.error}))
            print(f"vut request: {request.error}", file=sys.stderr)  # stdout often goes to curl
        else:
            asked = request.question
            inputs = request_inputs(asked.task, request.screen, asked.target, asked.command)
            print(json.dumps(request_body(asked.task, inputs)))
    return int(failed)
