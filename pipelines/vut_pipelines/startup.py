"""Starts TensorFlow for a command: on its quicker kernels, and without its greetings."""

import contextlib
import gc
import os
import platform
import sys
import tempfile
import warnings
from collections.abc import Iterator


def start_tensorflow(to_train: bool = False) -> None:
    """Its libraries write before any log level applies, and call it an error that a machine has no
    GPU or no AVX-512. A real fault is raised. TF_CPP_MIN_LOG_LEVEL=0 shows their lines."""
    if "tensorflow" in sys.modules:
        return
    # On a CPU with AVX2 alone oneDNN is off by default. It trains faster there, but answers slower.
    if to_train and (sys.platform, platform.machine()) == ("linux", "x86_64"):
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    if os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") == "0":
        return
    sys.stderr.flush()
    ours = os.dup(2)
    with tempfile.TemporaryFile() as greetings:
        os.dup2(greetings.fileno(), 2)
        gc.disable()  # modules are no garbage, and searching them for it takes a second
        try:
            import tensorflow as tf

            tf.config.list_physical_devices()
        finally:
            gc.freeze()
            gc.enable()
            os.dup2(ours, 2)
            os.close(ours)


@contextlib.contextmanager
def without_tracing() -> Iterator[None]:
    """For one answer, running op by op takes less time than building a graph."""
    import tensorflow as tf

    before = tf.config.functions_run_eagerly()
    tf.config.run_functions_eagerly(True)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Even though the `tf.config")
            yield
    finally:
        tf.config.run_functions_eagerly(before)
