import datetime as dt
from functools import cache

import pandas as pd
import pytest
from layers import table_of
from qgis.core import QgsProcessingContext, QgsProcessingUtils, QgsProject
from saving import save_layer

from pipe_outlook.tools.demo.mains import learning_inputs
from pipe_outlook.tools.demo.sewers import training_inputs
from pipe_outlook.tools.headless import read_frame, run


@pytest.fixture(scope="session")
def tables(town_file):
    """The invented town's layers as frames, with accents, a code with leading zeros, and a pipe without a line."""
    found = {
        name: read_frame(f"{town_file}|layername={name}").drop(columns="fid").reset_index(drop=True)
        for name in ("sewers", "inspections", "mains", "breaks", "valves", "land_use")
    }
    found["sewers"] = found["sewers"].replace({"Concrete": "Béton", "Old Town": "Mühlenstraße"}).assign(sheet="0017")
    found["sewers"].loc[3, "geometry"] = None
    for name, field in (("inspections", "inspected"), ("breaks", "reported")):
        found[name][field] = found[name][field].map(dt.date.fromisoformat)
    return found


@pytest.fixture(scope="session")
def clean(tables, tmp_path_factory):
    """The path of a table as a plain GeoPackage."""
    folder = tmp_path_factory.mktemp("clean")
    return cache(lambda name: save_layer(tables[name], folder / f"{name}.gpkg"))


@pytest.fixture(scope="session")
def train(clean, tmp_path_factory):
    def call(**changes):
        inputs = training_inputs("") | {"PIPES": clean("sewers"), "INSPECTIONS": clean("inspections")}
        model = str(tmp_path_factory.mktemp("model") / "sewers.pipemodel")
        return run("trainconditionmodel", inputs | {"OUTPUT_MODEL": model} | changes)

    return call


@pytest.fixture(scope="session")
def trained(train):
    return train()


@pytest.fixture(scope="session")
def result(qgis):
    """Runs a tool, and gives its OUTPUT as a frame."""

    def call(tool, feedback=None, **inputs):
        context = QgsProcessingContext()
        context.setProject(QgsProject.instance())
        output = run(tool, {"OUTPUT": "memory:"} | inputs, feedback, context)["OUTPUT"]
        return table_of(QgsProcessingUtils.mapLayerFromString(output, context))

    return call


@pytest.fixture(scope="session")
def predict(result, clean, trained):
    inputs = {"PIPES": clean("sewers"), "INSPECTIONS": clean("inspections"), "MODEL": trained["OUTPUT_MODEL"]}
    return lambda **changes: result("predictsewercondition", **inputs | {"YEAR": 2026} | changes)


@pytest.fixture(scope="session")
def same_forecast(predict):
    """Checks a forecast against the clean files', with the accents and leading zeros of the fields that it kept."""
    expected = predict()

    def check(found, exactly=True):
        found, names = found.rename(columns=str.lower), ["pipe_id", "material", "district", "sheet", "last_class"]
        names += ["p_poor", "cond_10", "cond_why", "cond_note"] if exactly else []
        ours, theirs = (frame[names].astype(object).where(frame[names].notna(), None) for frame in (found, expected))
        pd.testing.assert_frame_equal(ours, theirs, atol=1e-4)
        # Another CRS changes lengths by a few parts in 10,000, which takes the odd pipe across a split in a tree.
        gaps = (found["p_poor"] - expected["p_poor"]).abs()
        assert gaps.quantile(0.97) < 1e-4
        assert gaps.max() < 0.02

    return check


@pytest.fixture(scope="session")
def predict_failure(result, clean):
    inputs = learning_inputs("") | {"PIPES": clean("mains"), "BREAKS": clean("breaks")}
    return lambda **changes: result("predictfailure", **inputs | changes)


@pytest.fixture(scope="session")
def same_failures(predict_failure):
    expected, names = predict_failure(), ["pipe_id", "n_past", "fail_rate"]
    return lambda found: pd.testing.assert_frame_equal(found[names], expected[names], rtol=0.01, atol=1e-4)


@pytest.fixture
def load(qgis):
    """Adds a layer to the project, where it can be selected from and edited."""
    yield QgsProject.instance().addMapLayer
    QgsProject.instance().clear()
