"""What the tools are timed against. QGIS's own tools run through the same interface as ours."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...tools.headless import read_frame
from .inputs import Inputs

Runner = Callable[[str, dict[str, Any]], object]


@dataclass(frozen=True)
class Peer:
    """From the inputs, our tool's parameters and a way to run an algorithm, `prepare` gives the work to be timed."""

    name: str
    prepare: Callable[[Inputs, dict[str, Any], Runner], Callable[[], object]]


def _native_copy(inputs: Inputs, ours: dict[str, Any], runner: Runner) -> Callable[[], object]:
    layer = ours.get("PIPES") or ours.get("INPUT") or f"{inputs.town()}|layername=sewers"
    parameters = {"INPUT": layer, "FIELD_NAME": "extra", "OUTPUT": inputs.result("native.gpkg")}
    return partial(runner, "native:addfieldtoattributestable", parameters)


def _native_nearest(inputs: Inputs, ours: dict[str, Any], runner: Runner) -> Callable[[], object]:
    parameters = {"INPUT": ours["INPUT"], "INPUT_2": ours["FEATURES"], "FIELDS_TO_COPY": ["id"]}
    return partial(runner, "native:joinbynearest", parameters | {"OUTPUT": inputs.result("native.gpkg")})


def _native_join(inputs: Inputs, ours: dict[str, Any], runner: Runner) -> Callable[[], object]:
    parameters = {"INPUT": ours["TARGET"], "FIELD": "pipe_id", "INPUT_2": ours["INPUT"], "FIELD_2": "pipe_id"}
    return partial(runner, "native:joinattributestable", parameters | {"OUTPUT": inputs.result("native.gpkg")})


def _forest_fit(inputs: Inputs, ours: dict[str, Any], runner: Runner) -> Callable[[], object]:
    """The Berlin study's forest, on the same rows ready coded: age and the twelve predictors."""
    from sklearn.ensemble import RandomForestClassifier

    sample = inputs.sample(read_frame(ours["INSPECTIONS"]))
    values = sample.pipes.values.drop(columns="being lined")
    columns = [column.cat.codes if column.dtype == "category" else column.fillna(-1) for _, column in values.items()]
    forest = RandomForestClassifier(100, max_features=11, min_samples_leaf=55, n_jobs=-1)
    return partial(forest.fit, np.column_stack([sample.age, *columns]), sample.condition)


def _bare_read(inputs: Inputs, ours: dict[str, Any], runner: Runner) -> Callable[[], object]:
    """The least that reads every value: nothing is kept."""
    import duckdb

    query = "SELECT count(meter_id), max(time), sum(register) FROM read_csv(?)"
    return lambda: duckdb.connect().execute(query, ours["READING_FILES"]).fetchall()


NATIVE_COPY = Peer("native copy", _native_copy)
NATIVE_NEAREST = Peer("native nearest join", _native_nearest)
NATIVE_JOIN = Peer("native table join", _native_join)
FOREST_FIT = Peer("scikit-learn's forest fit", _forest_fit)
BARE_READ = Peer("DuckDB's bare read", _bare_read)
