"""Loads a SavedModel as TF Serving does, with nothing of this project, and runs its warm-up
requests. Prints each signature's `error` outputs as JSON."""

import json
import sys

import tensorflow as tf
import tensorflow_text  # noqa: F401


def fields(message):
    """The length-delimited fields of a protobuf message, as (number, bytes)."""
    at = 0

    def varint():
        nonlocal at
        value = shift = 0
        while True:
            byte, at = message[at], at + 1
            value, shift = value | (byte & 127) << shift, shift + 7
            if byte < 128:
                return value

    while at < len(message):
        number, length = varint() >> 3, varint()
        yield number, message[at : at + length]
        at += length


def main(folder):
    errors = {}
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        signatures = tf.compat.v1.saved_model.load(session, ["serve"], folder).signature_def
        for log in tf.compat.v1.io.tf_record_iterator(
            f"{folder}/assets.extra/tf_serving_warmup_requests"
        ):
            # PredictionLog.predict_log.request: its model_spec.signature_name, and its inputs
            request = list(fields(dict(fields(dict(fields(log))[6]))[1]))
            name = dict(fields(dict(request)[1]))[3].decode()
            feeds = {}
            for entry in (dict(fields(value)) for number, value in request if number == 2):
                tensor = type(tf.make_tensor_proto(0)).FromString(entry[2])
                feeds[signatures[name].inputs[entry[1].decode()].name] = tf.make_ndarray(tensor)
            outputs = session.run({k: v.name for k, v in signatures[name].outputs.items()}, feeds)
            assert all(len(output) == 1 for output in outputs.values())
            errors[name] = outputs["error"][0].decode()
    assert not any(module.startswith("vut") for module in sys.modules)
    print(json.dumps(errors))


if __name__ == "__main__":
    main(sys.argv[1])
