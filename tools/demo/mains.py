"""The demo's water mains: add surroundings, predict, compare and map."""

import tempfile
from pathlib import Path
from typing import Any

from qgis.core import QgsVectorLayer

from ...modelling.example.mains import PREDICTORS
from ..headless import run
from ..maps import render_map
from .sewers import NETWORK_INPUTS


def learning_inputs(town: Path | str) -> dict[str, Any]:
    return {
        "PIPES": f"{town}|layername=mains",
        **NETWORK_INPUTS,
        "PREDICTORS": PREDICTORS,
        "BREAKS": f"{town}|layername=breaks",
        "BREAK_DATE": "reported",
        "BREAK_PIPE_ID": "pipe_id",
    }


def show(town: Path, folder: Path) -> list[QgsVectorLayer]:
    inputs, fittings = learning_inputs(town), ["connections", "valves", "hydrants"]
    output = str(folder / "main_failure.gpkg")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        for name in fittings:
            counted = {"FEATURES": f"{town}|layername={name}", "DISTANCE": 8, "GROUP_BY": "street_id", "NAME": name}
            inputs["PIPES"] = run(
                "addsurroundings", counted | {"INPUT": inputs["PIPES"], "OUTPUT": f"{scratch}/mains_with_{name}.gpkg"}
            )["OUTPUT"]
        inputs["PREDICTORS"] = [*PREDICTORS, *fittings]
        outputs = {
            "OUTPUT_BREAKS": "main_breaks.gpkg",
            "OUTPUT_MODEL": "mains.pipemodel",
            "REPORT": "main_failure.html",
        }
        run(
            "predictfailure", inputs | {name: str(folder / file) for name, file in outputs.items()} | {"OUTPUT": output}
        )
        compared = {"OUTPUT": str(folder / "main_comparison.csv"), "REPORT": str(folder / "main_comparison.html")}
        run("comparefailuremodels", inputs | compared)
    rates = QgsVectorLayer(output, "Mains: break rate")
    render_map(rates, "Expected main breaks in an invented town", folder / "main_failure.png")
    return [rates]
