"""Le Gat's GompitZ: Gompertz survival curves per cohort, with covariates and a frailty for each pipe."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Flags, Floats, Ints
from ..coding import level_positions
from ..columns import category_key
from ..columns.column import as_text
from ..network import Trait, trait_name
from ..progress import Progress
from ..threads import in_threads
from .gompitz_fit import Fit, Histories, Parameters, first_guess, fit_cohort
from .gompitz_likelihood import chances_of_worse, frailty_modes
from .method import Curves, Settings
from .sample import Pipes, Sample

MIN_COHORT_PIPES = 30
_MOST_LEVELS, _MOST_COHORTS, _MOST_POOLED_PIPES, _MOST_TERMS = 8, 500, 20_000, 40


@dataclass(frozen=True)
class Term:
    """A covariate: a number held within the range seen in training, or a flag for the category `level`."""

    trait: str
    label: str
    level: str
    usual: float
    low: float
    high: float

    def of(self, values: pd.DataFrame) -> Floats:
        column = values[self.trait]
        if self.level:
            return np.where(column.isna(), self.usual, level_positions(column, [self.level]) == 0)
        return np.nan_to_num(column.to_numpy(), nan=self.usual).clip(self.low, self.high)


@dataclass(frozen=True)
class Cohort:
    """`key` has a category key for each cohort field. The pooled cohort has none."""

    key: list[str]
    name: str
    pipes: int
    fit: Fit


@dataclass(frozen=True)
class GompitzCurves:
    """Per pipe. `alphas` include the initial term; `pushes` and `paces` are the traits' parts of it and of the rate."""

    alphas: Floats
    rate: Floats
    sigma: Floats
    pushes: Floats
    paces: Floats
    usual_age: float

    def worse(self, rows: Ints, ages: Ints) -> Floats:
        return chances_of_worse(self.alphas[rows], self.rate[rows], self.sigma[rows], ages).clip(max=1)

    def drivers(self, ages: Ints) -> Floats:
        pace = np.exp(self.rate)
        traits = self.pushes + (ages * pace)[:, None] * -np.expm1(-self.paces.clip(-3, 3))
        return np.c_[(ages - self.usual_age) * pace, traits, np.zeros(len(ages))]


@dataclass(frozen=True)
class Gompitz:
    """The first cohort is the pooled one, which serves pipes whose own cohort is too small or unseen."""

    cohort_fields: list[str]
    terms: list[Term]
    cohorts: list[Cohort]
    usual_age: float

    def __post_init__(self) -> None:
        shapes = {(p.alphas.shape, p.initial.shape, p.rate.shape) for p in (c.fit.parameters for c in self.cohorts)}
        if len(shapes) != 1 or shapes.pop()[1:] != ((len(self.terms),),) * 2:
            raise ValueError("the cohorts are not sound")

    @classmethod
    def fit(cls, sample: Sample, traits: list[Trait], settings: Settings, progress: Progress) -> "Gompitz":
        fields = settings.cohorts or list(filter(None, [trait_name(traits, "material")]))
        named = [settings.initial_covariates, settings.rate_covariates]
        prune = settings.choose_covariates and not any(named)
        allowed = [[trait.name for trait in traits] if prune else [*fields, *names] for names in named]
        values = sample.pipes.values.iloc[sample.bounds[:-1]]
        terms = [term for name in dict.fromkeys(allowed[0] + allowed[1]) for term in _terms(values[name])]
        if prune and len(terms) > _MOST_TERMS:
            terms = _most_telling(terms, sample, fields)
        places = np.array([[term.trait in names for term in terms] for names in allowed], dtype=bool)
        covariates, labels = _design(terms, values), [term.label for term in terms]
        visits = np.diff(sample.bounds)

        def histories(members: Flags) -> Histories:
            rows = members.repeat(visits)
            return Histories(
                covariates[members], np.r_[0, visits[members].cumsum()], sample.age[rows], sample.condition[rows]
            )

        some = np.arange(len(values)) % (-(-len(values) // _MOST_POOLED_PIPES) if fields else 1) == 0
        pool = histories(some)
        pooled = fit_cohort(pool, first_guess(pool, sample.classes), places, labels, prune, progress.part(0, 0.3))
        group, spellings = _groups(values, fields)
        sizes = np.bincount(group)
        largest = np.argsort(-sizes, kind="stable")[:_MOST_COHORTS]
        fitted = [index for index in largest if sizes[index] >= MIN_COHORT_PIPES and fields and all(spellings[index])]

        def cohort(index: int) -> Cohort:
            fit = fit_cohort(histories(group == index), pooled.parameters, places, labels, prune, progress.muted())
            return Cohort(
                list(map(category_key, spellings[index])), ", ".join(spellings[index]), int(sizes[index]), fit
            )

        cohorts = [
            Cohort([], "All pipes, pooled", int(some.sum()), pooled),
            *in_threads(cohort, fitted, progress.part(0.3, 1)),
        ]
        return cls(fields, terms, cohorts, float(sample.age.mean()))

    def informed_by(self, evidence: Sample, progress: Progress) -> Callable[[Pipes], Curves]:
        inspected = evidence.pipes.life

        def curves(pipes: Pipes) -> Curves:
            marginal = self._curves(pipes.values)
            first, last = np.searchsorted(inspected, pipes.life), np.searchsorted(inspected, pipes.life, side="right")
            known = np.flatnonzero(last > first)
            bounds = np.r_[0, np.cumsum((last - first)[known])]
            visits = np.arange(bounds[-1]) + np.repeat(first[known] - bounds[:-1], np.diff(bounds))
            history = bounds, evidence.age[visits], evidence.condition[visits]
            marginal.rate[known] += frailty_modes(
                marginal.alphas[known], marginal.rate[known], marginal.sigma[known], *history
            )
            marginal.sigma[known] = 0
            return marginal

        return curves

    def _curves(self, values: pd.DataFrame) -> GompitzCurves:
        group, spellings = _groups(values, self.cohort_fields)
        position = {tuple(cohort.key): index for index, cohort in enumerate(self.cohorts)}
        own = np.array([position.get(tuple(map(category_key, spelling)), 0) for spelling in spellings], dtype=int)[
            group
        ]
        fits: list[Parameters] = [cohort.fit.parameters for cohort in self.cohorts]
        alphas, initial, base_rate, rate, sigma = (
            np.array([getattr(f, name) for f in fits])[own] for name in Parameters.__annotations__
        )
        covariates = _design(self.terms, values)
        # What a cohort does to a pipe is told by the pooled fit, in which the cohort fields are covariates.
        defining = np.array([term.trait in self.cohort_fields for term in self.terms], dtype=bool)
        unusual = covariates - np.array([term.usual for term in self.terms])
        owner = np.array([values.columns == term.trait for term in self.terms]).reshape(
            len(self.terms), values.shape[1]
        )
        return GompitzCurves(
            alphas + (covariates * initial).sum(axis=1, keepdims=True),
            base_rate + (covariates * rate).sum(axis=1),
            sigma,
            (unusual * np.where(defining, fits[0].initial, initial)) @ owner,
            (unusual * np.where(defining, fits[0].rate, rate)) @ owner,
            self.usual_age,
        )


def _terms(column: pd.Series) -> list[Term]:
    name = str(column.name)
    if isinstance(column.dtype, pd.CategoricalDtype):
        counts = column.value_counts().sort_index().sort_values(ascending=False, kind="stable")
        others = counts[counts >= MIN_COHORT_PIPES // 2].iloc[1:_MOST_LEVELS]
        return [
            Term(name, f"{name} {level} (vs {counts.index[0]})", category_key(level), count / counts.sum(), 0.0, 1.0)
            for level, count in others.items()
        ]
    if column.nunique() < 2:
        return []
    low, high = column.quantile(0.002, interpolation="lower"), column.quantile(0.998, interpolation="higher")
    return [Term(name, name, "", float(column.median()), float(low), float(high))]


def _most_telling(terms: list[Term], sample: Sample, fields: list[str]) -> list[Term]:
    """Those of the cohort fields, then those that go most with the grades that age leaves unexplained."""
    surprise = sample.condition - np.polyval(np.polyfit(sample.age, sample.condition, 1), sample.age)

    def worth(term: Term) -> float:
        values = term.of(sample.pipes.values)
        return np.inf if term.trait in fields else float(abs(values @ surprise) / max(values.std(), 1e-12))

    return [
        terms[index] for index in np.sort(np.argsort([-worth(term) for term in terms], kind="stable")[:_MOST_TERMS])
    ]


def _design(terms: list[Term], values: pd.DataFrame) -> Floats:
    return np.array([term.of(values) for term in terms], dtype=float).reshape(len(terms), len(values)).T


def _groups(values: pd.DataFrame, fields: list[str]) -> tuple[Ints, list[list[str]]]:
    """Each row's combination of the fields, and how each combination is spelt."""
    if not fields:
        return np.zeros(len(values), dtype=int), [[]]
    group = values.groupby(fields, observed=True, dropna=False).ngroup().to_numpy()
    _, first, group = np.unique(group, return_index=True, return_inverse=True)
    rows = values[fields].iloc[first].itertuples(index=False)
    return group, [["" if pd.isna(value) else as_text(value) for value in row] for row in rows]
