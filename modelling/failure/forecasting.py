"""Each pipe's expected breaks and chance of a break in the years ahead."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from ..columns import category_key
from ..errors import InputError, listed
from ..limits import MAX_YEARS_AHEAD
from ..network import Network
from .baseline import Baseline, Expected
from .dataset import Dataset
from .history import OWN, RECENCY, RECENT, SAME_CONTRACT, history_at
from .level import Level
from .materials import family
from .method import Cases, Verdict
from .paper import breaks_at_location


@dataclass(frozen=True)
class Forecast:
    """Every array has an entry for each of `rows`, the network's rows that are in service."""

    data: Dataset
    cases: Cases
    verdict: Verdict
    shapes: Floats
    level: Level
    scale: float
    judge: Callable[[Cases], Verdict]

    @property
    def network(self) -> Network:
        return self.data.network

    @property
    def rows(self) -> Ints:
        return self.cases.lives.row

    @property
    def base_year(self) -> int:
        return self.cases.year

    @property
    def km(self) -> Floats:
        """With gaps filled. Nominal unless `data.has_lengths`."""
        return self.cases.lives.km

    @property
    def ages(self) -> Ints:
        """In the base year, since laying or lining."""
        return self.cases.lives.age_of(slice(None), self.base_year)

    @property
    def materials(self) -> list[str]:
        """The materials that the model knows, as category keys."""
        baseline = self.cases.baseline
        return [level for level in baseline.coders[baseline.material].levels if level] if baseline.material >= 0 else []

    def expected_breaks(self, years: int) -> Floats:
        """By pipe and year, from the year after the base year on, if nothing is renewed."""
        return self._by_year(self.cases, self.verdict, self.ages + 1, self.level.future[: _checked(years)])

    def expected_breaks_if_new(self, years: int, material: str = "") -> Floats:
        """By pipe and age 0, 1, 2…, for a new pipe in each pipe's place; by default of the material laid most of late.

        It keeps the place's length, diameter, predictors and nearby breaks. Age k has the level of future year k + 1.
        """
        cases, baseline = self.cases, self.cases.baseline
        values = cases.lives.values.copy()
        if baseline.material >= 0:
            name, material = baseline.coders[baseline.material].name, material or self.usual_new_material
            if material and category_key(family(material)) not in self.materials:
                known = listed((level.upper() for level in self.materials), 20)
                raise InputError(f"The model knows no pipes of the material '{material}'. Choose one of {known}.")
            values[name] = pd.Categorical.from_codes(np.zeros(len(values), dtype=int), [family(material)])
        zeros, signals = np.zeros(len(values), dtype=int), cases.signals.copy()
        signals[:, [OWN, RECENT, SAME_CONTRACT]] = 0
        lives = replace(
            cases.lives, laid=zeros + cases.year + 1, born=zeros + cases.year + 1, is_lined=zeros > 0, values=values
        )
        new = Cases(baseline, lives, cases.year, baseline.encode(values), signals, zeros, zeros)
        return self._by_year(new, self.judge(new), zeros, self.level.future[: _checked(years)])

    @property
    def usual_new_material(self) -> str:
        """The known material with most length in the youngest tenth of the pipes; empty if there is none."""
        baseline, lives = self.cases.baseline, self.cases.lives
        if baseline.material < 0:
            return ""
        coder = baseline.coders[baseline.material]
        known = self.cases.codes[:, baseline.material] != coder.unknown
        if not known.any():
            return ""
        young = known & (lives.laid >= np.quantile(lives.laid[known], 0.9))
        return str(pd.Series(lives.km[young]).groupby(lives.values[coder.name].to_numpy()[young]).sum().idxmax())

    def chance(self, breaks: Floats) -> Floats:
        """Of at least one break, given each pipe's expected number. The frailty makes breaks come in clusters."""
        return -np.expm1(-self.shapes * np.log1p(breaks / self.shapes))

    def _by_year(self, cases: Cases, verdict: Verdict, ages: Ints, levels: Floats) -> Floats:
        baseline, years = cases.baseline, len(levels)
        curves = np.lib.stride_tricks.sliding_window_view(baseline.ageing.astype(np.float32), years, axis=1)
        breaks = curves[baseline.kinds(cases.codes), ages]
        breaks *= (self.scale * baseline.rates(cases.lives, cases.codes) * cases.lives.km * np.exp(verdict.lasting))[
            :, None
        ].astype(np.float32)
        breaks *= levels.astype(np.float32)
        lately = np.flatnonzero(verdict.fading)
        breaks[lately] *= np.exp(np.outer(verdict.fading[lately], RECENCY ** np.arange(years)))
        return breaks


def _checked(years: int) -> int:
    if not 1 <= years <= MAX_YEARS_AHEAD:
        raise InputError(f"A forecast reaches from 1 to {MAX_YEARS_AHEAD} years ahead, not {years}.")
    return years


def forecast_with(baseline: Baseline, judge: Callable[[Cases], Verdict], scale: float, expected: Expected) -> Forecast:
    data = expected.data
    current, year = data.current, data.records.last
    history = history_at(expected, baseline.shape, current, np.full(len(current), year))
    counts = breaks_at_location(data)[current], data.counts()[current]
    cases = Cases(baseline, data.lives.take(current), year, expected.codes[current], history.signals, *counts)
    return Forecast(data, cases, judge(cases), history.shapes, expected.level, scale, judge)
