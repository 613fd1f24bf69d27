"""TF Serving's gRPC protocol."""

import grpc

from vut_tf.client import wire
from vut_tf.errors import InputError
from vut_tf.tensors import Tensors

_REFUSALS = (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.NOT_FOUND)


class GrpcBackend:
    def __init__(self, address: str, model: str, timeout: float) -> None:
        self._address, self._model, self._timeout = address, model, timeout
        self._channel = grpc.insecure_channel(address)
        self._predict = self._channel.unary_unary(
            "/tensorflow.serving.PredictionService/Predict",
            request_serializer=wire.PredictRequest.SerializeToString,
            response_deserializer=wire.PredictResponse.FromString,
        )

    def __call__(self, signature: str, inputs: Tensors) -> Tensors:
        request = wire.predict_request(self._model, signature, inputs)
        try:
            response = self._predict(request, timeout=self._timeout)
        except grpc.RpcError as error:
            kind = InputError if error.code() in _REFUSALS else ConnectionError
            raise kind(f"{self._address}: {error.code().name}: {error.details()}") from None
        return {output.key: wire.to_array(output.value) for output in response.outputs}
