"""The whole invented town, as tables."""

import datetime as dt
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from ..errors import InputError
from ..limits import MAX_TOWN_PIPES, MIN_TOWN_PIPES, TOWN_METERS, TOWN_PIPES
from ..progress import SILENT, Progress
from .mains import invent_mains
from .meters import invent_meters
from .sewers import invent_sewers
from .streets import lay_out

# Open sea in the South Atlantic, so that nobody takes the town for a real one.
CRS = "EPSG:32728"
ORIGIN = np.array([500_000.0, 7_000_000.0])


@dataclass(frozen=True)
class Town:
    """Geometries are in metres. The truth tables have what no utility knows: years, grades, breaks and faults."""

    districts: pd.DataFrame
    sewers: pd.DataFrame
    inspections: pd.DataFrame
    sewer_truth: pd.DataFrame
    mains: pd.DataFrame
    breaks: pd.DataFrame
    connections: pd.DataFrame
    valves: pd.DataFrame
    hydrants: pd.DataFrame
    main_truth: pd.DataFrame
    meters: pd.DataFrame
    readings: pd.DataFrame
    meter_truth: pd.DataFrame
    land_use: pd.DataFrame


def invent_town(
    size: int = TOWN_PIPES,
    seed: int = 0,
    year: int | None = None,
    progress: Progress = SILENT,
    meters: int = TOWN_METERS,
) -> Town:
    """A town with `size` sewers and as many mains, whose records end as `year` begins."""
    if not MIN_TOWN_PIPES <= size <= MAX_TOWN_PIPES:
        raise InputError(f"SIZE must be from {MIN_TOWN_PIPES} to {MAX_TOWN_PIPES:,} pipes.")
    # A stream for each part, so that a change to one part leaves the others as they are.
    for_streets, for_sewers, for_mains, for_meters = np.random.default_rng(seed).spawn(4)
    year = year or dt.date.today().year
    plan = lay_out(size, for_streets, progress.part(0, 0.6, "Laying out the streets"))
    progress.part(0.6, 0.8, "Ageing and inspecting the sewers")
    sewers = invent_sewers(plan.runs, year, ORIGIN, for_sewers)
    progress.part(0.8, 1, "Breaking the mains")
    mains = invent_mains(plan.runs, sewers.pipes["soil"].to_numpy(dtype=object), year, ORIGIN, for_mains)
    metered = invent_meters(plan.runs, year, ORIGIN, for_meters, meters)
    outlines = shapely.transform(plan.districts["geometry"].to_numpy(), lambda points: points + ORIGIN)
    return Town(
        districts=plan.districts.assign(geometry=outlines),
        sewers=sewers.pipes,
        inspections=sewers.inspections,
        sewer_truth=sewers.truth,
        mains=mains.pipes,
        breaks=mains.breaks,
        connections=mains.connections,
        valves=mains.valves,
        hydrants=mains.hydrants,
        main_truth=mains.truth,
        meters=metered.meters,
        readings=metered.readings,
        meter_truth=metered.truth,
        land_use=metered.land_use,
    )
