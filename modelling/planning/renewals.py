"""A renewal plan: scenarios under several budgets, and the budget that meets a goal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..arrays import Flags, Floats, Ints
from ..columns import Table, read_categories, read_dates
from ..errors import InputError
from ..fields.planning import MAX_BUDGETS
from ..notes import Count, Notes
from ..ordering import Axes, along, ranks_by
from ..output_table import whole_numbers
from ..progress import SILENT, Progress
from ..reasons import spelt
from ..threads import in_threads
from .inputs import filled, per_pipe
from .prospects import LOOK_AHEAD, Prospects
from .simulation import Scenario, Sections


@dataclass(frozen=True)
class RenewalPlan:
    """`scenarios` run from doing nothing upwards. `mapped` is the one in `table`, and `for_goal` the goal's."""

    prospects: Prospects
    table: pd.DataFrame
    scenarios: list[Scenario]
    oldest_first: list[Scenario]
    mapped: Scenario
    goal: float | None
    for_goal: Scenario | None
    counts: list[Count]
    cautions: list[str]

    @property
    def years(self) -> Ints:
        return self.prospects.start_year + np.arange(self.prospects.years)

    @property
    def budget_needed(self) -> float:
        if self.for_goal is None or self.goal is None or self.for_goal.outcome[-1] > self.goal:
            return np.nan
        return self.for_goal.budget

    @property
    def scenario_table(self) -> pd.DataFrame:
        frames = [
            pd.DataFrame(
                {"budget": s.budget, "year": self.years, "spent": s.spent, "km_renewed": s.km, "outcome": s.outcome}
            )
            for s in self.scenarios
        ]
        return pd.concat(frames, ignore_index=True)


def plan_renewals(
    prospects: Prospects,
    pipes: pd.DataFrame,
    cost: ArrayLike,
    budgets: Sequence[float] = (),
    goal: float | None = None,
    consequence: ArrayLike | None = None,
    group_by: str = "",
    committed: str = "",
    progress: Progress = SILENT,
) -> RenewalPlan:
    """`cost` and `consequence` have a number for each row of `pipes`. The table is the plan for the first budget."""
    check_aims(budgets, goal, prospects.is_sewers)
    table, rows = Table.of(pipes, "PIPES"), prospects.rows
    if not len(rows):
        raise InputError(f"No pipe of '{table.name}' is in service in {prospects.start_year}.")
    notes, live = Notes(prospects.network.labels), np.bincount(rows, minlength=len(pipes)) > 0
    notes.add(~live, "no plan, as it has no forecast")
    notes.add(live & _retiring(prospects), "to be retired, so not renewed for its own sake")
    costs = _costs(per_pipe(cost, len(pipes), "COST"), prospects, live, notes)
    weights = filled(
        per_pipe(1 if consequence is None else consequence, len(pipes), "CONSEQUENCE"), live, notes, "consequence"
    )
    promised = _commitments(table, committed, prospects.start_year, live, notes)[rows]
    section, promised = _sections_of(table, group_by, rows, promised)
    sections = _summed(prospects, section, costs, weights[rows], promised, progress)

    for_goal = (
        None if goal is None else sections.least_budget(goal, progress.part(0.1, 0.5, "Searching for the budget"))
    )
    if not budgets and for_goal and goal is not None:
        if for_goal.outcome[-1] > goal:
            raise InputError(f"No budget meets GOAL {goal:g}: renewing all there is gives {for_goal.outcome[-1]:.3g}.")
        budgets = [for_goal.budget]
    amounts = sorted({0.0, *map(float, budgets)})
    jobs = [(amount, by_age) for by_age in (False, True) for amount in amounts]
    simulating = progress.part(0.5 if for_goal else 0.1, 1, "Simulating the budgets")
    results = in_threads(lambda job: sections.simulate(job[0], progress.muted(), job[1]), jobs, simulating)
    scenarios = sections.never_worse(results[: len(amounts)], progress.muted())
    mapped = scenarios[amounts.index(budgets[0])]

    first, again = np.full((2, len(sections.cost)), np.nan)
    for year, chosen in enumerate(mapped.renewed, prospects.start_year):
        again[chosen] = np.where(np.isnan(first[chosen]), np.nan, np.fmin(again[chosen], year))
        first[chosen] = np.fmin(first[chosen], year)
    year_of, cost_of, again_of, too_dear = np.full((4, len(pipes)), np.nan)
    year_of[rows], again_of[rows] = first[section], again[section]
    cost_of[rows] = np.where(np.isnan(first[section]), np.nan, costs)
    too_dear[rows] = ((sections.cost > mapped.budget) & np.isnan(first) & (mapped.budget > 0))[section]
    notes.add(again_of > 0, "renewed again", spelt(again_of[again_of > 0], "in {}"))
    notes.add(too_dear == 1, "never renewed, as it or its section costs more than a year's budget")
    planned = pd.DataFrame(
        {
            "renew_year": whole_numbers(year_of),
            "renew_cost": cost_of,
            "renew_note": pd.Series(notes.texts(), dtype=object),
        }
    )
    cautions = [*prospects.cautions, *_overruns(scenarios, prospects.start_year)]
    if (too_dear == 1).sum() > len(rows) / 2:
        cautions.append("Most pipes or sections cost more than a year's budget. Check the units of COST and BUDGETS.")
    if _ignores_length(costs, prospects.km):
        cautions.append(
            "COST does not grow with a pipe's length, but is taken as the cost of the whole pipe. If it is a price per "
            "metre, multiply it by $length."
        )
    oldest_first = results[len(amounts) :]
    return RenewalPlan(
        prospects,
        planned.set_axis(pipes.index),
        scenarios,
        oldest_first,
        mapped,
        goal,
        for_goal,
        notes.counts,
        cautions,
    )


def check_aims(budgets: Sequence[float], goal: float | None, is_sewers: bool) -> None:
    if not budgets and goal is None:
        raise InputError("Give BUDGETS, such as 500000;1000000, or a GOAL.")
    if len(budgets) > MAX_BUDGETS or not all(0 <= budget < np.inf for budget in budgets):
        raise InputError(f"BUDGETS must be at most {MAX_BUDGETS} amounts of 0 or more.")
    if goal is not None and is_sewers and goal >= 1:
        raise InputError(f"For sewers, GOAL is a share from 0 to 1. For {goal:g}% poor, give {goal / 100:g}.")


def _retiring(prospects: Prospects) -> Flags:
    return prospects.network.retired.year < prospects.start_year + prospects.years + LOOK_AHEAD


def _costs(costs: Floats, prospects: Prospects, live: Flags, notes: Notes) -> Floats:
    """For the pipes in service. One without a cost is not free: it takes the usual cost of its length."""
    unknown = ~(costs > 0)
    if unknown[live].all():
        raise InputError("COST is 0 or empty for every pipe. Give the cost of renewing each, such as $length * 800.")
    notes.add(live & unknown, "cost is 0 or empty, so the median cost per metre was used")
    costs, unknown, km = costs[prospects.rows], unknown[prospects.rows], np.nan_to_num(prospects.km, nan=1)
    return np.where(unknown, km * np.median((costs / km)[~unknown]), costs)


def _ignores_length(costs: Floats, km: Floats) -> bool:
    longer = km > np.median(km)
    if not longer.any() or km[longer].mean() < 1.3 * km[~longer].mean():
        return False
    cost_rise, length_rise = (np.log(v[longer]).mean() - np.log(v[~longer]).mean() for v in (costs, km))
    return bool(cost_rise < 0.2 * length_rise)


def _commitments(table: Table, name: str, start_year: int, live: Flags, notes: Notes) -> Floats:
    """Each pipe's committed year, counted from the start of the plan."""
    if not name:
        return np.full(len(table), np.nan)
    years = read_dates(table.column(name)).year
    notes.add(live & (years < start_year), "commitment ignored, as its year has passed")
    coming = live & (years >= start_year)
    notes.add(coming, "committed", spelt(years[coming], "for {}"))
    return np.where(coming, years - start_year, np.nan)


def _sections_of(table: Table, group_by: str, rows: Ints, promised: Floats) -> tuple[Ints, Floats]:
    """Each pipe's section and committed year. A commitment takes the rest of its section along."""
    if not group_by:
        return np.arange(len(rows)), promised
    group = read_categories(table.column(group_by)).codes[rows].astype(np.int64)
    group = np.where(group < 0, -1 - np.arange(len(rows)), group)
    promised = np.where(np.isnan(promised), pd.Series(promised).groupby(group).transform("min"), promised)
    return np.unique(group * 1000 + np.nan_to_num(promised + 1), return_inverse=True)[1], promised


def _summed(
    prospects: Prospects, section: Ints, costs: Floats, weights: Floats, promised: Floats, progress: Progress
) -> Sections:
    network, rows, years, count = prospects.network, prospects.rows, prospects.years, section.max() + 1
    cost, alone = np.bincount(section, costs).astype(float), np.array_equal(section, np.arange(len(rows)))

    def total(values: Floats, factors: Floats | int = 1) -> Floats:
        """By year and section."""
        sums = np.empty((len(values), count), dtype=np.float32)
        for year, of_pipes in enumerate(values):
            progress.check()
            if alone:
                np.multiply(of_pipes, factors, out=sums[year])
            else:
                sums[year] = np.bincount(section, of_pipes * factors)
        return sums

    def least(values: Floats | Ints) -> Ints:
        return pd.Series(values).groupby(section).min().to_numpy(dtype=int)

    def gain(values: Floats) -> Floats:
        harm = total(values, weights / cost[section])
        for year in range(years):
            progress.check()
            harm[year] = harm[year : year + LOOK_AHEAD].sum(axis=0)
        return harm[:years]

    if_left, if_new = (v[:years] if alone else total(v[:years]) for v in (prospects.if_left, prospects.if_new))
    gain_if_left, gain_if_new = gain(prospects.if_left), gain(prospects.if_new)
    when_new = gain_if_new[0].copy()
    for gains, values in ((gain_if_left, if_left), (gain_if_new, if_new)):
        for year in range(years):
            progress.check()
            # A new main's first years are its worst, so renewing a sound one could make that year's outcome worse.
            gains[year] = (gains[year] - when_new) * (values[year] >= if_new[0])
    place = along(Axes.of(network.centres).place(network.centres[rows]))
    turn = ranks_by(
        place, -prospects.km, -prospects.ages, -prospects.if_left[0], -prospects.if_left[-1], costs, weights
    )
    # A section is not chosen before any of it is laid, nor if all of it is to be retired.
    laid = np.nan_to_num(network.installed.year[rows] - prospects.start_year, nan=-1).clip(-1, years)
    return Sections(
        cost=cost,
        km=np.bincount(section, prospects.km).astype(float),
        age=np.bincount(section, prospects.ages) / np.bincount(section),
        turn=least(turn),
        committed=least(np.nan_to_num(promised, nan=-1)),
        barred_until=least(np.where(_retiring(prospects)[rows], years, laid)),
        if_left=np.ascontiguousarray(if_left),
        if_new=np.ascontiguousarray(if_new),
        gain_if_left=gain_if_left,
        gain_if_new=gain_if_new,
    )


def _overruns(scenarios: list[Scenario], start_year: int) -> list[str]:
    return [
        f"Committed works alone cost more than the budget of {scenario.budget:,.0f} in "
        f"{', '.join(map(str, start_year + over))}. They are kept, and nothing else is renewed then."
        for scenario in scenarios
        if len(over := np.flatnonzero(scenario.spent > scenario.budget * (1 + 1e-9)))
    ]
