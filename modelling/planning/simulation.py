"""Renewing a network year by year under a budget. It works on sections: pipes that are renewed together."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Ints
from ..kernels import kernel
from ..progress import Progress
from .spending import best_within

_DIGITS, _LEAST_WORTH = 3, 0.1


@dataclass(frozen=True)
class Scenario:
    """Arrays are by year of the plan, except `renewed`: the sections renewed in each of those years."""

    budget: float
    spent: Floats
    km: Floats
    outcome: Floats
    renewed: list[Ints]

    def is_ever_worse_than(self, other: "Scenario") -> bool:
        return bool((self.outcome > other.outcome * (1 + 1e-9)).any())


@dataclass(frozen=True)
class Sections:
    """`if_left` is by year and section, `if_new` by age and section: parts of the outcome.

    `gain_if_left` and `gain_if_new` are what a renewal then saves over the next few years, weighted by consequence,
    per cost. `committed` is the year of the plan in which a section must be renewed, or -1. It is not chosen up to the
    year `barred_until`. Among equals, sections go by `turn`.
    """

    cost: Floats
    km: Floats
    age: Floats
    turn: Ints
    committed: Ints
    barred_until: Ints
    if_left: Floats
    if_new: Floats
    gain_if_left: Floats
    gain_if_new: Floats

    def simulate(
        self, budget: float, progress: Progress, oldest_first: bool = False, on_top_of: Scenario | None = None
    ) -> Scenario:
        """Committed works come first, or all the works of a cheaper plan. A budget of 0 is doing nothing at all."""
        years, count = self.if_left.shape
        spent, km, outcome = np.zeros((3, years))
        renewed: list[Ints] = []
        renewed_in, priority = np.full(count, -1, dtype=np.int8), np.empty(count, dtype=np.float32)
        promised = np.flatnonzero(self.committed >= 0)
        works = on_top_of.renewed if on_top_of else [promised[self.committed[promised] == y] for y in range(years)]
        barred_until = np.maximum(self.barred_until, self.committed)
        for year, due in enumerate(works):
            barred_until[due] = np.maximum(barred_until[due], year)
        barred = np.flatnonzero(barred_until >= 0)
        for year, due in enumerate(works):
            progress.check()
            chosen = due[:0]
            if budget > 0:
                if oldest_first:
                    _ages(self.age, renewed_in, year, priority)
                else:
                    _as_they_stand(self.gain_if_left, self.gain_if_new, renewed_in, year, priority)
                priority[barred[barred_until[barred] >= year]] = 0
                best = best_within(priority, self.cost, budget - self.cost[due].sum(), self.turn)
                # What is left of a budget fits only short pipes, and is not spent on those that are as good as new.
                chosen = np.r_[
                    due, best[priority[best] >= _LEAST_WORTH * np.median(priority[best])] if len(best) else best
                ]
            renewed_in[chosen] = year
            outcome[year] = _as_they_stand(self.if_left, self.if_new, renewed_in, year, priority)
            spent[year], km[year] = self.cost[chosen].sum(), self.km[chosen].sum()
            renewed.append(chosen)
        return Scenario(budget, spent, km, outcome, renewed)

    def never_worse(self, scenarios: list[Scenario], progress: Progress) -> list[Scenario]:
        """Sections are lumpy and may be weighted, so more money can buy a set that is worse in some year.

        Then the cheaper plan stands, and the further money is spent on top of it.
        """
        kept = scenarios[:2]
        for scenario in scenarios[2:]:
            cheaper = kept[-1]
            if scenario.is_ever_worse_than(cheaper):
                scenario = self.simulate(scenario.budget, progress, on_top_of=cheaper)
            kept.append(replace(cheaper, budget=scenario.budget) if scenario.is_ever_worse_than(cheaper) else scenario)
        return kept

    def least_budget(self, goal: float, progress: Progress) -> Scenario:
        """The plan with the least budget, to three digits, that meets the goal in its last year.

        If none does, the plan that renews all that is worth renewing.
        """
        nothing, everything = self.simulate(0, progress), float(self.cost.sum())
        if nothing.outcome[-1] <= goal:
            return nothing
        low, best = 0.0, self.simulate(_rounded(everything / 100), progress)
        while best.outcome[-1] > goal:
            if best.budget >= everything:
                return best
            low, best = best.budget, self.simulate(_rounded(best.budget * 4), progress)
        for step in range(40):
            progress.update(min(step / 10, 1))
            middle = _rounded((low + best.budget) / 2)
            if not low < middle < best.budget:
                break
            trial = self.simulate(middle, progress)
            low, best = (low, trial) if trial.outcome[-1] <= goal else (middle, best)
        return best


@kernel
def _as_they_stand(if_left: Floats, if_new: Floats, renewed_in: Ints, year: int, values: Floats) -> float:
    """Fill in each section's value in a year, by whether and when it was renewed, and return their sum."""
    total = 0.0
    for section, renewed in enumerate(renewed_in):
        values[section] = if_left[year, section] if renewed < 0 else if_new[year - renewed, section]
        total += values[section]
    return total


@kernel
def _ages(at_start: Floats, renewed_in: Ints, year: int, ages: Floats) -> None:
    for section, renewed in enumerate(renewed_in):
        ages[section] = at_start[section] + year if renewed < 0 else year - renewed


def _rounded(amount: float) -> float:
    return float(f"{amount:.{_DIGITS}g}")
