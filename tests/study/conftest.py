import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture
def stored_study(tmp_path):
    """A copy of a study in the first format. The original is never written again."""
    original = Path(__file__).parents[1] / "stored" / "format-1" / "study.sqlite"
    return shutil.copyfile(original, tmp_path / "study.sqlite")


@pytest.fixture(scope="session")
def wait_for():
    def wait(condition):
        deadline = time.monotonic() + 300
        while not (found := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return found

    return wait


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, wait_for):
    """A scheduler and two worker processes on loopback, started as the manual says."""
    distributed = pytest.importorskip("distributed")
    folder, processes = tmp_path_factory.mktemp("dask"), []

    def start(*arguments):
        log = folder / f"{len(processes)}.log"
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1"]
        command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        with log.open("w") as file:
            processes.append(subprocess.Popen(command, cwd=folder, stdout=file, stderr=file))
        return log

    try:
        log = start("scheduler", "--port", "0")
        address = wait_for(lambda: re.search(r"Scheduler at: +(\S+)\n", log.read_text()))[1]
        for _ in range(2):
            start("worker", address, "--nthreads", "1", "--no-nanny", "--local-directory", folder)
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=300)
            yield SimpleNamespace(client=client, address=address)
    finally:
        for process in processes:
            process.kill()
            process.wait()
