"""What every method is given, and what it says of each pipe."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Floats, Ints
from ..coding import Codes
from ..progress import Progress
from ..threads import chunks
from .baseline import Baseline
from .dataset import Lives


@dataclass(frozen=True)
class Cases:
    """Pipes as they stand at the end of `year`. `codes` are the baseline's, and `signals` the history's."""

    baseline: Baseline
    lives: Lives
    year: int
    codes: Codes
    signals: Floats
    breaks_here: Ints
    breaks_since_new: Ints

    @property
    def next_ages(self) -> Ints:
        """In the first year of the forecast. A pipe that was laid or lined later starts it at 0."""
        return self.lives.age_of(slice(None), self.year + 1)

    def take(self, part: slice) -> "Cases":
        history = self.signals[part], self.breaks_here[part], self.breaks_since_new[part]
        return Cases(self.baseline, self.lives.take(part), self.year, self.codes[part], *history)


@dataclass(frozen=True)
class Verdict:
    """Logarithms of factors on the baseline's rate: one that lasts, and one for recent breaks that fades.

    `drivers` are on the same scale. They have a column per coder, then length, lining, age, own and nearby breaks.
    """

    lasting: Floats
    fading: Floats
    drivers: Floats
    score: Floats | None = None


LENGTH, LINING, AGE, OWN_BREAKS, NEARBY_BREAKS = range(-5, 0)
Judge = Callable[[Cases], Verdict]


def judge_in_parts(judge: Judge, cases: Cases, progress: Progress) -> Verdict:
    """The same verdict, in little memory and with chances to cancel."""
    parts = []
    for part in chunks(len(cases.lives), 2**15):
        progress.check()
        parts.append(vars(judge(cases.take(part))).values())
    joined: list[Any] = [None if found[0] is None else np.concatenate(found) for found in zip(*parts, strict=True)]
    return Verdict(*joined)
