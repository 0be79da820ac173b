"""Readings for the meter benchmarks and tests: invented cities, and Alicante with planted leaks or offices."""

import zipfile
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from ..modelling.example.demand import invent_use
from ..modelling.example.meters import invent_registers
from ..modelling.meters.exports.sheets import literal
from ..tools.headless import REAL_DATA

ALICANTE = REAL_DATA / "alicante" / "swm_trialA.zip"
FERRARA = REAL_DATA / "ferrara" / "InflowData.xlsx"
START = np.datetime64("2025-03-03T00", "h")
_BATCH = 500


def write_city(path: Path, meters: int, hours: int, seed: int) -> None:
    """An invented export as CSV or Parquet, made a batch of meters at a time."""
    random, pieces = np.random.default_rng(seed), path.with_suffix(".pieces")
    pieces.mkdir()
    with duckdb.connect() as database:
        for first in range(0, meters, _BATCH):
            _, registers = invent_registers(min(_BATCH, meters - first), START, hours, random)
            meter, hour = np.nonzero(~np.isnan(registers))
            batch = {"meter": meter + first + 1, "hour": hour, "register": registers[meter, hour].astype(np.int64)}
            columns = f"printf('%07d', meter) meter_id, TIMESTAMP '{START}:00:00' + to_hours(hour) AS time, register"
            database.from_df(pd.DataFrame(batch)).select(columns).write_parquet(str(pieces / f"{first:09d}.parquet"))
        database.execute(f"COPY (FROM {literal(pieces / '*.parquet')}) TO {literal(path)}")
    for piece in pieces.iterdir():
        piece.unlink()
    pieces.rmdir()


def write_csv(readings: pd.DataFrame, path: Path) -> Path:
    with duckdb.connect() as database:
        database.from_df(readings.astype({"meter_id": object})).write_csv(str(path))
    return path


def alicante() -> pd.DataFrame:
    with zipfile.ZipFile(ALICANTE) as archive:
        frame = pd.read_csv(archive.open(archive.namelist()[0]), sep=";", usecols=[0, 1, 2])
    frame.columns = ["meter_id", "time", "register"]
    frame["time"] = pd.to_datetime(frame["time"], format="%d/%m/%Y %H:%M:%S")
    return frame.sort_values(["meter_id", "time"], kind="stable", ignore_index=True)


def with_leaks(readings: pd.DataFrame, lph: float, end: pd.Timestamp) -> tuple[pd.DataFrame, pd.Index]:
    """The readings up to `end` with a leak in every home's last week, and the homes with 24 readings that week."""
    readings = readings[readings["time"] <= end]
    hours = (readings["time"] - (end - pd.Timedelta(days=7))).dt.total_seconds().clip(lower=0) / 3600
    counts = readings["meter_id"][hours > 0].value_counts()
    return readings.assign(register=readings["register"] + np.floor(lph * hours)), counts.index[counts >= 24]


def with_offices(readings: pd.DataFrame, share: float, seed: int) -> pd.DataFrame:
    """With invented offices, whose ids begin with 'office', as this share of all meters."""
    count = round(readings["meter_id"].nunique() * share / (1 - share))
    start = readings["time"].min().floor("h")
    times = pd.date_range(start, readings["time"].max(), freq="h")[1:]
    use = invent_use(
        np.full(count, "office", dtype=object), start.to_datetime64(), len(times), np.random.default_rng(seed)
    )
    offices = [
        pd.DataFrame({"meter_id": f"office {number}", "time": times, "register": np.floor(row.cumsum())})
        for number, row in enumerate(use)
    ]
    return pd.concat([readings, *offices], ignore_index=True)
