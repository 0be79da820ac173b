"""What a sewer prediction keeps for the inspector, and one pipe's curve made from it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from ..columns import Table
from ..columns.column import as_text, find_field
from ..limits import MAX_AGE, MAX_CLASSES, MAX_YEARS_AHEAD, MIN_CLASSES
from ..sewer import ConditionModel, Prediction, predict
from ..sewer.boosted import Boosted, BoostedCurves
from ..sewer.forecast import NEVER, forecast
from ..sewer.forest import Forest, ForestCurves
from ..sewer.gompitz import GompitzCurves
from ..sewer.method import AGES, Curves
from ..sewer.sample import class_probabilities
from ..trees import Trees
from .curve_file import Arrays, Values, pack_texts, rows_named

KIND = "sewer"
# A feature has a curve only where this field is filled.
NEEDS = "p_poor"
# The fields are rounded to six decimals, and a class's chance is the difference of two such numbers.
_TOLERANCE = 3e-6
# Pipes that neither an id nor their fields tell apart. Each is forecast, to see whether they share one curve.
_MOST_ALIKE = 20_000
_PER_PIPE = {
    "BoostedCurves": ("kinds", "stretch", "shift"),
    "GompitzCurves": ("alphas", "rate", "sigma"),
    "ForestCurves": ("codes",),
}


@dataclass(frozen=True)
class SewerCurve:
    """`chances` is by year from the base year on, and class. `ageing` is the chance of poor by age, from 0.

    `inspections` are years and classes from 0, the year None where it is unknown. Unless `all_inspections`, the pipe
    could not be told from others with the same forecast, and only the last one is given.
    """

    base_year: int
    age: int
    classes: list[str]
    chances: Floats
    ageing: Floats
    inspections: list[tuple[int | None, int]]
    all_inspections: bool


def predict_with_curves(
    model: ConditionModel,
    pipes: pd.DataFrame,
    inspections: pd.DataFrame | None,
    field_map: Mapping[str, str] | None = None,
    **options: Any,
) -> tuple[Prediction, Arrays]:
    """`sewer.predict`, and the arrays of its curve file."""
    kept: dict[int, dict[str, Any]] = {}
    method, form = model.method, f"{type(model.method).__name__}Curves"

    def keep(part: slice, curves: Curves) -> None:
        kept[part.start] = {name: getattr(curves, name) for name in _PER_PIPE[form]}

    prediction = predict(model, pipes, inspections, field_map=field_map, on_curves=keep, **options)
    outlook, evidence, parts = prediction.outlook, prediction.outlook.evidence, [kept[start] for start in sorted(kept)]
    id_field = model.network_fields.pipe_id and Table.of(pipes, "PIPES", field_map).find(model.network_fields.pipe_id)
    arrays = {
        "base_year": outlook.year,
        "classes": np.array(model.classes.names),
        "form": form,
        "id_field": id_field or "",
        "ids": pack_texts(outlook.network.labels[outlook.rows].tolist() if id_field else []),
        "p_poor": prediction.worse[:, 0, -1].astype(np.float32),
        "age": outlook.age.astype(np.int16),
        "last_class": outlook.last_class.astype(np.int8),
        "last_age": outlook.last_age.astype(np.int16),
        "last_year": outlook.last_year.astype(np.float32),
        "life": outlook.pipes.life.astype(np.int32),
        "seen_life": evidence.pipes.life.astype(np.int32),
        "seen_year": evidence.year.astype(np.float32),
        "seen_class": evidence.condition.astype(np.int8),
        **{name: np.concatenate([part[name] for part in parts]) for name in parts[0]},
    }
    if isinstance(method, Boosted):
        arrays["by_age"] = method.curve.by_age
    elif isinstance(method, Forest):
        arrays |= {f"trees_{name}": value for name, value in vars(method.trees).items()} | {"oldest": method.oldest}
    return prediction, arrays


def find(arrays: Arrays, values: Values) -> SewerCurve | None:
    """The curve that gives this feature's fields, if the file has exactly one."""
    if arrays["base_year"] != values.number("base_year"):
        return None
    base_year, classes = int(arrays["base_year"]), arrays["classes"].tolist()
    age, last_class, last_age = (arrays[name].astype(np.int64) for name in ("age", "last_class", "last_age"))
    last_year = arrays["last_year"]
    rows: Ints = np.flatnonzero(
        (np.abs(arrays["p_poor"] - values.number("p_poor")) <= _TOLERANCE)
        & values.agree("cond_age", age)
        & values.agree("last_class", np.where(last_class < 0, np.nan, last_class + 1))
        & values.agree("last_insp", last_year)
    )
    own_id = _own_id(str(arrays["id_field"]), values)
    if own_id and len(rows):
        rows = rows_named(arrays["ids"], rows, own_id)
    if not 0 < len(rows) <= _MOST_ALIKE:
        return None

    _require(MIN_CLASSES <= len(classes) <= MAX_CLASSES and all(isinstance(name, str) for name in classes))
    _require(
        age.shape == last_class.shape == last_age.shape == last_year.shape == arrays["p_poor"].shape == (len(age),)
    )
    _require(((last_age >= 0) & (last_age <= age) & (age <= MAX_AGE) & (last_class < len(classes)))[rows].all())
    curves, years = _curves(arrays, rows, len(classes) - 1), np.arange(MAX_YEARS_AHEAD + 1)
    found = forecast(curves, age[rows], last_class[rows], last_age[rows], years, len(classes))
    chances = class_probabilities(found.worse)
    fits = values.agree("poor_year", np.where(found.years_to_poor == NEVER, np.nan, base_year + found.years_to_poor))
    for ahead, chance in values.series("p_poor_", years.tolist()).items():
        fits &= np.abs(chances[:, ahead, -1] - chance) <= _TOLERANCE
    for index in range(len(classes)):
        fits &= values.agree(f"cond_p{index + 1}", chances[:, 0, index], _TOLERANCE)
    fitting = np.flatnonzero(fits)
    if not len(fitting) or np.ptp(chances[fitting], axis=0).max() > 1e-3 or np.ptp(age[rows[fitting]]):
        return None

    rows, row = rows[fitting], rows[fitting[0]]
    ageing = curves.worse(fitting, np.tile(np.arange(age[row] + len(years)), (len(rows), 1)))[:, :, -1]
    histories = _histories(arrays, rows)
    # Pipes graded poor all have the same forecast, so without an id it may be another network's pipe that fits.
    certain = len(set(histories)) == 1 and bool(own_id or last_class[row] < len(classes) - 1)
    inspections = list(histories[0][:-1]) if certain else []
    if last_class[row] >= 0:
        inspections.append((None if np.isnan(last_year[row]) else int(last_year[row]), int(last_class[row])))
    own_ageing = np.ptp(ageing, axis=0).max() <= 1e-3 and (certain or last_class[row] < len(classes) - 1)
    return SewerCurve(
        base_year,
        int(age[row]),
        classes,
        chances[fitting[0]],
        ageing[0] if own_ageing else np.empty(0),
        inspections,
        certain,
    )


def _own_id(id_field: str, values: Values) -> str:
    name = find_field(id_field, list(values.attributes)) if id_field else None
    return "" if name is None or values.attributes[name] is None else as_text(values.attributes[name])


def _histories(arrays: Arrays, rows: Ints) -> list[tuple[tuple[int | None, int], ...]]:
    lives, seen, years, grades = arrays["life"][rows], arrays["seen_life"], arrays["seen_year"], arrays["seen_class"]
    return [
        tuple(zip(years[first:last].astype(int).tolist(), grades[first:last].tolist(), strict=True))
        for first, last in zip(np.searchsorted(seen, lives), np.searchsorted(seen, lives, side="right"), strict=True)
    ]


def _require(sound: Any) -> None:
    """The kernels check no bounds."""
    if not sound:
        raise ValueError("the curves are not sound")


def _curves(arrays: Arrays, rows: Ints, levels: int) -> Curves:
    form, nothing = str(arrays["form"]), np.empty(0)
    own = {name: arrays[name][rows] for name in _PER_PIPE[form]}
    shapes = [array.shape[1:] for array in own.values()]
    if form == "GompitzCurves":
        _require(shapes == [(levels,), (), ()])
        return GompitzCurves(**own, pushes=nothing, paces=nothing, usual_age=0)
    if form == "BoostedCurves":
        by_age = arrays["by_age"]
        _require(shapes == [(), (levels,), (levels,)] and by_age.shape[1:] == (AGES, levels))
        _require(0 <= own["kinds"].min() <= own["kinds"].max() < len(by_age))
        return BoostedCurves(by_age, **own, pushes=nothing, usual=0)
    trees = Trees(int(arrays["trees_features"]), *(arrays[f"trees_{field.name}"] for field in fields(Trees)[1:]))
    _require(trees.value.shape[1] == levels and 0 <= arrays["oldest"] <= MAX_AGE)
    codes = np.column_stack([np.zeros(len(rows), dtype=np.uint8), own["codes"]])
    table = trees.sweep(codes, 0, int(arrays["oldest"]) + 1)
    return ForestCurves(np.sort(table.clip(0, 1), axis=1), trees, own["codes"])
