"""Timing a tool beside its peer, within one run."""

import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from ..tools.headless import run, run_qgis_process


def fresh_seed() -> int:
    """Speed is measured on data that nothing was tuned to."""
    seed = secrets.randbelow(10**6)
    print(f"seed {seed}")
    return seed


def seconds(work: Callable[[], object], repeats: int = 2) -> float:
    """The best of a few runs, so that compiling and a busy machine count for neither side."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_gigabytes(algorithm: str, parameters: dict[str, Any]) -> float:
    """The most memory that qgis_process holds during a run."""
    worker, peak = threading.Thread(target=run_qgis_process, args=(algorithm, parameters)), 0
    worker.start()
    while worker.is_alive():
        with suppress(psutil.Error):
            peak = max([peak, *(child.memory_info().rss for child in psutil.Process().children(recursive=True))])
        time.sleep(0.02)
    return peak / 1e9


def native_copy(layer: str, folder: Path, runner: Callable[[str, dict[str, Any]], object] = run) -> float:
    """What QGIS itself takes to copy a layer to a GeoPackage with one more field."""
    parameters = {"INPUT": layer, "FIELD_NAME": "extra", "OUTPUT": str(folder / "native.gpkg")}
    return seconds(lambda: runner("native:addfieldtoattributestable", parameters))


def show(what: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{what:<52} {ours:7.2f} s   {ours / theirs:6.2f} × {peer} ({theirs:.2f} s)", flush=True)
