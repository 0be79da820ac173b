"""What every method is given, and what it says of each pipe."""

from dataclasses import dataclass

from ..arrays import Floats, Ints
from ..coding import Codes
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
