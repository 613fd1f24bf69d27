"""Serves an export on localhost through TF Serving's REST and gRPC Predict protocols.

It is not the real binary, and shares no code with the client: gRPC goes through TF Serving's
published stubs, and JSON is checked as strictly as its util/json_tensor.cc does. It keeps to the
batch sizes of batching.config.
"""

import base64
import contextlib
import functools
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import grpc
import numpy as np
import tensorflow as tf
import tensorflow_text  # noqa: F401
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

SERVING = Path(__file__).parents[2] / "pipelines" / "serving"
_JSON_TYPES = {tf.string: (str,), tf.int32: (int,), tf.float32: (int, float)}
_FIELDS = {
    tf.string: "string_val",
    tf.int32: "int_val",
    tf.float32: "float_val",
    tf.bool: "bool_val",
}


@contextlib.contextmanager
def serve(signatures):
    """Yields the REST and gRPC addresses of a model named vut."""
    rest = HTTPServer(("127.0.0.1", 0), functools.partial(_Rest, signatures))
    threading.Thread(target=rest.serve_forever, daemon=True).start()
    rpc = grpc.server(ThreadPoolExecutor(1))
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(_Grpc(signatures), rpc)
    port = rpc.add_insecure_port("127.0.0.1:0")
    rpc.start()
    try:
        yield f"127.0.0.1:{rest.server_port}", f"127.0.0.1:{port}"
    finally:
        rest.shutdown()
        rest.server_close()
        rpc.stop(None)


def batching():
    """The config's wrapped values, by name."""
    text = (SERVING / "batching.config").read_text()
    return {k: json.loads(v) for k, v in re.findall(r"(?m)^(\w+) { value: (\w+) }", text)}


def _run(signature, inputs):
    config, count = batching(), len(inputs["image_bytes"])
    if count > (size := config["max_batch_size"]):
        raise ValueError(f"Task size {count} is larger than maximum input batch size {size}")
    if config.get("enable_large_batch_splitting"):
        size = config["max_execution_batch_size"]
    parts = [
        signature(**{name: x[start : start + size] for name, x in inputs.items()})
        for start in range(0, count, size)
    ]
    return {name: tf.concat([part[name] for part in parts], 0) for name in parts[0]}


class _Grpc(prediction_service_pb2_grpc.PredictionServiceServicer):
    def __init__(self, signatures):
        self.signatures = signatures

    def Predict(self, request, context):
        if request.model_spec.name != "vut":
            context.abort(grpc.StatusCode.NOT_FOUND, "Servable not found for request")
        inputs = {name: tf.constant(tf.make_ndarray(x)) for name, x in request.inputs.items()}
        response = predict_pb2.PredictResponse(model_spec=request.model_spec)
        signature = self.signatures[request.model_spec.signature_name]
        for name, tensor in _run(signature, inputs).items():
            output = response.outputs[name]
            output.dtype = tensor.dtype.as_datatype_enum
            output.tensor_shape.CopyFrom(tensor.shape.as_proto())
            getattr(output, _FIELDS[tensor.dtype]).extend(tensor.numpy().ravel().tolist())
        return response


class _Rest(BaseHTTPRequestHandler):
    def __init__(self, signatures, *args):
        self.signatures = signatures
        super().__init__(*args)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path not in ("/v1/models/vut:predict", "/v1/models/vut/versions/1:predict"):
            return self._reply(404, {"error": "Servable not found for request"})
        try:
            request, _ = json.JSONDecoder().raw_decode(body.decode())  # what follows is ignored
            self._reply(200, {"predictions": self._predict(request)})
        except (KeyError, ValueError) as error:
            self._reply(400, {"error": repr(error)})

    def _predict(self, request):
        signature, rows = self.signatures[request["signature_name"]], request["instances"]
        specs = signature.structured_input_signature[1]
        if any(row.keys() != specs.keys() for row in rows):
            raise ValueError(f"keys must be equal to: {','.join(specs)}")
        inputs = {
            name: tf.constant([_from_json(row[name], spec.dtype) for row in rows], spec.dtype)
            for name, spec in specs.items()
        }
        outputs = {name: tensor.numpy() for name, tensor in _run(signature, inputs).items()}
        return [{name: x[row] for name, x in outputs.items()} for row in range(len(rows))]

    def _reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body, default=_to_json).encode())

    def log_message(self, *args):
        pass


def _from_json(value, dtype):
    if isinstance(value, list):
        return [_from_json(item, dtype) for item in value]
    if dtype == tf.string and isinstance(value, dict) and list(value) == ["b64"]:
        return base64.b64decode(value["b64"], validate=True)
    if type(value) not in _JSON_TYPES[dtype]:
        raise ValueError(f"JSON Value: {value} is not of expected type: {dtype.name}")
    return value


def _to_json(value):
    return value.decode() if isinstance(value, bytes) else np.asarray(value).tolist()
