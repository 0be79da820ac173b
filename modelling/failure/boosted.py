"""The default method: the baseline, corrected by a pipe's own and nearby breaks, then boosted."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats, Ints
from ..boosting import Boosting, boost
from ..break_course import RECENCY
from ..coding import Codes, quantile_edges
from ..ordering import uniform
from ..progress import Progress
from ..trees import Trees
from .baseline import BINS, LOG_AGE, Baseline, Expected
from .dataset import Dataset
from .history import NEARBY, OWN, RECENT, history_at
from .method import AGE, LINING, NEARBY_BREAKS, OWN_BREAKS, Cases, Verdict
from .poisson import Term, fit_poisson
from .sample import Sample

MIN_BREAKS_TO_BOOST = 300
# Every tree sees all rows and features, so the trees add no randomness of their own.
_BOOSTING = Boosting(rounds=30, depth=3, ridge=30, min_gain=4, rate=0.1, row_share=1, feature_share=1)
# Each pipe-year is learnt from what was known up to this many years before, since forecasts reach years ahead.
_LONGEST_LEAD, _MOST_REPEATED = 5, 20_000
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
        data = expected.data
        sample, lead = _with_leads(sample, data, seed)
        life = sample.life
        signals = history_at(expected, baseline.shape, life, sample.year - lead, progress).signals
        signals[:, RECENT] *= RECENCY ** (lead - 1)
        due = (
            sample.exposure
            * expected.rates_in(sample.year, life)
            * expected.level.past[sample.year - data.records.first]
        )
        terms = [Term(column, mean, spread, 0) for column, (mean, spread) in zip(signals.T, _PRIORS, strict=True)]
        weights, _, fitted = fit_poisson(sample.count, due, terms, progress=progress)

        numbers = _numbers(data.lives.is_lined[life], data.lives.laid[life], signals)
        # Rounded, so that no edge runs through values that differ only in their last digits.
        edges = [quantile_edges(column.round(2), BINS) for column in numbers]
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
        drivers = np.column_stack([*baseline.pushes(lives, cases.codes), *np.zeros((3, len(lives)))])
        ageing = baseline.powers[baseline.kinds(cases.codes)] * LOG_AGE[cases.next_ages]
        drivers[:, :coders] += moved[:, :coders]
        drivers[:, LINING] += moved[:, coders]
        drivers[:, AGE] = ageing + moved[:, coders + 1]
        drivers[:, OWN_BREAKS] = pushes[:, OWN] + pushes[:, RECENT] + moved[:, coders + 2]
        drivers[:, NEARBY_BREAKS] = pushes[:, NEARBY].sum(axis=1) + moved[:, coders + 3 :].sum(axis=1)
        return Verdict(pushes[:, _LASTING].sum(axis=1) + boosted[:, 0], pushes[:, RECENT], drivers)


def _with_leads(sample: Sample, data: Dataset, seed: int) -> tuple[Sample, Ints]:
    """Rows, and how many years before each its history is taken.

    The years of pipes that broke tell most, so unless they are very many each is learnt from every lead in equal parts.
    """
    leads = int(np.clip(len(data.records.logged) // 2, 1, _LONGEST_LEAD))
    broke = data.counts()[sample.life] > 0
    copies = np.where(broke & (broke.sum() <= _MOST_REPEATED), leads, 1)
    rows = np.arange(len(copies)).repeat(copies)
    life, year, turn = sample.life[rows], sample.year[rows], np.arange(len(rows)) - np.searchsorted(rows, rows)
    lead = ((uniform(data.lives.lot[life], seed, 2) * leads).astype(int) + year + turn) % leads + 1
    return Sample(life, year, (sample.count / copies)[rows], (sample.exposure / copies)[rows]), lead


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
