"""The same job on other runners, and Dataflow's graph without Dataflow."""

import argparse
import json
import os
import runpy
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from apache_beam.runners.dataflow.dataflow_runner import DataflowRunner
from apache_beam.runners.portability.local_job_service import LocalJobServicer
from prepared import Prepared, contents, prepare
from screen_files import SAVE, jsonl, pairs, write

from vut_beam.shards import SCREENS_PER_SHARD
from vut_pipelines.commands.prepare import add_arguments

TEMPLATE = Path(__file__).parents[2] / "beam" / "dataflow"


@pytest.fixture(scope="module")
def screens(tmp_path_factory):
    names = [f"app{n % 20}/{n}" for n in range(SCREENS_PER_SHARD * 3 // 2)]
    rows = ({"screen": n, "task": "ground", "command": n, "target": SAVE} for n in names[::3])
    others = {"labels.jsonl": jsonl(*rows) + "broken\n", "app0/alone.png": "broken"}
    return write(tmp_path_factory.mktemp("screens"), pairs(*names) | others)


@pytest.fixture(scope="module")
def on_one_worker(screens, tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    assert prepare(data, screens=screens) == 0
    return data


def test_a_large_group_is_spread_over_shards_with_its_apps_mixed(on_one_worker):
    training = [screens for s, screens in Prepared(on_one_worker).shards if s["split"] == "train"]
    assert len(training) == 2
    assert all(len({screen.app for screen in screens[:20]}) > 5 for screens in training)


@pytest.mark.slow
def test_two_worker_processes_write_the_same_bytes(screens, on_one_worker, tmp_path):
    assert prepare(tmp_path, "--direct_num_workers=2", screens=screens) == 0
    assert contents(tmp_path) == contents(on_one_worker)


@pytest.mark.slow
def test_the_portable_runner_writes_the_same_bytes(screens, on_one_worker, tmp_path):
    service = LocalJobServicer(str(tmp_path / "artifacts"))
    endpoint = f"--job_endpoint=localhost:{service.start_grpc_server(0)}"
    flags = ["--runner=PortableRunner", endpoint, "--environment_type=LOOPBACK"]
    try:
        assert prepare(tmp_path / "data", *flags, screens=screens) == 0
    finally:
        service.stop()
    assert contents(tmp_path / "data") == contents(on_one_worker)


@pytest.mark.slow
def test_a_worker_process_s_failure_is_one_line_and_no_tensorflow_was_loaded(tmp_path):
    blocker = write(tmp_path / "path", {"tensorflow/__init__.py": "raise SystemExit('loaded')"})
    screens = write(tmp_path / "screens", pairs("a/1") | {"a/2.png": "x", "a/3.png": "x"})
    flags = [f"--screens={screens}", f"--output={tmp_path}/data", "--direct_num_workers=2"]
    done = subprocess.run(
        [sys.executable, "-m", "vut_pipelines", "prepare", *flags],
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(blocker), *sys.path])},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert done.stderr.splitlines()[-1].startswith("vut prepare: 2 of 3 screens were rejected")


def test_a_dry_run_writes_nothing(screens, tmp_path):
    assert prepare(tmp_path / "data", "--dry_run", screens=screens) == 0
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_the_template_s_entry_point_builds_the_dataflow_graph_offline(
    screens, tmp_path, monkeypatch
):
    jobs, run_pipeline = [], DataflowRunner.run_pipeline
    monkeypatch.setattr(
        DataflowRunner, "run_pipeline", lambda *a: jobs.append(run_pipeline(*a)) or jobs[-1]
    )
    for lookup in ("socket.getaddrinfo", "socket.socket.connect", "google.auth.default"):
        monkeypatch.setattr(lookup, lambda *a, **k: pytest.fail(f"went online: {a}"))

    # With any endpoint but localhost, Beam answers a local temp_location by looking for a bucket.
    with socket.create_server(("127.0.0.1", 0)) as unused, pytest.raises(SystemExit) as stopped:
        flags = {
            "screens": screens,
            "output": tmp_path / "data",
            "runner": "DataflowRunner",
            "project": "example-project",
            "region": "europe-west4",
            "sdk_container_image": "example/vut-prepare",
            "temp_location": tmp_path / "temp",
            "staging_location": tmp_path / "staging",
            "dataflow_endpoint": f"http://localhost:{unused.getsockname()[1]}",
        }
        argv = [f"--{name}={value}" for name, value in flags.items()]
        monkeypatch.setattr(sys, "argv", ["main.py", *argv, "--dry_run", "--no_auth"])
        runpy.run_path(str(TEMPLATE / "main.py"), run_name="__main__")

    assert stopped.value.code == 0 and not (tmp_path / "data").exists()
    graph = jobs[0].job.proto_pipeline.components
    steps = {transform.unique_name for transform in graph.transforms.values()}
    assert {"Plan splits", "Find screens", "Write and read back", "Verify and publish"} <= steps


def test_the_template_offers_each_of_the_command_s_inputs():
    add_arguments(parser := argparse.ArgumentParser())
    flags = set(vars(parser.parse_args(["--output=x"]))) - {"dry_run", "other_flags"}
    parameters = json.loads((TEMPLATE / "metadata.json").read_text())["parameters"]
    assert {parameter["name"] for parameter in parameters} == flags | {"sdk_container_image"}
