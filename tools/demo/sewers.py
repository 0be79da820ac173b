"""The demo's sewers: train, compare, predict and map."""

from pathlib import Path
from typing import Any

from qgis.core import QgsVectorLayer
from qgis.PyQt.QtXml import QDomDocument

from ...modelling.example.sewers import CLASSES, PREDICTORS
from ..headless import run
from ..maps import render_map

NETWORK_INPUTS = {
    "PIPE_ID": "pipe_id",
    "INSTALLED": "installed",
    "MATERIAL": "material",
    "DIAMETER": "diameter",
    "REHABILITATED": "lined",
    "RETIRED": "retired",
}


def training_inputs(town: Path | str) -> dict[str, Any]:
    return {
        "PIPES": f"{town}|layername=sewers",
        **NETWORK_INPUTS,
        "PREDICTORS": PREDICTORS,
        "INSPECTIONS": f"{town}|layername=inspections",
        "GRADE": "grade",
        "INSPECTED": "inspected",
        "CLASSES": CLASSES,
    }


def show(town: Path, folder: Path) -> list[QgsVectorLayer]:
    inputs, model, output = (
        training_inputs(town),
        str(folder / "sewers.pipemodel"),
        str(folder / "sewer_condition.gpkg"),
    )
    run("trainconditionmodel", inputs | {"OUTPUT_MODEL": model, "REPORT": str(folder / "sewer_training.html")})
    compared = {"OUTPUT": str(folder / "sewer_comparison.csv"), "REPORT": str(folder / "sewer_comparison.html")}
    run("compareconditionmodels", inputs | compared)
    layers = {name: inputs[name] for name in ("PIPES", "INSPECTIONS")}
    outputs = {"OUTPUT": output, "REPORT": str(folder / "sewer_prediction.html")}
    run("predictsewercondition", layers | outputs | {"MODEL": model, "HORIZONS": "10,20"})

    now, later = QgsVectorLayer(output, "Sewers now"), QgsVectorLayer(output, "Sewers in 20 years")
    year = next(now.getFeatures())["base_year"]
    _, ids, names, _, _ = later.listStylesInDatabase()
    style = QDomDocument()
    style.setContent(later.getStyleFromDatabase(ids[names.index(f"Condition in {year + 20}")])[0])
    later.importNamedStyle(style)
    render_map(now, "Sewer condition in an invented town", folder / "sewer_condition.png")
    render_map(later, "The invented town in 20 years, if nothing is renewed", folder / "sewer_condition_20.png")
    return [now, later]
