"""The tools' settings for the invented town."""

from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingOutputLayerDefinition, QgsProject

TOWN = "town.gpkg"
TRAIN, SEWERS, MAINS, METERS = "trainconditionmodel", "predictsewercondition", "predictfailure", "profilemeters"
TOOLS = (TRAIN, SEWERS, MAINS, METERS)
_NETWORK = {
    "PIPE_ID": "pipe_id",
    "INSTALLED": "installed",
    "MATERIAL": "material",
    "DIAMETER": "diameter",
    "REHABILITATED": "lined",
    "RETIRED": "retired",
}


def example_parameters(tool: str, folder: Path, layer: Callable[[str], Any]) -> dict[str, Any]:
    """`layer` gives a table of the town by its name. Outputs are new files in `folder`, and replace no earlier ones."""
    if tool == TRAIN:
        from ..modelling.example.sewers import CLASSES, PREDICTORS

        stem = _unused(folder, "sewer_model")
        return _NETWORK | {
            "PIPES": layer("sewers"),
            "PREDICTORS": PREDICTORS,
            "INSPECTIONS": layer("inspections"),
            "GRADE": "grade",
            "INSPECTED": "inspected",
            "CLASSES": CLASSES,
            "OUTPUT_MODEL": f"{stem}.pipemodel",
            "REPORT": f"{stem}.html",
        }
    if tool == SEWERS:
        model = max(sewer_models(folder), key=lambda path: path.stat().st_mtime, default="")
        inputs = {"PIPES": layer("sewers"), "INSPECTIONS": layer("inspections"), "MODEL": str(model)}
        return inputs | _outputs(folder, "sewer_condition")
    if tool == MAINS:
        from ..modelling.example import mains

        breaks = {"BREAKS": layer("breaks"), "BREAK_DATE": "reported", "BREAK_PIPE_ID": "pipe_id"}
        pipes = {"PIPES": layer("mains"), "PREDICTORS": mains.PREDICTORS}
        return _NETWORK | pipes | breaks | _outputs(folder, "main_failure", "OUTPUT_BREAKS", "OUTPUT_MODEL")
    meters = {"METERS": layer("meters"), "METER_ID": "meter_id", "METER_TYPE": "billed"}
    return (
        meters
        | {"READINGS": layer("readings"), "UNIT": "l"}
        | _outputs(folder, "meter_profiles", "OUTPUT_PROFILES", "OUTPUT_MODEL")
    )


def sewer_models(folder: Path) -> list[Path]:
    return list(folder.glob("sewer_model*.pipemodel"))


def _outputs(folder: Path, name: str, *skipped: str) -> dict[str, Any]:
    """`skipped` are the tool's further outputs, which would otherwise be temporary."""
    stem = _unused(folder, name)
    # With a project, the dialog loads the result.
    return {
        "OUTPUT": QgsProcessingOutputLayerDefinition(f"{stem}.gpkg", QgsProject.instance()),
        "REPORT": f"{stem}.html",
        **dict.fromkeys(skipped),
    }


def _unused(folder: Path, name: str) -> Path:
    names = (name if number == 1 else f"{name}_{number}" for number in count(1))
    return folder / next(stem for stem in names if not any(folder.glob(f"{stem}.*")))
