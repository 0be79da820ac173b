"""The town's sewers: how they truly age, and what the utility's records make of that.

The true ageing is a chain of random stays in five grades, which is the form of none of the models.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from ..arrays import Floats, Ints, Texts
from .streets import materials_of, smooth_field

CLASSES = "1,2|3|4,5"
PREDICTORS = ["sewer_type", "shape", "depth", "slope", "soil", "groundwater", "trees", "road_class", "district"]
TRUTH_HORIZONS = (0, 5, 10, 20, 50)
RECORD_YEARS = 22
# Typical years until grade 4, and the share of those years spent in grades 1 to 4.
LIFE = {"Brick": 175, "Clay": 125, "Concrete": 72, "Asbestos cement": 84, "PVC": 118, "Liner": 90}
STAYS = np.array([0.28, 0.32, 0.4, 0.42])
GRADING_ERRORS = {-2: 0.01, -1: 0.09, 0: 0.8, 1: 0.09, 2: 0.01}
# Materials in use since so many years ago, with their shares.
ERAS = {
    999: {"Brick": 0.3, "Clay": 0.6, "Concrete": 0.1},
    85: {"Clay": 0.35, "Concrete": 0.5, "Asbestos cement": 0.15},
    45: {"Clay": 0.3, "Concrete": 0.35, "PVC": 0.35},
    25: {"Clay": 0.2, "Concrete": 0.2, "PVC": 0.6},
}


@dataclass(frozen=True)
class Sewers:
    pipes: pd.DataFrame
    inspections: pd.DataFrame
    truth: pd.DataFrame


def invent_sewers(runs: pd.DataFrame, year: int, origin: Floats, rng: np.random.Generator) -> Sewers:
    count, street = len(runs), runs["street"].to_numpy()
    ends = runs[["x0", "y0", "x1", "y1"]].to_numpy().reshape(-1, 2, 2)
    pipes, harshness = _describe(runs, ends, rng)

    def by_street(values: Floats) -> Floats:
        return values[street]

    streets = street.max() + 1
    first_laid = year - runs["age"].to_numpy()
    first_material = materials_of(runs["age"].to_numpy(), by_street(rng.random(streets)), ERAS)
    first_life = _decline(first_laid, first_material, harshness + by_street(rng.normal(0, 0.2, streets)), rng)

    # Some streets were dug up and relaid. Their pipes keep their ids, and so their old inspections.
    relaid_in = by_street(year - rng.integers(1, 45, streets).astype(float))
    relaid = by_street(rng.random(streets) < 0.12) & (relaid_in - first_laid > 35)
    laid = np.where(relaid, relaid_in, first_laid)
    material = np.where(relaid, materials_of(year - laid, by_street(rng.random(streets)), ERAS), first_material)
    new_life = _decline(laid, material, harshness + by_street(rng.normal(0, 0.2, streets)), rng)
    life = np.where(relaid[:, None], new_life, first_life)

    pipe, when = _visits(street, year, rng)
    existed = when > first_laid[pipe] + 1
    pipe, when = pipe[existed], when[existed]
    error = rng.choice(list(GRADING_ERRORS), len(pipe), p=list(GRADING_ERRORS.values()))

    def graded(current_life: Floats) -> Ints:
        return np.asarray(np.clip(_grade(current_life, when) + error, 1, 5))

    unlined = np.where((when < laid[pipe])[:, None], first_life[pipe], life[pipe])
    chosen = (graded(unlined) >= 4) & (when > laid[pipe]) & (rng.random(len(pipe)) < 0.1) & (when < year - 3)
    lined = np.full(count, np.nan)
    lined[pipe[chosen]] = np.floor(when[chosen]) + 2
    liner_life = _decline(lined, np.full(count, "Liner", dtype=object), 0.5 * harshness, rng)
    grade = graded(np.where((when >= lined[pipe])[:, None], liner_life[pipe], unlined))
    life = np.where(np.isnan(lined)[:, None], life, liner_life)

    closed = (rng.random(count) < 0.004) & np.isnan(lined) & (laid < year - 20)
    retired = np.where(closed, year - rng.integers(1, 12, count), np.nan)
    in_service = ~(when >= retired[pipe])

    ids = np.array([f"S{number:06d}" for number in range(1, count + 1)], dtype=object)
    pipes.insert(0, "pipe_id", ids)
    pipes.insert(1, "installed", pd.array(laid, dtype="Int64"))
    pipes.insert(2, "material", material)
    pipes["lined"], pipes["retired"] = pd.array(lined, dtype="Int64"), pd.array(retired, dtype="Int64")
    pipes["geometry"] = shapely.linestrings((ends + origin).round(2))
    days = (when // 1 - 1970).astype("datetime64[Y]") + (when % 1 * 365).astype("timedelta64[D]")
    inspections = pd.DataFrame({"pipe_id": ids[pipe], "inspected": days, "grade": grade})[in_service]
    truth = pd.DataFrame({"pipe_id": ids, "installed": laid.astype(int)})
    for horizon in TRUTH_HORIZONS:
        truth[f"grade_{horizon}"] = _grade(life, np.full(count, year + horizon + 0.5))
    return Sewers(_with_gaps(pipes, rng), _with_strays(inspections, rng), truth)


def _describe(runs: pd.DataFrame, ends: Floats, rng: np.random.Generator) -> tuple[pd.DataFrame, Floats]:
    """What the GIS knows of each pipe, and how much faster than usual it ages (a logarithm)."""
    count, street, main_road = len(runs), runs["street"].to_numpy(), runs["main_road"].to_numpy()
    streets, centres = street.max() + 1, ends.mean(axis=1)
    sizes = np.array([150, 200, 250, 300, 400, 500, 600, 800, 1000, 1200])
    diameter = sizes[(rng.binomial(5, 0.35, streets)[street] + 4 * main_road + (rng.random(count) < 0.1)).clip(0, 9)]
    separate = np.where(rng.random(streets)[street] < 0.55, "Foul", "Storm")
    sewer_type = np.where(runs["age"] > 70, "Combined", separate)
    depth = (1.6 + diameter / 500 + 0.5 * smooth_field(centres, 900, rng) + rng.normal(0, 0.25, count)).clip(0.8)
    soil = np.digitize(smooth_field(centres, 3500, rng), [-0.4, 0.5, 1.4])
    wet = smooth_field(centres, 2500, rng) + (depth - 2.3) > 0.7
    length = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
    trees = rng.poisson(rng.gamma(0.8, 2, streets)[street] * length / 46)
    pipes = pd.DataFrame(
        {
            "diameter": diameter,
            "sewer_type": sewer_type,
            "shape": np.where((sewer_type == "Combined") & (diameter >= 500), "Egg", "Circular"),
            "depth": depth.round(2),
            "slope": (np.exp(0.5 * smooth_field(centres, 1500, rng) + rng.normal(-0.3, 0.4, count))).round(2),
            "soil": np.array(["Sand", "Loam", "Clay", "Peat"])[soil],
            "groundwater": np.where(wet, "Below water table", "Dry"),
            "trees": trees,
            "road_class": np.where(main_road, "Main road", "Side street"),
            "district": runs["district"].to_numpy(),
        }
    )
    recorded = (
        np.array([-0.08, 0.0, 0.08, 0.25])[soil]
        + 0.18 * np.log(length / 46)
        - 0.16 * np.log(diameter / 300)
        + 0.25 * (main_road & (depth < 2.8))
        + 0.05 * np.minimum(trees, 5) * (diameter <= 300)
        + 0.1 * wet
        + 0.08 * (sewer_type == "Foul")
    )
    return pipes, recorded - 0.1 + 0.2 * smooth_field(centres, 1400, rng)


def _decline(laid: Floats, material: Texts, harshness: Floats, rng: np.random.Generator) -> Floats:
    """The moments at which each pipe enters grades 2 to 5."""
    life = pd.Series(material).map(LIFE).to_numpy(dtype=float) * np.exp(rng.normal(0, 0.15, len(laid)) - harshness)
    stays = rng.gamma(3.0, STAYS / 3.0, (len(laid), len(STAYS)))
    return np.asarray(laid[:, None] + 0.5 + life[:, None] * stays.cumsum(axis=1))


def _grade(life: Floats, when: Floats) -> Ints:
    return np.asarray(1 + (life <= when[:, None]).sum(axis=1))


def _visits(street: Ints, year: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Which pipes a crew filmed and when. Crews work street by street, and come back to some."""
    streets = street.max() + 1
    first = np.where(rng.random(streets) < 0.58, year - RECORD_YEARS * rng.random(streets), np.inf)
    soon = np.where(rng.random(streets) < 0.1, first + rng.uniform(1, 4, streets), np.inf)
    later = np.where(rng.random(streets) < 0.45, first + rng.uniform(8, 15, streets), np.inf)
    when = np.stack([first, soon, later])[:, street]
    visit, pipe = np.nonzero((when < year) & (rng.random(when.shape) < 0.88))
    order = np.argsort(when[visit, pipe], kind="stable")
    return pipe[order], when[visit, pipe][order]


def _with_gaps(pipes: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    def some(share: float) -> Floats:
        return np.asarray(rng.random(len(pipes)) < share)

    pipes.loc[some(0.03), "installed"] = pd.NA
    pipes.loc[some(0.005), "installed"] = 0
    pipes.loc[some(0.005), "installed"] = 9999
    shouted = some(0.03)
    pipes.loc[shouted, "material"] = pipes.loc[shouted, "material"].str.upper()
    pipes.loc[some(0.015), "material"] = None
    pipes.loc[some(0.04), "depth"] = np.nan
    return pipes


def _with_strays(inspections: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Abandoned surveys, ids of pipes that are gone, and rows imported twice."""
    inspections = inspections.astype({"grade": "Int64"})
    inspections.loc[rng.random(len(inspections)) < 0.01, "grade"] = pd.NA
    gone = rng.random(len(inspections)) < 0.005
    inspections.loc[gone, "pipe_id"] = "X" + inspections.loc[gone, "pipe_id"]
    twice = inspections[rng.random(len(inspections)) < 0.003]
    return pd.concat([inspections, twice], ignore_index=True)
