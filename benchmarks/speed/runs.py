"""Running a job several times in processes of its own, so that the first run is cold and memory is the job's."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import psutil

from ...tools.headless import qgis_process_command, run, start_qgis


def seconds(work: Callable[[], object], repeats: int = 2) -> float:
    """The best of a few runs, so that a busy spell counts for neither side."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def time_runs(
    job: str, algorithm: str, interface: str, runs: list[dict[str, Any]], compiled: bool
) -> tuple[list[float], float]:
    """The seconds for each set of parameters in turn, and the peak memory in GB.

    Unless `compiled`, the first run finds no kernels in the cache.
    """
    with tempfile.TemporaryDirectory() as cache:
        environment = dict(os.environ) | ({} if compiled else {"NUMBA_CACHE_DIR": cache})
        # As for users, Python's own compiled files are kept.
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        if interface == "qgis_process":
            done = [_watched(qgis_process_command(algorithm), {"inputs": each}, environment) for each in runs]
            return [taken for _, taken, _ in done], max(peak for _, _, peak in done)
        order = {"job": job, "algorithm": algorithm, "interface": interface, "runs": runs}
        printed, _, peak = _watched([sys.executable, "-m", __name__], order, environment)
        return json.loads(printed.splitlines()[-1]), peak


def _watched(command: list[str], order: object, environment: dict[str, str]) -> tuple[str, float, float]:
    """What a process printed, its seconds and its peak memory."""
    start, peak = time.perf_counter(), 0
    given: str | None = json.dumps(order)
    pipe = subprocess.PIPE
    with psutil.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, text=True) as process:
        while True:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            with suppress(subprocess.TimeoutExpired):
                printed, complaints = process.communicate(given, timeout=0.05)
                break
            given = None
    if process.returncode:
        raise RuntimeError(f"{command} failed: {complaints}{printed}")
    return printed, time.perf_counter() - start, peak / 1e9


def _run_here(job: str, algorithm: str, interface: str, runs: list[dict[str, Any]]) -> list[float]:
    start_qgis()
    if interface == "processing":
        return [seconds(partial(run, algorithm, parameters), 1) for parameters in runs]
    from .jobs import JOBS

    load = JOBS[job].in_python
    return [seconds(load(parameters), 1) for parameters in runs if load]


if __name__ == "__main__":
    print(json.dumps(_run_here(**json.load(sys.stdin))))
