"""An inspection programme: each year's kilometres, where a poor sewer is most likely to be discovered."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from ..arrays import Flags, Floats, Ints
from ..columns import Table, read_numbers
from ..errors import InputError
from ..fields.planning import MAX_PLAN_YEARS
from ..fields.sewer import CONDITION
from ..geometry import measure
from ..horizons import base_year
from ..notes import COPY, Count
from ..ordering import Axes, along, ranks_by
from ..output_table import whole_numbers
from ..progress import SILENT, Progress
from .inputs import copies, filled, output_prefix, per_pipe, read_km, row_notes
from .runs import adjacency, form_runs
from .spending import best_within

# A pipe beside chosen ones saves the crew a move, which is worth this much for each of its two ends.
# Taking one early that a later year would take anyway costs no finds, and spares a second visit.
_BONUS_PER_END, _BONUS_IF_DUE_ANYWAY = 0.05, 0.5


@dataclass(frozen=True)
class InspectionPlan:
    """`years` has a row per year: km, pipes, runs, and the poor km expected by plan, oldest and random."""

    name: str
    table: pd.DataFrame
    years: pd.DataFrame
    km_per_year: float
    weighted: bool
    counts: list[Count]

    @property
    def numbers(self) -> dict[str, float]:
        totals = self.years.sum(min_count=1)
        names = {"km_planned": "km", "expected_finds": "plan", "finds_oldest": "oldest", "finds_random": "random"}
        return {name: float(totals[column]) for name, column in names.items()}


@dataclass(frozen=True)
class _Predicted:
    """The fields of a sewer prediction. `chances` has a column for each of `horizons`."""

    base_year: Floats
    horizons: list[int]
    chances: Floats
    known_poor: Flags
    last_inspected: Floats
    age: Floats

    def chance_in(self, year: int) -> Floats:
        """Straight between the horizons, and level beyond the last."""
        ahead = np.nan_to_num(year - self.base_year)
        if not ahead.any():
            return self.chances[:, 0]
        place = np.interp(ahead, self.horizons, np.arange(len(self.horizons)))
        rows, lower = np.arange(len(place)), place.astype(int)
        before, after = self.chances[rows, lower], self.chances[rows, np.minimum(lower + 1, len(self.horizons) - 1)]
        return before + np.nan_to_num(after - before) * (place - lower)


def plan_inspections(
    pipes: pd.DataFrame,
    km_per_year: float,
    years: int = 1,
    consequence: ArrayLike | None = None,
    length: str = "",
    length_unit: str = "m",
    start_year: int | None = None,
    fresh_years: int = 5,
    run_metres: float = 600,
    progress: Progress = SILENT,
) -> InspectionPlan:
    """`pipes` has the fields of a sewer prediction. A pipe is not filmed again within `fresh_years`."""
    if not 0 < km_per_year < np.inf or not 1 <= years <= MAX_PLAN_YEARS:
        raise InputError(f"KM_PER_YEAR must be above 0, and YEARS from 1 to {MAX_PLAN_YEARS}.")
    table = Table.of(pipes, "INPUT")
    notes, predicted, (centres, drawn) = row_notes(table), _read_prediction(table), measure(pipes)
    km = read_km(table, length, length_unit, drawn)
    if np.isnan(km).all():
        raise InputError(f"The features of '{table.name}' are no lines. Set LENGTH to the field with their length.")
    first = base_year(start_year or int(np.nanmax(predicted.base_year)))
    notes.add_first(np.isnan(predicted.chances[:, 0]), "left out, as it has no forecast")
    notes.add_first(copies(table), COPY)
    notes.add_first(predicted.known_poor, "left out, as it is known to be poor")
    due = np.nan_to_num(predicted.last_inspected + fresh_years)
    notes.add_first(due >= first + years, "left out, as it was inspected lately")
    eligible = ~notes.noted
    km = filled(km, eligible, notes, "length")
    harm = per_pipe(1 if consequence is None else consequence, len(table), "CONSEQUENCE")
    harm = filled(harm, eligible, notes, "consequence")
    notes.add(eligible & (km > km_per_year), "left out, as it is longer than a year's programme")
    age = np.nan_to_num(predicted.age) + 1
    progress.update(0.05)
    place = along(Axes.of(centres).place(centres))
    turn = ranks_by(place, -km.round(8), -age, *-predicted.chances.T, -harm, due)
    links = adjacency(pipes, turn, progress)
    progress.update(0.2)

    def programme(choose: Callable[[int, Flags], Ints], part: Progress) -> list[Ints]:
        waiting, chosen = eligible.copy(), []
        for index in range(years):
            part.update(index / years)
            chosen.append(choose(index, waiting & (due <= first + index)))
            waiting[chosen[-1]] = False
        return chosen

    def best(index: int, free: Flags) -> Ints:
        worth = np.where(free, (predicted.chance_in(first + index) + 1e-9) * harm, 0)
        return _with_neighbours(worth, km, km_per_year, years - index, links, turn)

    plan = programme(best, progress.part(0.2, 0.7))
    oldest = programme(lambda _, free: best_within(age * free, km, km_per_year, turn), progress.part(0.7, 0.9))

    columns = np.full((3, len(table)), np.nan)
    rows, ranks, runs = [], 0, 0
    for year, chosen, old in zip(range(first, first + years), plan, oldest, strict=True):
        progress.check()
        run, finds, free = (
            form_runs(chosen, links, km, run_metres / 1000),
            predicted.chance_in(year) * km,
            eligible & (due <= year),
        )
        columns[:, chosen] = np.full(len(chosen), year), ranks + 1 + np.arange(len(chosen)), runs + 1 + run
        ranks, runs = ranks + len(chosen), runs + len(set(run))
        by_age = np.nan if np.isnan(predicted.age).all() else finds[old].sum()
        by_chance = finds[free].sum() / max(km[free].sum(), 1e-300) * km[chosen].sum()
        rows.append((year, km[chosen].sum(), len(chosen), len(set(run)), finds[chosen].sum(), by_age, by_chance))
    fields = dict(zip(["insp_year", "insp_rank", "insp_run"], map(whole_numbers, columns), strict=True))
    planned = pd.DataFrame({**fields, "insp_note": pd.Series(notes.texts(), dtype=object)}).set_axis(pipes.index)
    by_year = pd.DataFrame(rows, columns=["year", "km", "pipes", "runs", "plan", "oldest", "random"]).set_index("year")
    return InspectionPlan(table.name, planned, by_year, km_per_year, consequence is not None, notes.counts)


def _with_neighbours(worth: Floats, km: Floats, limit: float, years_left: int, links: csr_array, turn: Ints) -> Ints:
    """The pipes worth most, best first, where a near tie goes to the pipe that extends a run."""
    chosen = best_within(worth, km, limit, turn)
    bonus = np.full(len(km), _BONUS_PER_END)
    if years_left > 1:
        bonus[best_within(worth, km, limit * years_left, turn)] = _BONUS_IF_DUE_ANYWAY
    for _ in range(4):
        beside = links @ np.bincount(chosen, minlength=len(km))
        chosen = best_within(worth * (1 + bonus * np.minimum(beside, 2)), km, limit, turn)
    return chosen[best_within(worth[chosen], km[chosen], np.inf, turn[chosen])]


def _read_prediction(table: Table) -> _Predicted:
    prefix = output_prefix(table, CONDITION) or ""
    if not table.find(f"{prefix}p_poor"):
        raise InputError(f"'{table.name}' has no field p_poor. Give this tool the output of Predict sewer condition.")

    def numbers(name: str) -> Floats:
        found = table.find(prefix + name)
        return read_numbers(table.column(found)) if found else np.full(len(table), np.nan)

    def numbered(stem: str) -> list[int]:
        found = (re.fullmatch(rf"{re.escape(prefix)}{stem}(\d+)", str(name), re.I) for name in table.frame.columns)
        return sorted(int(match[1]) for match in found if match)

    horizons, last_class = numbered("p_poor_"), numbers("last_class")
    chances = np.column_stack([numbers("p_poor"), *(numbers(f"p_poor_{horizon}") for horizon in horizons)])
    classes = numbered("cond_p")
    known_poor = last_class == classes[-1] if classes else (last_class > 0) & (chances[:, 0] == 1)
    years = np.nan_to_num(numbers("base_year"), nan=base_year(None))
    return _Predicted(years, [0, *horizons], chances, known_poor, numbers("last_insp"), numbers("cond_age"))
