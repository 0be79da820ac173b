from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from qgis.core import QgsProcessingContext
from towns import town

from pipe_outlook.modelling.example.meters import invent_meters
from pipe_outlook.modelling.example.streets import lay_out
from pipe_outlook.modelling.example.town import CRS, ORIGIN
from pipe_outlook.modelling.meters import ExportFormat, MeterFields, Thresholds, profile_meters
from pipe_outlook.modelling.progress import SILENT
from pipe_outlook.processing_provider.writing.sinks import add_to_geopackage


@pytest.fixture(scope="session")
def invented():
    random = np.random.default_rng(5)
    return invent_meters(lay_out(600, random, SILENT).runs, 2026, ORIGIN, random, 200)


@pytest.fixture(scope="session")
def readings_file(invented, tmp_path_factory):
    path = tmp_path_factory.mktemp("readings") / "readings.csv"
    invented.readings.to_csv(path, index=False)
    return str(path)


@pytest.fixture(scope="session")
def meter_town(qgis, invented, tmp_path_factory):
    path, outside_a_run = (
        tmp_path_factory.mktemp("meters") / "town.gpkg",
        SimpleNamespace(context=QgsProcessingContext()),
    )
    for name, frame in (vars(invented) | {"sewers": town(600).sewers}).items():
        add_to_geopackage(outside_a_run, path, name, frame, CRS, SILENT)
    return path


@pytest.fixture
def profiled(tmp_path):
    """Runs on a frame or on files, and gives the output by meter id. Capitals are thresholds."""

    def run(readings, unit="l", meters=None, fields=None, model=None, **options):
        if isinstance(readings, pd.DataFrame):
            readings.to_csv(tmp_path / "frame.csv", index=False)
            readings = tmp_path / "frame.csv"
        limits = Thresholds(**{name.lower(): options.pop(name) for name in list(options) if name.isupper()})
        sources = readings if isinstance(readings, list) else [readings]
        given = ExportFormat(unit, **options)
        return profile_meters(sources, given, meters, fields or MeterFields(), limits, model=model).table.set_index(
            "meter_id"
        )

    return run
