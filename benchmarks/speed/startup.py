"""What the plugin adds to the start of QGIS Desktop."""

import json
import os
import statistics
import subprocess
import zipfile
from pathlib import Path

from ...install_libraries import required
from ...tools import package
from ...tools.desktop import desktop_command, new_profile

STARTS = 5
# The same two calls that QGIS makes for each enabled plugin.
_IN_DESKTOP = """
import json, os, sys, time
import qgis.utils
before, wall, processor = set(sys.modules), time.perf_counter(), time.thread_time()
started = qgis.utils.loadPlugin("pipe_outlook") and qgis.utils.startPlugin("pipe_outlook")
found = {"wall": time.perf_counter() - wall, "processor": time.thread_time() - processor, "qgis": processor}
with open(os.environ["FOUND"], "w") as file:
    json.dump(found | {"started": started, "imported": sorted(set(sys.modules) - before)}, file)
os._exit(0)
"""


def _install(folder: Path) -> None:
    profile = new_profile(folder)
    zipfile.ZipFile(package.build(folder, {})).extractall(profile / "python" / "plugins")
    (folder / "start.py").write_text(_IN_DESKTOP)


def _start(folder: Path) -> tuple[dict[str, float], list[str]]:
    # The checkout must not stand in for the zip.
    path = [entry for entry in os.environ["PYTHONPATH"].split(os.pathsep) if not Path(entry, "pipe_outlook").exists()]
    environment = {"DISPLAY": "", **os.environ, "PYTHONPATH": os.pathsep.join(path)}
    environment |= {"QGIS_CUSTOM_CONFIG_PATH": str(folder), "FOUND": str(folder / "found.json")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    command = desktop_command(folder / "start.py")
    subprocess.run(command, env=environment, cwd=folder, check=True, capture_output=True, timeout=300)
    found = json.loads((folder / "found.json").read_text())
    if not found.pop("started"):
        raise RuntimeError("The plugin did not start.")
    return found, found.pop("imported")


def speed(folder: Path) -> None:
    folder.mkdir()
    _install(folder)
    first, imported = _start(folder)
    later = [_start(folder)[0] for _ in range(STARTS)]
    usual = {name: statistics.median(start[name] for start in later) for name in first}
    early = ", ".join(library.package for library in required() if library.module in imported) or "no library"
    print(f"The plugin adds {usual['processor'] / usual['qgis']:.1%} to QGIS's processor time, and imports {early}.")
    for what, times in ((f"median of {STARTS} starts", usual), ("first start, which compiles the source", first)):
        print(f"{times['wall'] * 1000:4.0f} ms ({times['processor'] * 1000:.0f} ms of processor time): {what}")
