"""The demo's meters: profiles, user types and leaks."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from qgis.core import QgsProcessingContext, QgsVectorLayer
from qgis.PyQt.QtGui import QColor

from ...modelling.example.meters import Meters, invent_meters
from ...modelling.example.streets import lay_out
from ...modelling.example.town import CRS, ORIGIN
from ...modelling.progress import SILENT
from ...processing_provider.sinks import add_to_geopackage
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


def write_meter_layers(invented: Meters, path: Path) -> Path:
    outside_a_run: Any = SimpleNamespace(context=QgsProcessingContext())
    for name in ("meters", "readings", "land_use"):
        add_to_geopackage(outside_a_run, path, name, getattr(invented, name), CRS, SILENT)
    return path


def show(town: Path, folder: Path) -> list[QgsVectorLayer]:
    if not QgsVectorLayer(f"{town}|layername=readings").isValid():
        random = np.random.default_rng(0)
        invented = invent_meters(lay_out(3000, random, SILENT).runs, 2026, ORIGIN, random)
        town = write_meter_layers(invented, folder / "meter_town.gpkg")
    output = str(folder / "meter_profiles.gpkg")
    outputs = {
        "OUTPUT": output,
        "OUTPUT_MODEL": str(folder / "meters.pipemodel"),
        "REPORT": str(folder / "meters.html"),
    }
    run("profilemeters", meter_inputs(town) | outputs)
    layer, streets = QgsVectorLayer(output, "Meters"), QgsVectorLayer(f"{town}|layername=sewers", "Streets")
    if streets.isValid():
        streets.renderer().symbol().setColor(QColor("#d5dbe0"))
    shown = layer.clone()
    for rule in shown.renderer().rootRule().children():
        rule.setLabel(rule.label().replace(", ", ",\n"))
    render_map(
        shown,
        "Meter profiles and alerts in an invented town",
        folder / "meter_profiles.png",
        [streets] if streets.isValid() else [],
    )
    return [layer]
