import argparse
import secrets
import tempfile
from dataclasses import replace
from pathlib import Path

from ...tools.headless import run, run_qgis_process, start_qgis
from . import mathematics, startup
from .inputs import SIZES, Inputs
from .jobs import JOBS
from .runs import seconds, time_runs

INTERFACES = ["python", "processing", "qgis_process"]
EXTRAS = ["mathematics", "startup"]
_ROW = "{:<23} {:<8} {:<13} {:>7} {:>7} {:>7} {:>6} {:>7} {:>6}  {}"


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python dev.py bench", description="Everything takes some hours, and 60 GB of disk."
    )
    parser.add_argument("--jobs", nargs="+", choices=[*JOBS, *EXTRAS], default=[*JOBS, *EXTRAS])
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--warm", action="store_true", help="leave out the cold runs")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="a fresh one by default")
    parser.add_argument("--data", type=Path, help="a folder that keeps the invented data for another run with --seed")
    return parser.parse_args()


def _measure(name: str, inputs: Inputs, interface: str, with_cold: bool, city: float | None) -> float:
    """Prints a row, and gives the warm time."""
    job, repeats = JOBS[name], inputs.size.repeats
    parameters = job.parameters(inputs)
    peer = seconds(
        job.peer.prepare(inputs, parameters, run_qgis_process if interface == "qgis_process" else run), repeats
    )
    first = parameters if with_cold else job.parameters(replace(inputs, size_name="small"))
    (cold, *later), peak = time_runs(name, job.algorithm, interface, [first, *[parameters] * repeats], not with_cold)
    warm = min(later)
    times = [f"{cold:.2f}" if with_cold else "", f"{warm:.2f}", f"{peer:.2f}", f"{warm / peer:.2f}"]
    growth = f"{warm / city:.1f}" if city and inputs.size_name == "tenfold" else ""
    print(_ROW.format(name, inputs.size_name, interface, *times, growth, f"{peak:.2f}", job.peer.name), flush=True)
    return warm


def main(arguments: argparse.Namespace, results: Path) -> None:
    print(f"seed {arguments.seed}")
    print(_ROW.format("job", "size", "interface", "cold s", "warm s", "peer s", "ratio", "÷ city", "GB", "peer"))
    for name in (name for name in arguments.jobs if name in JOBS):
        for interface in arguments.interfaces:
            warm: dict[str, float] = {}
            for size in arguments.sizes if interface != "python" or JOBS[name].in_python else []:
                inputs = Inputs(size, arguments.seed, arguments.data or results, results)
                warm[size] = _measure(name, inputs, interface, not arguments.warm, warm.get("city"))
    if "mathematics" in arguments.jobs:
        mathematics.speed(arguments.seed)
    if "startup" in arguments.jobs:
        startup.speed(results / "startup")


if __name__ == "__main__":
    chosen = _arguments()
    start_qgis()
    with tempfile.TemporaryDirectory() as folder:
        main(chosen, Path(folder))
