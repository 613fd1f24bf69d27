"""The runner for one machine and, when run as a module, one of its worker processes."""

import io
import os
import shlex
import sys
from contextlib import redirect_stderr

from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.runners.worker import sdk_worker_main
from apache_beam.transforms.environments import SubprocessSDKEnvironment

from vut_beam import files
from vut_beam.sources import Sources, rico

# Warnings that Beam gives about these workers, neither of which applies to them.
IDLE_WARNINGS = ("No semi_persistent_directory found", "If direct_num_workers is not equal to 1")
_MAX_WORKERS = 8
# A worker process takes seconds to start; up to here, one process is done sooner.
_SMALL_FOLDER_FILES = 4000
_SMALL_ARCHIVE_BYTES = 200 * 2**20


def local_runner(
    sources: Sources, flags: list[str], workers: int = 0
) -> tuple[FnApiRunner, PipelineOptions]:
    """In place of Beam's default, DirectRunner, which tries to download a Prism binary."""
    if not workers:
        is_large = any(_is_large(path) for path in (sources.screens, sources.rico) if path)
        workers = min(os.cpu_count() or 1, _MAX_WORKERS) if is_large else 1
    # Of two flags the later wins, so the user's come last.
    options = PipelineOptions([f"--direct_num_workers={workers}", *flags])
    if options.view_as(DirectOptions).direct_num_workers == 1:
        return FnApiRunner(), options
    command = shlex.join([sys.executable, "-m", __name__])
    return FnApiRunner(SubprocessSDKEnvironment.from_command_string(command)), options


def _is_large(path: str) -> bool:
    if rico.is_archive(path):
        return files.exists(path) and files.size(path) > _SMALL_ARCHIVE_BYTES
    return len(files.list_files(path, limit=_SMALL_FOLDER_FILES)) == _SMALL_FOLDER_FILES


if __name__ == "__main__":
    # A worker hands each error to the runner, and would also print its traceback over the user's.
    with redirect_stderr(io.StringIO()):
        sdk_worker_main.main(sys.argv)
