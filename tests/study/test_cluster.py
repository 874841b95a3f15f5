"""A real Dask scheduler and two workers on loopback."""

import json
import subprocess
import sys
from contextlib import ExitStack

import pytest

import perimeter
from perimeter.core.errors import PerimeterError
from tests.study.support import wait_until, write_screener

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    with ExitStack() as started:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK]
            process = subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=tmp_path)
            started.callback(process.wait)
            started.callback(process.kill)
            return process

        contact = tmp_path / "scheduler.json"
        scheduler = start("scheduler", "--port", 0, "--scheduler-file", contact)
        workers = [start("worker", "--scheduler-file", contact, "--nthreads", 1, "--no-nanny") for _ in range(2)]
        wait_until(lambda: contact.exists() and contact.read_text(encoding="utf-8").endswith("}"))
        yield json.loads(contact.read_text(encoding="utf-8"))["address"], scheduler, workers


def test_losing_a_worker_changes_nothing_and_losing_the_scheduler_loses_nothing(cluster, fields, tmp_path):
    from distributed import Client

    address, scheduler, workers = cluster
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2)
    design = {"strategies": [write_screener(tmp_path), "zest"], "repeats": 60, "csv": tmp_path / "tests.csv"}
    here = perimeter.simulate(fields, **design, workers=1), design["csv"].read_bytes()

    def killing(process, tests):
        return lambda done, total: done >= tests and process.kill()

    summaries = perimeter.simulate(fields, **design, scheduler=address, on_progress=killing(workers[0], 8))
    assert workers[0].poll() is not None
    assert (summaries, design["csv"].read_bytes()) == here

    with pytest.raises(PerimeterError, match="link to the Dask scheduler was lost"):
        perimeter.simulate(fields, **design, scheduler=address, on_progress=killing(scheduler, 2))
    with pytest.warns(UserWarning, match="Going on from"):
        assert perimeter.simulate(fields, **design, workers=1) == here[0]
