"""The report: profiles, the search, billed types, leaks and data quality."""

from typing import Any

import numpy as np
import pandas as pd

from ...modelling.fields.meters import ALERTS, HOME, OTHER
from ...modelling.meters import Profiling, profile_hours
from ...modelling.meters.scores import APART, STABLE
from ..pages import number, percent, render
from ..tables import Table
from .charts import leak_chart, profile_chart, search_charts
from .colours import profile_colour
from .findings import cautions, summary

_LEAKS_LISTED, _LEAKS_DRAWN, _TYPES_LISTED = 50, 10, 20
_COVERAGE = {"over 95%": 0.95, "70% to 95%": 0.7, "30% to 70%": 0.3, "under 30%": 0.0}


def meter_report(result: Profiling) -> str:
    model, hours = result.model, profile_hours(result)
    leaks = result.meters[result.alerts["leak"]].sort_values("leak_m3", ascending=False, kind="stable")
    return render(
        "meters.html",
        summary=summary(result),
        cautions=cautions(result),
        result=result,
        model=model,
        distinct={"silhouette": APART, "stability": STABLE},
        profiles=_profiles(result),
        weeks=[
            {
                "number": key,
                "name": week["prof_name"].iloc[0],
                "meters": week["meters"].iloc[0],
                "chart": profile_chart(week, profile_colour(key)),
            }
            for key, week in hours.groupby("profile")
        ],
        search=search_charts(model.trials, len(model.profiles)) if model and len(model.trials) > 1 else None,
        trials=_trials(result),
        billed=_billed(result),
        leak_count=len(leaks),
        leaks=_leaks(leaks.head(_LEAKS_LISTED)),
        leak_charts=[_leak_figure(result, hours, row, leak) for row, leak in leaks.head(_LEAKS_DRAWN).iterrows()],
        alerts=_alerts(result),
        coverage=_coverage(result),
    )


def _profiles(result: Profiling) -> Table:
    rows = []
    for key, profile in enumerate(result.model.profiles if result.model else [], 1):
        own = result.meters[result.meters["profile"] == key]
        daily, homes = (own["daily_l"].median(), (own["use_type"] == HOME).mean()) if len(own) else (np.nan, np.nan)
        quality = number(profile.silhouette, 2), number(profile.stability, 2), "yes" if profile.distinct else "no"
        rows.append([f"{key}: {profile.name}", number(len(own)), number(daily), percent(homes), *quality])
    return Table(
        ["Profile", "Meters", "Median litres a day", "Residential", "Silhouette", "Stability", "Distinct"], rows
    )


def _trials(result: Profiling) -> Table:
    rows = [
        [
            t.count,
            number(t.silhouette, 2),
            number(t.aic),
            number(t.bic),
            number(t.stability, 2),
            number(t.score, 2),
            t.distinct,
        ]
        for t in (result.model.trials if result.model else [])
    ]
    return Table(["Profiles", "Silhouette", "AIC", "BIC", "Stability", "Score", "Distinct profiles"], rows)


def _billed(result: Profiling) -> Table:
    meters = result.meters.assign(mismatch=result.alerts["type_mismatch"])
    keys = range(1, len(result.model.profiles) + 1 if result.model else 1)
    rows = []
    for name in meters["billed"].value_counts().index[:_TYPES_LISTED]:
        own = meters[meters["billed"] == name]
        taken = {True: HOME, False: OTHER, None: "unknown"}[result.homes.get(name)]
        counts = [*((own["profile"] == key).sum() for key in keys), own["profile"].isna().sum(), own["mismatch"].sum()]
        rows.append([name, taken, *map(number, counts)])
    return Table(["Billed type", "Taken as", *(f"Profile {key}" for key in keys), "No profile", "Mismatches"], rows)


def _leaks(leaks: pd.DataFrame) -> Table:
    rows = [
        [
            leak.meter_id,
            leak.use_type or "–",
            leak.leak_from,
            number(leak.leak_lph, 1),
            number(leak.leak_m3, 1),
            number(leak.leak_lph * 8.76),
        ]
        for leak in leaks.itertuples()
    ]
    return Table(["Meter", "User type", "Since", "Litres an hour", "Lost so far (m³)", "In a year (m³)"], rows)


def _leak_figure(result: Profiling, hours: pd.DataFrame, row: int, leak: pd.Series) -> dict[str, Any]:
    week, expected = result.survey.last_weeks[row], None
    if not pd.isna(leak["profile"]) and not np.isnan(week).all():
        factors = hours.loc[hours["profile"] == leak["profile"], "factor"].to_numpy()
        expected = factors * max(np.nanmean(week) - leak["leak_lph"], 0)
    caption = f"{leak['leak_lph']:,.1f} L/h since {leak['leak_from']}"
    return {
        "chart": leak_chart(week, expected, leak["leak_lph"], result.survey.facts["week_start"].iloc[row]),
        "title": f"Meter {leak['meter_id']}",
        "caption": caption,
    }


def _alerts(result: Profiling) -> Table:
    rows = []
    for name, meaning in ALERTS.items():
        ids = result.meters["meter_id"][result.alerts[name]]
        rows.append([name, meaning, number(len(ids)), ", ".join(ids.dropna().head(4))])
    return Table(["Alert", "Meaning", "Meters", "Such as"], rows)


def _coverage(result: Profiling) -> list[tuple[str, str, float]]:
    shares = result.meters["coverage"][result.survey.facts["readings"].to_numpy() > 0]
    counts = np.diff([0, *((shares >= least).sum() for least in _COVERAGE.values())])
    return [(name, number(count), count / len(shares)) for name, count in zip(_COVERAGE, counts, strict=True)]
