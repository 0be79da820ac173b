"""Each pipe's expected breaks and chance of a break in the years ahead."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from ..break_course import chance_of_break, yearly_breaks
from ..columns import category_key
from ..errors import InputError, listed
from ..limits import MAX_YEARS_AHEAD
from ..network import Network, usual_new_material
from ..progress import SILENT, Progress
from .baseline import Baseline, Expected
from .dataset import Dataset
from .history import OWN, RECENT, SAME_CONTRACT, history_at
from .level import Level
from .materials import family
from .method import Cases, Judge, Verdict, judge_in_parts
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
    judge: Judge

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

    def each_year(self, years: int) -> Iterator[Floats]:
        """The expected breaks by pipe, from the year after the base year on, if nothing is renewed."""
        return self._course(self.cases, self.verdict, years)

    def expected_breaks(self, years: int, progress: Progress = SILENT) -> Floats:
        """The same by pipe and year."""
        return self._stacked(self.each_year(years), years, progress)

    def expected_breaks_if_new(self, years: int, material: str = "", progress: Progress = SILENT) -> Floats:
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
        return self._stacked(self._course(new, judge_in_parts(self.judge, new, progress), years), years, progress)

    @property
    def usual_new_material(self) -> str:
        """The known material that was laid most of late; empty if there is none."""
        baseline, lives = self.cases.baseline, self.cases.lives
        if baseline.material < 0:
            return ""
        coder = baseline.coders[baseline.material]
        known = self.cases.codes[:, baseline.material] != coder.unknown
        return usual_new_material(lives.values[coder.name][known], lives.laid[known].astype(float))

    def chance(self, breaks: Floats) -> Floats:
        """Of at least one break, given each pipe's expected number."""
        return chance_of_break(breaks, self.shapes)

    def _course(self, cases: Cases, verdict: Verdict, years: int) -> Iterator[Floats]:
        if not 1 <= years <= MAX_YEARS_AHEAD:
            raise InputError(f"A forecast reaches from 1 to {MAX_YEARS_AHEAD} years ahead, not {years}.")
        baseline, levels = cases.baseline, self.level.future[:years]
        base = self.scale * baseline.rates(cases.lives, cases.codes) * cases.lives.km * np.exp(verdict.lasting)
        return yearly_breaks(
            base, baseline.ageing, baseline.kinds(cases.codes), cases.next_ages, verdict.fading, levels
        )

    def _stacked(self, course: Iterator[Floats], years: int, progress: Progress) -> Floats:
        table = np.empty((years, len(self.rows)), dtype=np.float32)
        for year, breaks in enumerate(course):
            progress.check()
            table[year] = breaks
        return table.T


def forecast_with(baseline: Baseline, judge: Judge, scale: float, expected: Expected, progress: Progress) -> Forecast:
    data = expected.data
    current, year = data.current, data.records.last
    history = history_at(expected, baseline.shape, current, np.full(len(current), year), progress)
    counts = breaks_at_location(data)[current], data.counts()[current]
    cases = Cases(baseline, data.lives.take(current), year, expected.codes[current], history.signals, *counts)
    return Forecast(data, cases, judge_in_parts(judge, cases, progress), history.shapes, expected.level, scale, judge)
