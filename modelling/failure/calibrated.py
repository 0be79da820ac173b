"""A classifier's score, turned into a break rate by how its ranks fared in later years that it had not seen."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ..arrays import Floats, Ints
from ..errors import InputError
from ..progress import Progress
from .baseline import Baseline
from .classifiers import Classifier
from .dataset import Dataset
from .method import AGE, LENGTH, LINING, OWN_BREAKS, Cases, Verdict
from .paper import OWN_COLUMNS, breaks_at_location, describe, paper_table, tabled_lives
from .poisson import Term, fit_poisson
from .records import held_out_from

_RANKS = np.linspace(-3.5, 3.5, 57)
_KNOTS = [(-3.5, 0.0), (0.0, 1.0), (1.0, 2.0), (2.0, 3.5)]
_DRIVERS = dict(zip(OWN_COLUMNS, (LENGTH, LINING, AGE, OWN_BREAKS, OWN_BREAKS), strict=True))
_LOG_RATE_PER_SCORE = 4.0


@dataclass(frozen=True)
class Calibrated:
    """`log_rates` is the rising curve at `scores`, and `length` the power of length that goes with it."""

    classifier: Classifier
    scores: Floats
    log_rates: Floats
    length: float

    @classmethod
    def fit(cls, baseline: Baseline, data: Dataset, method: str, seed: int, progress: Progress) -> "Calibrated":
        cut = held_out_from(data.records)
        if cut is None or not (data.year <= cut).any() or not len(data.until(cut).current):
            raise InputError(
                f"METHOD={method} needs at least two years with breaks: its score is calibrated on the later ones. "
                "Use boosted."
            )
        _, pipes, scores = _trained(baseline, data.until(cut), method, seed, progress)
        # Ranks carry over from that classifier to the final one; their raw scores do not.
        ranks: Floats = np.interp(scores, *_normal_ranks(scores))
        later = data.records.logged[data.records.logged > cut]
        exposure = np.sum([data.exposure(year)[pipes] for year in later], axis=0)
        terms = [Term(ranks.clip(*knots), 0.7, 0.7, 0.01) for knots in _KNOTS]
        terms.append(Term(np.log(data.lives.km[pipes]), 0, 0.5))
        weights = fit_poisson(data.counts(cut + 1)[pipes].astype(float), exposure, terms, progress=progress)[0]
        classifier, _, scores = _trained(baseline, data, method, seed, progress)
        steps, ranks = _normal_ranks(scores)
        return cls(
            classifier, steps, weights[0] + weights[1:-1] @ [ranks.clip(*knots) for knots in _KNOTS], weights[-1]
        )

    def judge(self, cases: Cases) -> Verdict:
        baseline, lives = cases.baseline, cases.lives
        names = [coder.name for coder in baseline.coders]
        features = describe(lives, names, _material(baseline), cases.year, cases.breaks_here, cases.breaks_since_new)
        score, moved = self.classifier.score(features)
        drivers = np.zeros((len(lives), len(names) + 5))
        for coder, column in zip(self.classifier.coders, moved.T, strict=True):
            drivers[:, names.index(coder.name) if coder.name in names else _DRIVERS[coder.name]] += (
                column * _LOG_RATE_PER_SCORE
            )
        log_rate = np.interp(score, self.scores, self.log_rates) + self.length * np.log(lives.km)
        # Of the baseline, only the pace of ageing is left.
        ageing = baseline.ageing[baseline.kinds(cases.codes), cases.next_ages]
        return Verdict(
            log_rate - np.log(baseline.rates(lives, cases.codes) * ageing), np.zeros(len(lives)), drivers, score
        )


def _material(baseline: Baseline) -> str:
    return baseline.coders[baseline.material].name if baseline.material >= 0 else ""


def _trained(
    baseline: Baseline, data: Dataset, method: str, seed: int, progress: Progress
) -> tuple[Classifier, Ints, Floats]:
    """A classifier, the lives in service that it learnt from, and its scores for them."""
    names, current = [coder.name for coder in baseline.coders], data.current[tabled_lives(data, seed)[data.current]]
    classifier = Classifier.fit(paper_table(data, names, seed), method, seed, progress)
    counts = breaks_at_location(data)[current], data.counts()[current]
    features = describe(data.lives.take(current), names, _material(baseline), data.records.last, *counts)
    return classifier, current, classifier.score(features)[0]


def _normal_ranks(scores: Floats) -> tuple[Floats, Floats]:
    """Some of the scores, rising, with their ranks on a normal scale."""
    distinct, counts = np.unique(scores, return_counts=True)
    ranks = ndtri((counts.cumsum() - counts / 2) / len(scores))
    kept = np.unique(np.searchsorted(ranks, _RANKS).clip(max=len(ranks) - 1))
    return distinct[kept], ranks[kept]
