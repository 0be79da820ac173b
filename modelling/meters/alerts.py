"""From a meter's facts to its alerts and notes."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ..arrays import Flags, Texts
from ..fields.meters import ALERTS, Thresholds
from ..notes import Notes
from .clock import DAY, spell
from .intervals import LONGEST_MEASURED
from .registers import REPAIRS
from .survey import LEAST_HOURS

MOST_MISSING = 0.3


def daily_litres(facts: pd.DataFrame) -> pd.Series:
    return (24 * facts["litres"] / facts["hours"]).mask(facts["backwards"])


def coverage(facts: pd.DataFrame) -> pd.Series:
    return (facts["measured_hours"] / facts["hours"]).fillna(0).clip(upper=1)


def is_bulk(facts: pd.DataFrame, limits: Thresholds) -> Flags:
    """A leak does not make a home a bulk meter, so the flow that never stops is left out."""
    steady = np.fmax(24 * facts["night_lph"], 24 * facts["flow_litres"] / facts["hours"])
    return (daily_litres(facts) - steady >= limits.bulk_daily_l).to_numpy()


def choose_leaks(facts: pd.DataFrame, is_other: Flags, limits: Thresholds) -> pd.DataFrame:
    """Each meter's leak (lph, since, litres), and whether it `runs_by_habit`, which a home never does."""
    by_habit = facts["habit"].to_numpy() & (is_other | is_bulk(facts, limits))
    leaks = {part: facts[f"rise_{part}"].where(by_habit, facts[f"flow_{part}"]) for part in ("lph", "since", "litres")}
    return pd.DataFrame(leaks).assign(runs_by_habit=by_habit)


def export_end(facts: pd.DataFrame) -> float:
    """When the readings end. A few meters whose clocks run ahead do not move it."""
    return float(facts["last"].quantile(0.9, interpolation="higher"))


def find_alerts(
    facts: pd.DataFrame, leaks: pd.DataFrame, mismatch: Flags, unusual: Flags, limits: Thresholds
) -> pd.DataFrame:
    reverse = facts["fallen"] > 0
    found = {
        "leak": leaks["lph"] > 0,
        "burst": facts["burst_litres"] > 0,
        "reverse": reverse,
        "stopped": facts["ran"] & (facts["still_hours"] >= 24 * limits.stopped_days - 0.1) & ~reverse,
        "no_use": ~facts["ran"] & (facts["still_hours"] >= 24) & ~reverse,
        "type_mismatch": mismatch,
        "unusual": unusual,
        "no_data": (facts["readings"] < 2) | (export_end(facts) - facts["last"] >= limits.silent_days * DAY),
    }
    return pd.DataFrame({name: found[name] for name in ALERTS}, index=facts.index)


def alert_texts(alerts: pd.DataFrame) -> Texts:
    names = alerts.columns.to_numpy(dtype=object)
    return np.array([",".join(names[row]) or None for row in alerts.to_numpy()], dtype=object)


def note_facts(notes: Notes, facts: pd.DataFrame, leaks: pd.DataFrame, profiled: Flags, limits: Thresholds) -> None:
    def add(where: pd.Series, reason: str, details: Iterable[str] | None = None) -> None:
        notes.add(where.to_numpy(), reason, None if details is None else np.array(list(details), dtype=object))

    def counted(name: str, reason: str) -> None:
        add(facts[name] > 0, reason, (f"{count:,.0f}" for count in facts[name][facts[name] > 0]))

    reasons = {
        "no readings": facts["readings"] == 0,
        "no profile, as it has one reading": facts["readings"] == 1,
        "no profile and no leak check, as it is not read hourly": facts["step_hours"] > LONGEST_MEASURED,
        "no profile, as it runs backwards": facts["backwards"],
        "no profile, as it never ran": ~facts["ran"],
        "no profile, as it has under two weeks of readings": facts["hours"] < LEAST_HOURS,
        "no profile, as under a week of its hours is measured": ~facts["has_week"],
        "no profile, as its flow never changes": pd.Series(~profiled),
    }
    for reason, where in reasons.items():
        notes.add_first(where.to_numpy() & ~profiled, reason)
    add(
        profiled & (coverage(facts) < 1 - MOST_MISSING),
        f"over {MOST_MISSING:.0%} of its hours are missing, so its profile is less sure",
    )

    silent = export_end(facts) - facts["last"] >= limits.silent_days * DAY
    add(silent, "last read", map(spell, facts["last"][silent]))
    burst = facts[facts["burst_litres"] > 0]
    bursts = (
        f"{litres:,.0f} L from {spell(since)}"
        for litres, since in zip(burst["burst_litres"], burst["burst_since"], strict=True)
    )
    add(facts["burst_litres"] > 0, "burst", bursts)
    still = facts["ran"] & (facts["still_hours"] >= 24 * limits.stopped_days - 0.1) & ~(facts["fallen"] > 0)
    add(still, "stands still", (f"{hours / 24:.0f} days" for hours in facts["still_hours"][still]))
    add(facts["fallen"] > 0, "ran backwards", (f"{litres:,.0f} L" for litres in facts["fallen"][facts["fallen"] > 0]))
    add((leaks["lph"] > 0) & (leaks["since"] - facts["first"] < DAY / 4), "the leak may be older than the readings")
    habit = leaks["runs_by_habit"]
    add(
        habit,
        "runs at night by habit, so only a rise counts as a leak",
        (f"{lph:,.0f} L/h" for lph in facts["night_lph"][habit]),
    )
    earlier = (facts["earlier_leaks"] > 0) & ~habit
    episodes = zip(facts["earlier_leaks"][earlier], facts["earlier_end"][earlier], strict=True)
    add(earlier, "earlier leaks", (f"{count:.0f}, until {spell(end)}" for count, end in episodes))
    coarse = facts["resolution"] > 1.5 * limits.leak_lph
    add(coarse, "the register's step hides smaller leaks", (f"{step:,.0f} L" for step in facts["resolution"][coarse]))
    for name, reason in REPAIRS.items():
        counted(name, reason)
    counted("conflicts", "repeated readings disagreed, and the last file's highest was used")
    counted("codes", "codes for a missed reading, such as -9999, were left out")
    counted("strays", "readings over a year from the rest were left out")
    counted("no_time", "readings without a time were left out")
