"""What users type for CLASSES, HORIZONS, BUDGETS and FIELD_MAP is understood or clearly refused."""

import contextlib
import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qgis.core import QgsProcessingException
from towns import town, train_on, trained

from pipe_outlook.modelling import limits
from pipe_outlook.modelling.columns import Table
from pipe_outlook.modelling.errors import InputError
from pipe_outlook.modelling.horizons import read_horizons
from pipe_outlook.modelling.sewer.classes import Classes
from pipe_outlook.processing_provider.reading import frames
from pipe_outlook.tools.demo.sewers import training_inputs
from pipe_outlook.tools.headless import run

PIECES = [*"0125|||,,;;.. -=\n\t\0e_%{}$\\'\"²٣½ß", "..", "10", "nan", "inf", "1e999", "9" * 5000, "good"]
TYPED = st.lists(st.sampled_from(PIECES), max_size=9).map("".join)
GRADES = Table(pd.DataFrame({"grade": ["0", "1", "2", "10", None]}), "inspections").column("grade")


@settings(max_examples=400)
@given(st.lists(TYPED, min_size=1, max_size=3).map("|".join), st.sampled_from(["", "..1|1..|", "0,1|2,10|"]))
def test_any_classes(text, start):
    with contextlib.suppress(InputError):
        classes = Classes.parse(start + text)
        assert np.isin(classes.assign(GRADES, [])[:4], range(len(classes))).all()


@pytest.mark.parametrize(
    ("text", "message"), [("1...3|4..5", "two dots"), ("1," * 100_000 + "|2", "2,000 characters")], ids=["dots", "long"]
)
def test_classes_that_would_be_misread_or_take_hours_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        Classes.parse(text)


@settings(max_examples=300)
@given(TYPED | st.lists(TYPED | st.floats() | st.integers()))
def test_any_horizons(horizons):
    with contextlib.suppress(InputError):
        assert set(read_horizons(horizons)) <= set(range(1, 101))


@pytest.mark.parametrize(
    ("given", "years"), [("25", [25]), (25, [25]), ("10; 5,20", [5, 10, 20]), (np.array([5.0]), [5])]
)
def test_horizons_from_python(given, years):
    assert read_horizons(given) == years


@pytest.mark.parametrize("horizons", [range(1, 22), itertools.count(1), itertools.repeat(5)])
def test_too_many_horizons_are_refused(horizons):
    with pytest.raises(InputError, match="HORIZONS"):
        read_horizons(horizons)


@pytest.fixture(scope="module")
def stopped_plan(town_file, tmp_path_factory):
    """It has breaks for a sewer model, so that it stops once the typed values are accepted."""
    trained().model.save(model := tmp_path_factory.mktemp("model") / "sewers.pipemodel")
    layers = {"PIPES": f"{town_file}|layername=sewers", "BREAKS": f"{town_file}|layername=breaks"}
    return layers | {"MODEL": str(model), "COST": "1", "BUDGETS": "1", "OUTPUT": "TEMPORARY_OUTPUT"}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("BUDGETS", "500000 1000000", "BUDGETS"),
        ("BUDGETS", "500 000\n1 000 000", "BUDGETS"),
        ("BUDGETS", "500 000; 1 000 000", "This model takes"),
        ("FIELD_MAP", "a=b;A=c", "two new names"),
    ],
)
def test_what_has_two_meanings_is_refused(stopped_plan, name, text, message):
    with pytest.raises(QgsProcessingException, match=message):
        run("planrenewals", stopped_plan | {name: text})


@given(st.sampled_from(["BUDGETS", "FIELD_MAP"]), TYPED)
def test_any_budgets_and_field_map(stopped_plan, name, text):
    with pytest.raises(QgsProcessingException, match=rf"^(Give )?{name}|^This model takes INSPECTIONS"):
        run("planrenewals", stopped_plan | {name: text})


def test_ten_times_a_large_city_is_within_the_limit():
    limits.refuse_too_many_rows("pipes", 2_500_000)
    with pytest.raises(InputError, match="'pipes' has more than 10,000,000 rows"):
        limits.refuse_too_many_rows("pipes", 10_000_001)


def test_too_many_rows_are_refused_before_any_layer_is_read(town_file, tmp_path, monkeypatch):
    pipes, inspections = town().sewers[:100], town().inspections
    monkeypatch.setattr(limits, "MAX_ROWS", 100)
    monkeypatch.setattr(frames, "read_layer", None)
    with pytest.raises(QgsProcessingException, match="'sewers' has more than 100 rows"):
        run("trainconditionmodel", training_inputs(town_file) | {"OUTPUT_MODEL": str(tmp_path / "model")})
    with pytest.raises(InputError, match="'INSPECTIONS' has more than 100 rows"):
        train_on(pipes, inspections)
