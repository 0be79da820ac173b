"""The meter tool's accuracy, on real and invented meters."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.impute import KNNImputer
from sklearn.metrics import adjusted_rand_score
from statsmodels.tsa.seasonal import MSTL  # type: ignore[import-untyped, unused-ignore]
from tslearn.metrics import cdist_dtw  # type: ignore[import-untyped, unused-ignore]

from ..modelling.example.demand import invent_use
from ..modelling.example.meters import invent_meters
from ..modelling.example.streets import lay_out
from ..modelling.fields.meters import ALERTS, OTHER
from ..modelling.meters import ExportFormat, MeterFields, Profiling, dtw, profile_meters
from ..modelling.meters.hourly import to_hours
from ..modelling.meters.seasonal import seasonal_components
from ..modelling.progress import SILENT
from .meter_data import ALICANTE, FERRARA, START, alicante, with_leaks, with_offices, write_csv

LITRES = ExportFormat("l")


def accuracy(folder: Path) -> None:
    _against_the_libraries()
    _invented_towns(folder)
    if not ALICANTE.exists():
        print("The real data is not beside the checkout.")
        return
    readings = alicante()
    _as_published(readings)
    _planted_leaks(readings, folder)
    _planted_offices(readings, folder)
    _filled_gaps(readings)


def _against_the_libraries() -> None:
    random = np.random.default_rng(0)
    series = invent_use(np.array(["household", "office", "industry"], dtype=object), START, 39 * 168, random)
    theirs = np.array([MSTL(row, periods=168).fit().seasonal for row in series])
    error = np.abs(seasonal_components(series.T).T - theirs).max(axis=1) / np.abs(theirs).max(axis=1)
    weeks = random.random((40, 168))
    exact = cdist_dtw(weeks[:20], weeks[20:], global_constraint="sakoe_chiba", sakoe_chiba_radius=dtw.BAND)
    off = np.abs(dtw.distances(weeks[:20], weeks[20:]) / exact - 1).max()
    print(f"Largest relative difference: {error.max():.1e} from statsmodels' MSTL, {off:.1e} from tslearn's DTW")


def _invented_towns(folder: Path) -> None:
    scores, counts = [], []
    for seed in range(10):
        random = np.random.default_rng(seed)
        town = invent_meters(lay_out(1500, random, SILENT).runs, 2026, np.zeros(2), random)
        path = write_csv(town.readings, folder / "town.csv")
        found = town.truth.merge(profile_meters([path], LITRES, seed=seed).table, on="meter_id").dropna(
            subset="profile"
        )
        scores.append(adjusted_rand_score(found["kind"], found["profile"].astype(int)))
        billed = profile_meters([path], LITRES, town.meters, MeterFields("meter_id", "billed"), seed=seed)
        planted = town.truth.set_index("meter_id")["fault"][billed.meters["meter_id"]].to_numpy()
        for name in ALERTS:
            raised = billed.alerts[name].to_numpy()
            counts.append(
                (name, (planted == name).sum(), (raised & (planted == name)).sum(), (raised & (planted == "")).sum())
            )
    print(f"Ten invented towns without labels: adjusted Rand index {min(scores):.3f} to {max(scores):.3f}")
    print(pd.DataFrame(counts, columns=["alert", "planted", "found", "on sound meters"]).groupby("alert").sum())


def _as_published(readings: pd.DataFrame) -> None:
    runs = [profile_meters([ALICANTE], LITRES, seed=seed) for seed in range(10)]
    registers = readings.groupby("meter_id")["register"]
    off = (runs[0].survey.facts["litres"] - (registers.last() - registers.first())).abs()
    grouped = sum(bool(result.model and result.model.has_groups) for result in runs)
    print(f"Alicante: {runs[0].figures['leaks']} leak; distinct groups in {grouped} of 10 seeds; ", end="")
    print(f"totals differ from the registers by {off.max():.0f} L at most")
    for seed in range(3):
        result = profile_meters([FERRARA], ExportFormat("l/s"), seed=seed)
        groups = result.table.groupby("profile")["meter_id"].agg(lambda ids: sorted(int(n.split()[1]) for n in ids))
        print(f"Ferrara, seed {seed}: districts by profile {groups.tolist()}; {result.figures['leaks']} leaks")


def _planted_leaks(readings: pd.DataFrame, folder: Path) -> None:
    for back in (0, 60, 120, 180, 240):
        end = readings["time"].max() - pd.Timedelta(days=back)
        leaking, eligible = with_leaks(readings, 10, end)
        found = profile_meters([write_csv(leaking, folder / "leaks.csv")], LITRES).table.set_index("meter_id")
        rates = found["leak_lph"][eligible]
        print(
            f"10 L/h, week to {end:%Y-%m-%d}: {rates.count()} of {len(rates)} found ({rates.notna().mean():.1%}), "
            f"{rates.between(8, 12).sum()} rates within 20% ({rates.between(8, 12).mean():.1%})"
        )


def _planted_offices(readings: pd.DataFrame, folder: Path) -> None:
    def judged(result: Profiling) -> dict[str, float]:
        table = result.table
        office, other = table["meter_id"].str.startswith("office"), table["use_type"] == OTHER
        own = table["profile"] == table["profile"][office].mode()[0]
        return {
            "offices in their profile": own[office].mean(),
            "homes in it": own[~office].sum(),
            "offices non-residential": other[office].mean(),
            "homes non-residential": other[~office].mean(),
        }

    draws = [
        judged(profile_meters([write_csv(with_offices(readings, 0.06, seed), folder / "mix.csv")], LITRES, seed=seed))
        for seed in range(10)
    ]
    print(
        "Alicante with 6% invented offices, ten draws:",
        pd.DataFrame(draws).agg(["min", "mean", "max"]).T.round(3),
        sep="\n",
    )


def _filled_gaps(readings: pd.DataFrame) -> None:
    """Whole days are hidden from real homes, and filled both ways. Both are scaled to the register's rise."""
    hourly = (
        readings.assign(time=readings["time"].dt.floor("h")).pivot_table("register", "time", "meter_id").asfreq("h")
    )
    use = hourly.diff().iloc[24 : 24 + 51 * 168]
    use = use.where((use >= 0) & (use < 1000)).loc[:, lambda frame: frame.notna().mean() > 0.8].to_numpy().T
    days = use.reshape(len(use), -1, 24)
    hidden = (np.random.default_rng(0).random(days.shape[:2]) < 0.05) & ~np.isnan(days).any(axis=2)
    seen = np.where(hidden[:, :, None], np.nan, days).reshape(use.shape)
    edges, hours = np.arange(use.shape[1] + 1) * 3600, np.ones(use.shape[1])
    fills = {
        "the meter's own nearest weeks": np.array([to_hours(edges, row.copy(), hours, 0, len(row))[0] for row in seen]),
        "the 5 nearest meters": KNNImputer(keep_empty_features=True).fit_transform(
            seen / np.nanmean(seen, axis=1, keepdims=True)
        ),
        "the 20 nearest meters": KNNImputer(n_neighbors=20, keep_empty_features=True).fit_transform(
            seen / np.nanmean(seen, axis=1, keepdims=True)
        ),
    }
    truth = days[hidden]
    for name, filled in fills.items():
        shape = filled.reshape(days.shape)[hidden] + 1e-9
        error = shape * (truth.sum(axis=1) / shape.sum(axis=1))[:, None] - truth
        print(
            f"Gaps filled from {name}: mean error {np.abs(error).mean():.2f} L/h, RMS {np.sqrt((error**2).mean()):.2f}"
        )
