"""The town's meters: who is behind them, what goes wrong, and what the utility's export makes of that."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from ..arrays import Floats, Ints, Texts
from ..errors import InputError
from ..limits import MAX_TOWN_METERS, MIN_TOWN_METERS, TOWN_METERS
from .demand import KINDS, invent_use

WEEKS = 4
BILLED = {"household": "Residential", "office": "Office", "shop": "Retail", "industry": "Industrial"}
# Each fault's share of the meters. Every one is planted at least once.
FAULTS = {
    "leak": 0.03,
    "burst": 0.005,
    "stopped": 0.005,
    "no_use": 0.005,
    "reverse": 0.003,
    "unusual": 0.003,
    "type_mismatch": 0.01,
    "no_data": 0.005,
    "roll-over": 0.005,
    "exchange": 0.005,
    "jump": 0.005,
    "no location": 0.005,
}


@dataclass(frozen=True)
class Meters:
    """`readings` are hourly registers in litres. `truth` has each meter's real kind and its planted fault."""

    meters: pd.DataFrame
    readings: pd.DataFrame
    truth: pd.DataFrame
    land_use: pd.DataFrame


def invent_meters(
    runs: pd.DataFrame,
    year: int,
    origin: Floats,
    rng: np.random.Generator,
    count: int = TOWN_METERS,
    weeks: int = WEEKS,
) -> Meters:
    """`count` meters beside the town's streets, read for the `weeks` before `year` begins."""
    if not MIN_TOWN_METERS <= count <= MAX_TOWN_METERS:
        raise InputError(f"METERS must be from {MIN_TOWN_METERS} to {MAX_TOWN_METERS:,}.")
    start = np.datetime64(f"{year}-01-01T00", "h") - weeks * 168
    truth, registers = invent_registers(count, start, weeks * 168, rng)
    ids, kind, fault = (truth[name].to_numpy(dtype=object) for name in ("meter_id", "kind", "fault"))
    billed = np.array([BILLED[name] for name in kind], dtype=object)
    wrong = fault == "type_mismatch"
    billed[wrong] = np.where(kind[wrong] == "household", BILLED["office"], BILLED["household"])

    points = _places(runs, kind, rng) + origin
    meters = pd.DataFrame({"meter_id": ids, "billed": billed, "geometry": shapely.points(points.round(2))})
    meter, hour = np.nonzero(~np.isnan(registers))
    stamps = pd.DatetimeIndex(start + np.arange(registers.shape[1])).strftime("%Y-%m-%d %H:%M").to_numpy(dtype=object)
    readings = pd.DataFrame(
        {"meter_id": ids[meter], "time": stamps[hour], "register": registers[meter, hour].astype(int)}
    )
    land_use = pd.DataFrame({"land_use": billed, "geometry": _plots(points)})
    return Meters(meters[fault != "no location"].reset_index(drop=True), readings, truth, land_use)


def invent_registers(
    count: int, start: np.datetime64, hours: int, rng: np.random.Generator, first_id: int = 1
) -> tuple[pd.DataFrame, Floats]:
    """The truth, and a row of `hours` + 1 registers for each meter, with NaN where no reading arrived."""
    sizes = np.maximum((np.array(list(KINDS.values())[1:]) * count).round().astype(int), 3)
    kind = rng.permutation(np.repeat(np.array(list(KINDS), dtype=object), [count - sizes.sum(), *sizes]))
    fault = _faults(kind, rng)
    use = invent_use(kind, start, hours, rng)
    leak_lph, leak_hour = _plant(use, fault, start, rng)

    registers = np.floor(np.c_[np.zeros(count), use].cumsum(axis=1) + rng.uniform(1e5, 8e5, (count, 1)))
    for meter in np.flatnonzero(np.isin(fault, ["roll-over", "exchange", "jump"])):
        row, when = registers[meter], rng.integers(hours // 4, 3 * hours // 4)
        if fault[meter] == "roll-over":
            row[:] = (row - row[when]) % 1e7
        elif fault[meter] == "exchange":
            row[when:] -= row[when]
        else:
            row[when : when + 3] += 250_000
    registers[:, 1:-1][rng.random((count, hours - 1)) < 0.01] = np.nan
    for meter in np.flatnonzero(rng.random(count) < 0.15):
        outage = rng.integers(1, hours - 220)
        registers[meter, outage : outage + rng.integers(3, 48)] = np.nan
    registers[fault == "no_data"] = np.nan

    since = pd.DatetimeIndex(start + leak_hour).strftime("%Y-%m-%d %H:%M").to_numpy(dtype=object)
    truth = {
        "meter_id": np.array([f"{number:07d}" for number in range(first_id, first_id + count)], dtype=object),
        "kind": kind,
        "fault": fault,
        "leak_lph": leak_lph,
        "leak_from": np.where(fault == "leak", since, None),
    }
    return pd.DataFrame(truth), registers


def _faults(kind: Texts, rng: np.random.Generator) -> Texts:
    """Leaks and wrong bills strike anyone but industry, whose night flow would hide them; the rest strike homes."""
    fault = np.full(len(kind), "", dtype=object)
    for name, share in FAULTS.items():
        struck = kind != "industry" if name in ("leak", "type_mismatch") else kind == "household"
        fault[rng.choice(np.flatnonzero(struck & (fault == "")), max(round(share * len(kind)), 1), False)] = name
    return fault


def _plant(use: Floats, fault: Texts, start: np.datetime64, rng: np.random.Generator) -> tuple[Floats, Ints]:
    count, hours = use.shape
    leak_lph = np.where(fault == "leak", np.exp(rng.uniform(np.log(5), np.log(90), count)).round(1), np.nan)
    leak_hour = hours - rng.integers(72, min(hours, 1000), count)
    clock = (start.astype(np.int64) + np.arange(hours)) % 24
    for meter in np.flatnonzero(fault != ""):
        row = use[meter]
        if fault[meter] == "leak":
            row[leak_hour[meter] :] += leak_lph[meter]
        elif fault[meter] == "burst":
            begin = hours - rng.integers(30, 140)
            row[begin : begin + rng.integers(12, 24)] += rng.uniform(400, 1500)
        elif fault[meter] == "stopped":
            row[-15 * 24 :] = 0
        elif fault[meter] == "no_use":
            row[:] = 0
        elif fault[meter] == "reverse":
            row *= -1
        elif fault[meter] == "unusual":
            # A garden that is watered every night.
            row[:] = 0.1 * row + 150 * (clock < 5)
    return leak_lph, leak_hour


def _places(runs: pd.DataFrame, kind: Texts, rng: np.random.Generator) -> Floats:
    """Offices gather in the centre, shops on the main roads and industry at one edge."""
    ends = runs[["x0", "y0", "x1", "y1"]].to_numpy().reshape(-1, 2, 2)
    middle = ends.mean(axis=1)
    reach = np.hypot(*middle.T).max()
    estate = middle[middle[:, 0].argmax()]
    appeal = {
        "household": np.ones(len(runs)),
        "office": np.exp(-8 * np.hypot(*middle.T) / reach),
        "shop": 0.02 + runs["main_road"].to_numpy(),
        "industry": np.exp(-12 * np.hypot(*(middle - estate).T) / reach),
    }
    run = np.zeros(len(kind), dtype=int)
    for name, weight in appeal.items():
        run[kind == name] = rng.choice(len(runs), (kind == name).sum(), p=weight / weight.sum())
    along = ends[run, 1] - ends[run, 0]
    aside = along[:, ::-1] * [1, -1] / np.hypot(*along.T)[:, None]
    setback = rng.choice([-1, 1], len(kind)) * rng.uniform(10, 24, len(kind))
    return ends[run, 0] + along * rng.random((len(kind), 1)) + aside * setback[:, None]


def _plots(points: Floats) -> Texts:
    """The land around each meter, up to its neighbours'."""
    places = shapely.points(points)
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(points)))
    meter, cell = shapely.STRtree(cells).query(places, predicate="intersects")
    own = cells[cell[np.unique(meter, return_index=True)[1]]]
    return shapely.intersection(own, shapely.buffer(places, 25, cap_style="square"))
