"""The demo's meters: profiles, user types and leaks."""

from pathlib import Path
from typing import Any

from qgis.core import QgsVectorLayer
from qgis.PyQt.QtGui import QColor

from ..headless import run
from ..maps import render_map


def meter_inputs(town: Path | str) -> dict[str, Any]:
    return {
        "READINGS": f"{town}|layername=readings",
        "UNIT": "l",
        "METERS": f"{town}|layername=meters",
        "METER_ID": "meter_id",
        "METER_TYPE": "billed",
    }


def show(town: Path, folder: Path) -> list[QgsVectorLayer]:
    output = str(folder / "meter_profiles.gpkg")
    outputs = {
        "OUTPUT": output,
        "OUTPUT_MODEL": str(folder / "meters.pipemodel"),
        "REPORT": str(folder / "meters.html"),
    }
    run("profilemeters", meter_inputs(town) | outputs)
    layer, streets = QgsVectorLayer(output, "Meters"), QgsVectorLayer(f"{town}|layername=sewers", "Streets")
    streets.renderer().symbol().setColor(QColor("#d5dbe0"))
    shown = layer.clone()
    for rule in shown.renderer().rootRule().children():
        rule.setLabel(rule.label().replace(", ", ",\n"))
    render_map(shown, "Meter profiles and alerts in an invented town", folder / "meter_profiles.png", [streets])
    return [layer]
