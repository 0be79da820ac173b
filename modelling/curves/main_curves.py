"""What a water-main prediction keeps for the inspector, and one pipe's curve made from it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Floats
from ..break_course import RECENCY, chance_of_break, yearly_breaks
from ..limits import MAX_YEARS_AHEAD
from .curve_file import Arrays, Values

if TYPE_CHECKING:
    from ..failure import Prediction

KIND = "main"
# A feature has a curve only where this field is filled.
NEEDS = "fail_rank"
# The forecast is summed in single precision.
_TOLERANCE = 2e-5


@dataclass(frozen=True)
class MainCurve:
    """`chance` of a break and `expected` breaks are within 0, 1, 2… years of the base year's end.

    `breaks` are the years of those since `born`, when it was laid or lined, and `earlier_breaks` those before lining.
    """

    base_year: int
    records_from: int
    born: int
    is_lined: bool
    chance: Floats
    expected: Floats
    breaks: list[int]
    earlier_breaks: list[int]


def curve_arrays(prediction: "Prediction") -> Arrays:
    forecast = prediction.forecast
    data, cases = forecast.data, forecast.cases
    return {
        "base_year": forecast.base_year,
        "records_from": data.records.first,
        "ageing": cases.baseline.ageing,
        "levels": forecast.level.future[:MAX_YEARS_AHEAD],
        "recency": RECENCY,
        "rank": prediction.table["fail_rank"].to_numpy(dtype=np.int32, na_value=0)[forecast.rows],
        "next_year": forecast.expected_breaks(1)[:, 0],
        "kinds": cases.baseline.kinds(cases.codes).astype(np.int16),
        "ages": (cases.next_ages - 1).astype(np.int16),
        "fading": forecast.verdict.fading.astype(np.float32),
        "shapes": forecast.shapes.astype(np.float32),
        "born": cases.lives.born.astype(np.int16),
        "is_lined": cases.lives.is_lined,
        "row": forecast.rows.astype(np.int32),
        "break_row": data.lives.row[data.life].astype(np.int32),
        "break_year": data.year.astype(np.int16),
        "break_is_lined": data.lives.is_lined[data.life],
    }


def find(arrays: Arrays, values: Values) -> MainCurve | None:
    """The renewal order tells a run's pipes apart, and the curve must give the feature's chances."""
    if arrays["base_year"] != values.number("base_year"):
        return None
    places = np.flatnonzero(arrays["rank"] == values.number("fail_rank"))
    if len(places) != 1:
        return None
    own = {name: arrays[name][places[0]].item() for name in ("next_year", "shapes", "born", "is_lined", "row")}
    kinds, ages, fading = (arrays[name][places] for name in ("kinds", "ages", "fading"))
    pipe = np.ones(1), arrays["ageing"], kinds.astype(int), ages + 1, fading
    course = np.concatenate([*yearly_breaks(*pipe, arrays["levels"], float(arrays["recency"]))], dtype=float)
    expected = np.r_[0, np.cumsum(course * own["next_year"] / course[0])]
    chance = chance_of_break(expected, own["shapes"])
    stated = [
        (curve[ahead], value)
        for stem, curve in (("p_fail_", chance), ("n_fail_", expected))
        for ahead, value in values.series(stem, range(1, MAX_YEARS_AHEAD + 1)).items()
    ]
    if not stated or not all(abs(drawn - value) <= _TOLERANCE * value + 1e-12 for drawn, value in stated):
        return None
    here = arrays["break_row"] == own["row"]
    when, since_new = arrays["break_year"][here], arrays["break_is_lined"][here] == own["is_lined"]
    if not values.agree("n_past", since_new.sum()):
        return None
    past = sorted(when[since_new].tolist()), sorted(when[~since_new].tolist())
    base_year, records_from = int(arrays["base_year"]), int(arrays["records_from"])
    return MainCurve(base_year, records_from, own["born"], own["is_lined"], chance, expected, *past)
