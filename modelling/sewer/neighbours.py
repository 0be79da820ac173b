"""What the grades of nearby pipes say about a pipe: local kriging of how they were graded against expectation.

How much two pipes' surprises go together is learnt: it falls with distance, and with each trait that differs.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import least_squares
from scipy.special import expit

from ..arrays import Floats, Ints
from ..coding import Codes
from ..kernels import kernel
from ..nearest import Nearest
from ..progress import Progress
from ..threads import chunks, in_threads
from .sample import Pipes, Sample, class_probabilities

NEAREST, MOST_ALIKE = 32, 12
_MOST_TRAITS, _PIPES_FOR_FITTING = 6, 1500
# The parameters of a likeness, in order; a factor for each compared trait follows them.
_VARIANCE, _REACH, _ANY_AGE, _AGE_SCALE, _FACTORS = range(5)


@dataclass(frozen=True)
class Likeness:
    """The covariance of two pipes' log-odds. `traits` are the positions of the traits that are compared."""

    traits: Ints
    parameters: Floats

    def __post_init__(self) -> None:
        if self.traits.ndim != 1 or self.parameters.shape != (_FACTORS + len(self.traits),):
            raise ValueError("the likeness is not sound")


@dataclass(frozen=True)
class Hearsay:
    """Per pipe: the `shift` in log-odds that its neighbours suggest, the variance they `explain`, and summaries."""

    shift: Floats
    explained: Floats
    summaries: Floats

    @property
    def features(self) -> Floats:
        return np.column_stack([self.shift, self.explained, self.summaries])


class Neighbourhood:
    """The inspected pipes that have a place, each with how its grades compared with the expected ones."""

    def __init__(self, evidence: Sample, codes: Codes, logits: Floats) -> None:
        chances = np.minimum.accumulate(expit(logits), axis=1)
        # The score of an ordinal model for each possible grade, and its variance.
        scores = 1 - np.c_[np.ones(len(chances)), chances] - np.c_[chances, np.zeros(len(chances))]
        surprise = scores[np.arange(len(scores)), evidence.condition]
        information = (class_probabilities(chances) * scores**2).sum(axis=1) + 1e-3
        ends = [0, -1]
        per_visit = np.column_stack(
            [
                *(surprise, information, evidence.condition, evidence.age),
                (evidence.worse - chances)[:, ends],
                (chances * (1 - chances))[:, ends],
            ]
        )
        first = evidence.bounds[:-1]
        placed = ~np.isnan(evidence.pipes.centres[first, 0])
        self.facts = np.add.reduceat(per_visit * evidence.weights[:, None], first)[placed]
        self.pipes, self.codes = evidence.pipes.take(first[placed]), codes[first[placed]]
        self.nearest = Nearest(self.pipes.centres, NEAREST)

    def __len__(self) -> int:
        return len(self.facts)

    def fit_likeness(self) -> Likeness | None:
        """Least squares on the products of neighbours' surprises. None if there are too few neighbours."""
        if len(self) <= NEAREST:
            return None
        some = np.arange(0, len(self), -(-len(self) // _PIPES_FOR_FITTING))
        one, other = some.repeat(NEAREST), self.nearest.to(self.pipes.centres[some]).ravel()
        distinct = self.pipes.pipe[one] != self.pipes.pipe[other]
        one, other = one[distinct], other[distinct]
        distances = np.linalg.norm(self.pipes.centres[one] - self.pipes.centres[other], axis=1)
        spacing = max(float(np.median(distances)), 1.0)
        scale = np.sqrt(self.facts[one, 1] * self.facts[other, 1])
        products = np.clip(self.facts[one, 0] * self.facts[other, 0] / scale, -9, 9)

        # Worth comparing are the traits whose being equal makes neighbours' surprises agree the most.
        equal = self.codes[one] == self.codes[other]
        share = equal.mean(axis=0)
        excess = (products - products.mean()) @ equal / np.sqrt(share * (1 - share) + 1e-9)
        ranked = [index for index in np.argsort(-excess) if excess[index] > 0 and 0.15 < share[index] < 0.99]
        traits = np.array(ranked[:_MOST_TRAITS], dtype=np.int64)
        places = _places(self.pipes, self.codes, traits)
        units = np.r_[1, spacing, 1, 3, np.ones(len(traits))]
        start = np.r_[1, 2, 0.5, 0.5, np.full(len(traits), 0.8)]
        firsts, seconds, stretch = places[one], places[other], np.outer(scale, units)

        def misfit(scaled: Floats) -> Floats:
            return np.r_[_covariances(firsts, seconds, scaled * units) * scale - products, 2 * (scaled - start)]

        def slopes(scaled: Floats) -> Floats:
            return np.vstack([_slopes(firsts, seconds, scaled * units) * stretch, 2 * np.eye(len(start))])

        lower = np.r_[0, 0.1, 0, 0.1, np.zeros(len(traits))]
        upper = np.r_[2.5, 8, 1, 10, np.ones(len(traits))]
        fitted = least_squares(misfit, start, slopes, (lower, upper), method="dogbox", ftol=1e-4, max_nfev=12)
        return Likeness(traits, fitted.x * units)

    def listener(self, likeness: Likeness) -> "Listener":
        return Listener(self, likeness, _places(self.pipes, self.codes, likeness.traits))


@dataclass(frozen=True)
class Listener:
    neighbourhood: Neighbourhood
    likeness: Likeness
    places: Floats

    def hear(self, pipes: Pipes, codes: Codes) -> Hearsay:
        """What the neighbours say. A pipe is never its own neighbour."""
        known = self.neighbourhood
        nearest = known.nearest.to(pipes.centres)
        if len(known):
            nearest[known.pipes.pipe.take(nearest, mode="clip") == pipes.pipe[:, None]] = len(known)
        places = _places(pipes, codes, self.likeness.traits)
        shift, explained, sums = _krige(places, nearest, self.places, known.facts, self.likeness.parameters)
        weight = sums[:, [-1]]
        summaries = np.c_[sums[:, 2:4] / (weight + 1e-12), sums[:, 4:6] / (sums[:, 6:8] + 1)]
        return Hearsay(shift, explained, summaries)

    def hear_all(self, pipes: Pipes, codes: Codes, progress: Progress) -> Hearsay:
        parts = in_threads(lambda rows: self.hear(pipes.take(rows), codes[rows]), chunks(len(pipes)), progress)
        return Hearsay(*(np.concatenate([getattr(part, name) for part in parts]) for name in Hearsay.__annotations__))


def _places(pipes: Pipes, codes: Codes, traits: Ints) -> Floats:
    """x, y, cohort and the compared traits, side by side for the kernels."""
    return np.column_stack([pipes.centres, pd.Series(pipes.cohort).fillna(0), codes[:, traits]]).copy(order="C")


@kernel
def _covariance(ones: Floats, one: int, others: Floats, other: int, parameters: Floats) -> float:
    distance = np.sqrt((ones[one, 0] - others[other, 0]) ** 2 + (ones[one, 1] - others[other, 1]) ** 2)
    like_age = 1 / (1 + abs(ones[one, 2] - others[other, 2]) / parameters[_AGE_SCALE])
    value = parameters[_VARIANCE] * np.exp(-distance / parameters[_REACH])
    value *= parameters[_ANY_AGE] + (1 - parameters[_ANY_AGE]) * like_age
    for trait in range(len(parameters) - _FACTORS):
        value *= 1 - (1 - parameters[_FACTORS + trait]) * (ones[one, 3 + trait] != others[other, 3 + trait])
    return value


@kernel
def _covariances(ones: Floats, others: Floats, parameters: Floats) -> Floats:
    values = np.empty(len(ones))
    for pair in range(len(ones)):
        values[pair] = _covariance(ones, pair, others, pair, parameters)
    return values


@kernel
def _slopes(ones: Floats, others: Floats, parameters: Floats) -> Floats:
    """Of each pair's covariance in each parameter. Differences would need a pass for each parameter."""
    variance, reach, any_age, age_scale = parameters[:_FACTORS]
    slopes = np.zeros((len(ones), len(parameters)))
    for pair in range(len(ones)):
        distance = np.sqrt((ones[pair, 0] - others[pair, 0]) ** 2 + (ones[pair, 1] - others[pair, 1]) ** 2)
        like_age = 1 / (1 + abs(ones[pair, 2] - others[pair, 2]) / age_scale)
        by_age, rest = any_age + (1 - any_age) * like_age, np.exp(-distance / reach)
        for factor in range(_FACTORS, len(parameters)):
            if ones[pair, factor - 1] != others[pair, factor - 1]:
                for earlier in range(_FACTORS, factor):
                    slopes[pair, earlier] *= parameters[factor]
                slopes[pair, factor] = variance * by_age * rest
                rest *= parameters[factor]
        slopes[pair, _VARIANCE] = by_age * rest
        slopes[pair, _REACH] = variance * by_age * rest * distance / reach**2
        slopes[pair, _ANY_AGE] = variance * rest * (1 - like_age)
        slopes[pair, _AGE_SCALE] = variance * rest * (1 - any_age) * like_age * (1 - like_age) / age_scale
    return slopes


@kernel
def _krige(
    places: Floats, nearest: Ints, known: Floats, facts: Floats, parameters: Floats
) -> tuple[Floats, Floats, Floats]:
    """Kriging on the most alike of the nearest pipes, and their facts summed by squared covariance."""
    count, width = len(places), facts.shape[1]
    shift, explained, sums = np.zeros(count), np.zeros(count), np.zeros((count, width + 1))
    chosen, worth = np.zeros(MOST_ALIKE + 1, dtype=np.int64), np.zeros(MOST_ALIKE + 1)
    root = np.zeros((MOST_ALIKE, MOST_ALIKE))
    towards, surprises = np.zeros(MOST_ALIKE), np.zeros(MOST_ALIKE)
    for pipe in range(count):
        used = 0
        for other in nearest[pipe]:
            if other == len(known):
                continue
            weight = _covariance(places, pipe, known, other, parameters) ** 2
            for fact in range(width):
                sums[pipe, fact] += weight * facts[other, fact]
            sums[pipe, width] += weight
            place = used
            while place > 0 and worth[place - 1] < weight * facts[other, 1]:
                chosen[place], worth[place] = chosen[place - 1], worth[place - 1]
                place -= 1
            chosen[place], worth[place] = other, weight * facts[other, 1]
            used = min(used + 1, MOST_ALIKE)
        # A Cholesky factor, with both right-hand sides solved as its rows appear.
        for row in range(used):
            other = chosen[row]
            spread = max(1 / facts[other, 1], 1.2 * parameters[_VARIANCE])
            toward = np.sqrt(worth[row] / facts[other, 1])
            surprise = facts[other, 0] / facts[other, 1]
            for column in range(row):
                entry = _covariance(known, other, known, chosen[column], parameters)
                for earlier in range(column):
                    entry -= root[row, earlier] * root[column, earlier]
                entry = root[row, column] = entry / root[column, column]
                spread -= entry * entry
                toward -= entry * towards[column]
                surprise -= entry * surprises[column]
            root[row, row] = np.sqrt(spread)
            towards[row], surprises[row] = toward / root[row, row], surprise / root[row, row]
            shift[pipe] += towards[row] * surprises[row]
            explained[pipe] += towards[row] ** 2
    return shift, explained, sums
