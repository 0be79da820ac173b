"""The order of rows, the spelling of ids, the unit and the CRS change no result, from training to the output."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from qgis.core import QgsVectorLayer
from towns import METHODS, YEAR, town, train_on

from pipe_outlook.benchmarks.sewers import TOWN_NETWORK
from pipe_outlook.modelling.sewer import NetworkFields, predict
from pipe_outlook.tools.demo.sewers import training_inputs
from pipe_outlook.tools.headless import read_frame, run

CHANCES = ["cond_p1", "cond_p2", "p_poor", "p_poor_10"]


def result(pipes, inspections, network, method):
    training = train_on(pipes, inspections, network=network, method=method, trees=10)
    return training.model.figures, predict(training.model, pipes, inspections, year=YEAR).table.sort_index()


@cache
def clean(shape, method):
    """On a grid many neighbours are equally near; a bare table has many pipes that are alike."""
    pipes, network = town(700).sewers, TOWN_NETWORK
    if shape == "grid":
        starts = np.c_[divmod(np.arange(len(pipes)), 25)] * 40.0
        pipes = pipes.assign(geometry=shapely.linestrings(np.stack([starts, starts + np.array([40, 0])], axis=1)))
    elif shape == "table":
        pipes = pipes[["pipe_id", "installed", "material", "diameter"]]
        network = NetworkFields("pipe_id", "installed", "material", "diameter")
    return pipes, network, result(pipes, town(700).inspections, network, method)


@pytest.mark.parametrize(
    ("shape", "method"), [*(("streets", method) for method in METHODS), ("grid", "boosted"), ("table", "boosted")]
)
@settings(max_examples=3)
@given(seed=st.integers(0, 2**32 - 1), unit=st.sampled_from([("in", 25.4), ("m", 1000), ("cm", 10)]))
def test_row_order_id_spelling_and_unit_change_nothing(shape, method, seed, unit):
    pipes, network, (figures, table) = clean(shape, method)
    rng = np.random.default_rng(seed)
    names = dict(zip(pipes["pipe_id"], (f"Hä/{number}" for number in rng.permutation(len(pipes))), strict=True))
    pipes, inspections = (
        frame.assign(pipe_id=frame["pipe_id"].map(lambda name: names.get(name, name))).sample(frac=1, random_state=rng)
        for frame in (pipes, town(700).inspections)
    )
    pipes = pipes.assign(diameter=pipes["diameter"] / unit[1])
    new_figures, new_table = result(pipes, inspections, replace(network, diameter_unit=unit[0]), method)
    assert new_figures == pytest.approx(figures, abs=1e-9, nan_ok=True)
    pd.testing.assert_frame_equal(new_table[CHANCES], table[CHANCES], atol=2e-6)
    # Of pipes that are alike in every respect, either may be the one that completes a class's share.
    if shape != "table":
        pd.testing.assert_frame_equal(new_table.drop(columns=CHANCES), table.drop(columns=CHANCES))


LOCAL_GRID = 'WKT:LOCAL_CS["Town grid",UNIT["metre",1],AXIS["Easting",EAST],AXIS["Northing",NORTH]]'


def through_qgis(town_file, pipes, folder):
    inputs = training_inputs(town_file) | {"PIPES": pipes}
    model = run("trainconditionmodel", inputs | {"OUTPUT_MODEL": str(folder / "m.pipemodel")})["OUTPUT_MODEL"]
    layers = {name: inputs[name] for name in ("PIPES", "INSPECTIONS")}
    output = run("predictsewercondition", layers | {"MODEL": model, "OUTPUT": str(folder / "out.gpkg")})["OUTPUT"]
    return read_frame(output).drop(columns="geometry")


@pytest.mark.parametrize(
    ("algorithm", "crs"),
    [
        ("reprojectlayer", "EPSG:4326"),
        ("reprojectlayer", "EPSG:3857"),
        ("reprojectlayer", "PROJ:+proj=laea +lat_0=-20 +lon_0=-5 +datum=WGS84 +units=us-ft"),
        ("assignprojection", LOCAL_GRID),
    ],
)
def test_the_crs_changes_nothing(town_file, tmp_path, algorithm, crs):
    pipes = f"{town_file}|layername=sewers"
    inputs = {"INPUT": pipes, "TARGET_CRS": crs, "CRS": crs, "OUTPUT": str(tmp_path / "moved.gpkg")}
    moved = run(f"native:{algorithm}", inputs)["OUTPUT"]
    assert QgsVectorLayer(moved).crs().isValid()
    found, expected = (through_qgis(town_file, layer, tmp_path) for layer in (moved, pipes))
    # Chances are rounded to six decimals.
    pd.testing.assert_frame_equal(found, expected, atol=1.5e-6)
