"""The default method: the baseline, corrected by a pipe's own and nearby breaks, then boosted."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats, Ints
from ..boosting import Boosting, boost
from ..coding import Codes, quantile_edges
from ..progress import Progress
from ..trees import Trees
from .baseline import BINS, LOG_AGE, Baseline, Expected
from .history import NEARBY, OWN, RECENCY, RECENT, history_at
from .method import AGE, LINING, NEARBY_BREAKS, OWN_BREAKS, Cases, Verdict
from .poisson import Term, fit_poisson
from .sample import Sample

MIN_BREAKS_TO_BOOST = 300
_BOOSTING = Boosting(rounds=60, depth=3, ridge=30, min_gain=4, rate=0.05)
# Each pipe-year is learnt from what was known up to this many years before, since forecasts reach years ahead.
_LONGEST_LEAD = 5
# The priors of the signals' coefficients: what a small town's model mostly goes by.
_PRIORS = [(0.9, 0.2), (0.5, 0.5), (0.8, 0.3), (0.8, 0.3), (0.8, 0.3), (0.0, 0.2)]
_LASTING = [index for index in range(len(_PRIORS)) if index != RECENT]


@dataclass(frozen=True)
class Boosted:
    """`weights` are the signals'. The trees see the baseline's codes, lining, year laid and the lasting signals."""

    weights: Floats
    edges: list[Floats]
    trees: Trees

    @classmethod
    def fit(
        cls, baseline: Baseline, expected: Expected, sample: Sample, with_trees: bool, seed: int, progress: Progress
    ) -> "Boosted":
        data, life = expected.data, sample.life
        lead = np.random.default_rng([seed, 1]).integers(
            1, np.clip(len(data.records.logged) // 2, 1, _LONGEST_LEAD) + 1, len(life)
        )
        signals = history_at(expected, baseline.shape, life, sample.year - lead).signals
        signals[:, RECENT] *= RECENCY ** (lead - 1)
        due = (
            sample.exposure
            * expected.rates_in(sample.year, life)
            * expected.level.past[sample.year - data.records.first]
        )
        terms = [Term(column, mean, spread, 0) for column, (mean, spread) in zip(signals.T, _PRIORS, strict=True)]
        weights, _, fitted = fit_poisson(sample.count, due, terms, progress=progress)

        numbers = _numbers(data.lives.is_lined[life], data.lives.laid[life], signals)
        edges = [quantile_edges(column, BINS) for column in numbers]
        codes = _features(baseline, expected.codes[life], numbers, edges)
        counts, fitted = sample.count.astype(np.float32)[:, None], fitted.astype(np.float32)[:, None]

        def loss(rows: Ints, so_far: Floats) -> tuple[Floats, Floats]:
            mean = fitted.take(rows, axis=0) * np.exp(so_far)
            return counts.take(rows, axis=0) - mean, mean

        if not with_trees:
            return cls(weights[1:], edges, Trees.joined(codes.shape[1], 1, []))
        return cls(weights[1:], edges, boost(codes, np.zeros((len(life), 1)), loss, _BOOSTING, seed, progress))

    def judge(self, cases: Cases) -> Verdict:
        baseline, lives, coders = cases.baseline, cases.lives, len(cases.baseline.coders)
        numbers = _numbers(lives.is_lined, lives.laid, cases.signals)
        boosted, moved = self.trees.evaluate(_features(baseline, cases.codes, numbers, self.edges))
        pushes = cases.signals * self.weights
        drivers = np.c_[baseline.pushes(lives, cases.codes), np.zeros((len(lives), 3))]
        ageing = baseline.powers[baseline.kinds(cases.codes)] * LOG_AGE[lives.age_of(slice(None), cases.year + 1)]
        drivers[:, :coders] += moved[:, :coders]
        drivers[:, LINING] += moved[:, coders]
        drivers[:, AGE] = ageing + moved[:, coders + 1]
        drivers[:, OWN_BREAKS] = pushes[:, OWN] + pushes[:, RECENT] + moved[:, coders + 2]
        drivers[:, NEARBY_BREAKS] = pushes[:, NEARBY].sum(axis=1) + moved[:, coders + 3 :].sum(axis=1)
        return Verdict(pushes[:, _LASTING].sum(axis=1) + boosted[:, 0], pushes[:, RECENT], drivers)


def _numbers(is_lined: Flags, laid: Ints, signals: Floats) -> list[Floats]:
    return [is_lined.astype(float), laid.astype(float), *signals[:, _LASTING].T]


def _features(baseline: Baseline, codes: Codes, numbers: list[Floats], edges: list[Floats]) -> Codes:
    """Categories go in the order of their effects, so that one cut parts the worse from the better."""
    columns = [
        np.argsort(np.argsort(effect, kind="stable"))[column] if coder.is_category else column
        for coder, effect, column in zip(baseline.coders, baseline.effects, codes.T, strict=True)
    ]
    columns += [np.searchsorted(cuts, column) for cuts, column in zip(edges, numbers, strict=True)]
    return np.column_stack([column.astype(np.uint8) for column in columns])
