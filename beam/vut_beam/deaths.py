"""Notices that a worker process on this machine has died. Beam's local runner often doesn't."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import grpc
from apache_beam.portability import python_urns
from apache_beam.portability.api import beam_fn_api_pb2
from apache_beam.runners.portability.fn_api_runner.worker_handlers import (
    SubprocessSdkWorkerHandler,
    WorkerHandler,
)

from vut_tf.errors import InputError

_POLL_SECONDS = 0.5
_DATA_LOG = logging.getLogger("apache_beam.runners.worker.data_plane")


class WorkerDiedError(InputError):
    """A worker process ended in mid-job."""


@contextmanager
def watching_workers() -> Iterator[None]:
    """Raises WorkerDiedError in the place of the errors, or the endless wait, of a death."""
    workers, is_over = list[SubprocessSdkWorkerHandler](), threading.Event()
    has_died, outer_hook = threading.Event(), threading.excepthook

    @WorkerHandler.register_environment(python_urns.SUBPROCESS_SDK, bytes)
    class Watched(SubprocessSdkWorkerHandler):
        def start_worker(self) -> None:
            super().start_worker()
            workers.append(self)

    def note(failure: threading.ExceptHookArgs) -> None:
        if failure.thread and failure.thread.name == "run_worker":
            has_died.set()
        elif not isinstance(failure.exc_value, grpc.RpcError):
            outer_hook(failure)

    def answer_for_the_dead() -> None:
        while not is_over.wait(_POLL_SECONDS):
            for worker in (
                w for w in workers if has_died.is_set() and not w.worker_thread.is_alive()
            ):
                for awaited in list(worker.control_conn._futures_by_id.values()):
                    awaited.set(beam_fn_api_pb2.InstructionResponse(error="the worker died"))

    def is_news(record: logging.LogRecord) -> bool:
        return not (record.exc_info and isinstance(record.exc_info[1], grpc.RpcError))

    threading.excepthook = note
    threading.Thread(target=answer_for_the_dead, daemon=True).start()
    _DATA_LOG.addFilter(is_news)
    try:
        yield
    except Exception:
        if workers and has_died.wait(_POLL_SECONDS):
            advice = "If memory ran out, lower --direct_num_workers"
            raise WorkerDiedError(f"a worker process died. {advice}") from None
        raise
    finally:
        is_over.set()
        threading.excepthook = outer_hook
        _DATA_LOG.removeFilter(is_news)
