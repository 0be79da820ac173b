"""The town's water mains: how they truly break, and what the utility's log makes of that.

Each year is played out with bad batches, ground that nobody mapped, winters, and repairs that bring on further breaks.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from ..arrays import Flags, Floats, Ints, Texts
from .streets import materials_of, smooth_field

PREDICTORS = ["soil", "pressure", "road_class"]
RECORD_YEARS, TRUTH_YEARS = 25, 5
# Breaks per km and year at age 50, and the years in which that doubles.
RATES = {
    "Cast iron": (0.2, 70),
    "Asbestos cement": (0.13, 30),
    "Steel": (0.12, 40),
    "Ductile iron": (0.07, 25),
    "PVC": (0.05, 60),
    "PE": (0.03, 60),
}
# Materials in use since so many years ago, with their shares.
ERAS = {
    999: {"Cast iron": 0.9, "Steel": 0.1},
    75: {"Cast iron": 0.55, "Asbestos cement": 0.35, "Steel": 0.1},
    55: {"Ductile iron": 0.6, "PVC": 0.3, "Asbestos cement": 0.1},
    30: {"Ductile iron": 0.25, "PVC": 0.2, "PE": 0.55},
}
_SEASONS = np.array([18, 16, 9, 4, 4, 4, 5, 5, 4, 6, 10, 15]) / 100
_BESIDE_SEWER = 3.0
# Repairs use up a pipe's weak spots, so even the worst break only so often.
_MOST_PER_YEAR = 0.5


@dataclass(frozen=True)
class Mains:
    pipes: pd.DataFrame
    breaks: pd.DataFrame
    connections: pd.DataFrame
    valves: pd.DataFrame
    hydrants: pd.DataFrame
    truth: pd.DataFrame


def invent_mains(runs: pd.DataFrame, soil: Texts, year: int, origin: Floats, rng: np.random.Generator) -> Mains:
    count, street, main_road = len(runs), runs["street"].to_numpy(), runs["main_road"].to_numpy()
    ends = (runs[["x0", "y0", "x1", "y1"]].to_numpy().reshape(-1, 2, 2) + _BESIDE_SEWER + origin).round(2)
    centres, km = ends.mean(axis=1) - origin, np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1) / 1000

    def by_street() -> Floats:
        return rng.random(street.max() + 1)[street]

    first_laid = year - runs["age"].to_numpy().astype(int)
    relaid_in = year - 1 - (by_street() * 40).astype(int)
    relaid = (by_street() < 0.14) & (relaid_in - first_laid > 45)
    laid = np.where(relaid, relaid_in, first_laid)
    first_material = materials_of(year - first_laid, by_street(), ERAS)
    material = np.where(relaid, materials_of(year - laid, by_street(), ERAS), first_material)
    diameter = np.array([80, 100, 100, 150, 150, 200, 250, 300, 400])[(by_street() * 5).astype(int) + 4 * main_road]
    pressure = (4.5 + 0.9 * smooth_field(centres, 3000, rng)).clip(2).round(1)
    old_iron = (material == "Cast iron") & ~relaid
    lined = np.where(old_iron & (by_street() < 0.06), np.maximum(year - 2 - (by_street() * 18) // 1, laid + 1), np.nan)
    retired = np.where(
        (rng.random(count) < 0.004) & (laid < year - 20) & np.isnan(lined),
        year - rng.integers(1, 12, count),
        np.nan,
    )

    place = (
        km
        * (diameter / 150) ** -0.8
        * np.exp(0.15 * (pressure - 4.5) + 0.2 * main_road + 0.45 * smooth_field(centres, 900, rng) - 0.2)
    )
    corrosive = pd.Series(soil).map({"Clay": 1.5, "Peat": 2.2}).fillna(1.0).to_numpy()

    def rate_of(materials: Texts, born: Ints) -> Callable[[int], Floats]:
        base, doubling = np.array(list(RATES.values()))[pd.Index(RATES).get_indexer(materials)].T
        luck = rng.gamma(2.0, 0.5, street.max() + 1)[street] * rng.gamma(2.0, 0.5, count)
        # Thin spun iron of the post-war years is worse than the older, thicker pipe.
        spun = np.where((materials == "Cast iron") & (year - born < 80), 1.9, 1)
        own = place * base * luck * spun * np.where(np.isin(materials, ["PVC", "PE"]), 1, corrosive)
        return lambda when: own * 2 ** ((np.minimum(when - born, 90) - 50) / doubling) * (when > born)

    first_rate, rate = rate_of(first_material, first_laid), rate_of(material, laid)
    unrest, pipe, when, truth = np.zeros(count), [], [], np.zeros(count)
    for now in range(year - RECORD_YEARS - 10, year + TRUTH_YEARS):
        unrest[(now == laid + 1) | (now == lined + 1)] = 0
        due = (
            np.where(now > laid, rate(now), first_rate(now))
            * np.where(now > lined, 0.15, 1)
            * (1 + np.minimum(unrest, 3))
            * ~(now >= retired)
        )
        broke = rng.poisson(due / (1 + due / _MOST_PER_YEAR) * rng.gamma(25, 1 / 25))
        unrest = 0.6 * unrest + 0.7 * broke
        if now >= year:
            truth += broke
            continue
        # Before the log was kept, the odd break was still written down.
        noted = broke if now >= year - RECORD_YEARS else rng.binomial(broke, 0.01)
        pipe.append(np.repeat(np.arange(count), noted))
        when.append(np.full(noted.sum(), now))

    ids = np.array([f"W{number:06d}" for number in range(1, count + 1)], dtype=object)
    pipes = pd.DataFrame(
        {
            "pipe_id": ids,
            "installed": pd.array(laid, dtype="Int64"),
            "material": material,
            "diameter": diameter,
            "pressure": pressure,
            "soil": soil,
            "road_class": np.where(main_road, "Main road", "Side street"),
            "street_id": street + 1,
            "district": runs["district"].to_numpy(),
            "lined": pd.array(lined, dtype="Int64"),
            "retired": pd.array(retired, dtype="Int64"),
            "geometry": shapely.linestrings(ends),
        }
    )
    pipes.loc[rng.random(count) < 0.02, "installed"] = pd.NA
    pipes.loc[rng.random(count) < 0.01, "material"] = None
    return Mains(
        pipes,
        _log(np.concatenate(pipe), np.concatenate(when), ids, ends, rng),
        _fittings("C", rng.poisson(km * np.where(main_road, 15, 35)), ids, ends, rng, 6.0),
        _fittings("V", rng.random(count) < 0.25, ids, ends, rng, 0.0),
        _fittings("H", rng.random(count) < km * 5, ids, ends, rng, 1.5),
        pd.DataFrame({"pipe_id": ids, "installed": laid, f"breaks_{TRUTH_YEARS}": truth.astype(int)}),
    )


def _along(pipe: Ints, ends: Floats, rng: np.random.Generator, aside: Floats) -> Texts:
    start, span = ends[pipe, 0], ends[pipe, 1] - ends[pipe, 0]
    across = span[:, ::-1] * [1, -1] / np.linalg.norm(span, axis=1, keepdims=True).clip(0.01)
    return shapely.points((start + span * rng.random((len(pipe), 1)) + across * aside[:, None]).round(2))


def _fittings(
    letter: str, counts: Ints | Flags, ids: Texts, ends: Floats, rng: np.random.Generator, aside: float
) -> pd.DataFrame:
    pipe = np.repeat(np.arange(len(ids)), counts.astype(int))
    names = [f"{letter}{number:06d}" for number in range(1, len(pipe) + 1)]
    return pd.DataFrame(
        {
            "id": names,
            "pipe_id": ids[pipe],
            "geometry": _along(pipe, ends, rng, aside * rng.choice([-1, 1], len(pipe))),
        }
    )


def _log(pipe: Ints, year: Ints, ids: Texts, ends: Floats, rng: np.random.Generator) -> pd.DataFrame:
    """With missing ids, ids of pipes that are gone, points put on the wrong house, missing dates and double entries."""
    count = len(pipe)
    months = ((year - 1970) * 12 + rng.choice(12, count, p=_SEASONS)).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + rng.integers(0, 28, count).astype("timedelta64[D]")
    aside = rng.normal(0, np.where(rng.random(count) < 0.03, 40, 2))
    log = pd.DataFrame({"pipe_id": ids[pipe], "reported": days, "geometry": _along(pipe, ends, rng, aside)})
    gone = rng.random(count) < 0.02
    log.loc[gone, "pipe_id"] = [f"X{name}" for name in ids[pipe[gone]]]
    log.loc[rng.random(count) < 0.15, "pipe_id"] = None
    log = pd.concat([log, log[rng.random(count) < 0.015]]).sort_values("reported", kind="stable", ignore_index=True)
    log.loc[rng.random(len(log)) < 0.005, "reported"] = pd.NaT
    log.insert(0, "break_id", np.arange(1, len(log) + 1))
    return log
