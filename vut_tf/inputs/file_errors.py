"""Reports TensorFlow's errors about files as the user's input errors that they are."""

import contextlib
from collections.abc import Iterator

import tensorflow as tf

from vut_tf.errors import InputError


@contextlib.contextmanager
def plain_file_errors() -> Iterator[None]:
    try:
        yield
    except (
        tf.errors.NotFoundError,
        tf.errors.PermissionDeniedError,
        tf.errors.FailedPreconditionError,
        tf.errors.DataLossError,
        tf.errors.ResourceExhaustedError,
    ) as error:
        if "OOM" in error.message:  # not a full disk
            raise
        # From inside a graph, the cause comes after the Python stack that built the op.
        causes = [line for line in error.message.splitlines() if line and not line[0].isspace()]
        raise InputError(f"cannot read or write a file: {causes[-1]}") from None
