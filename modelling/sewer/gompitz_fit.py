"""Fitting one GompitZ cohort by maximum likelihood, and testing its parameters."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag, cholesky, solve_triangular
from scipy.optimize import minimize
from scipy.special import chdtrc

from ..arrays import Flags, Floats, Ints
from ..progress import Progress
from .gompitz_likelihood import scores

# A covariate that was not asked for by name stays only with a Wald statistic above this (p < 0.01).
_KEEP_ABOVE = 6.63
# Standard deviations of the priors. They let a small cohort borrow, and fade above _STANDS_ALONE pipes.
_ON_LEVELS, _ON_INITIAL, _ON_RATE, _ON_SIGMA = 1.0, 0.5, 0.25, 0.5
_STANDS_ALONE = 300


@dataclass(frozen=True)
class Parameters:
    """`initial` and `rate` have a coefficient for each covariate, in its own unit; `base_rate` is the intercept."""

    alphas: Floats
    initial: Floats
    base_rate: float
    rate: Floats
    sigma: float


@dataclass(frozen=True)
class Estimate:
    label: str
    value: float
    error: float
    chi2: float

    @property
    def p_value(self) -> float:
        return float(chdtrc(1, self.chi2))


@dataclass(frozen=True)
class Histories:
    """Each pipe's covariates, and the ages and classes of its inspections between `bounds`."""

    covariates: Floats
    bounds: Ints
    ages: Ints
    conditions: Ints


@dataclass(frozen=True)
class Fit:
    parameters: Parameters
    estimates: list[Estimate]
    log_likelihood: float


def first_guess(data: Histories, classes: int) -> Parameters:
    """Curves that wear by 1.5 over the mean age, and pass through the observed shares there."""
    survived = ((data.conditions[:, None] <= np.arange(classes - 1)).sum(axis=0) + np.arange(1, classes)) / (
        len(data.ages) + classes
    )
    none = np.zeros(data.covariates.shape[1])
    return Parameters(np.log(-np.log(survived)) - 1.5, none, float(np.log(1.5 / max(data.ages.mean(), 5))), none, 0.4)


def fit_cohort(
    data: Histories, prior: Parameters, places: Flags, names: list[str], prune: bool, progress: Progress
) -> Fit:
    """`places` says for each covariate whether it may act on the initial state (row 0) and on the rate (row 1)."""
    problem = _Problem(data, prior, places & (data.covariates.std(axis=0) > 1e-9))
    best, covariance = problem.solve(problem.prior, progress)
    if prune:
        kept, best = _prune(best, covariance, problem.is_covariate)
        if not kept.all():
            places = problem.places.copy()
            places[problem.places] = kept[problem.is_covariate]
            problem = _Problem(data, prior, places)
            best, covariance = problem.solve(best, progress)
    return problem.describe(best, covariance, names)


class _Problem:
    """The likelihood over α_1, log gaps between the α, initial terms, rate terms, base rate and log σ.

    Covariates are standardised here, and reported in their own units.
    """

    def __init__(self, data: Histories, prior: Parameters, places: Flags) -> None:
        self.data, self.places, self.levels = data, places, len(prior.alphas)
        self.centre, self.scale = data.covariates.mean(axis=0), np.maximum(data.covariates.std(axis=0), 1e-9)
        standard = (data.covariates - self.centre) / self.scale
        self.initial, self.rate = standard[:, places[0]], standard[:, places[1]]
        sizes = [self.levels, places[0].sum(), places[1].sum(), 1, 1]
        self.cuts = np.cumsum(sizes)[:-1]
        self.is_covariate = np.repeat([False, True, True, False, False], sizes)
        self.precision = np.repeat([_ON_LEVELS, _ON_INITIAL, _ON_RATE, _ON_LEVELS, _ON_SIGMA], sizes) ** -2.0
        self.precision *= min(1, _STANDS_ALONE / len(standard))
        self.prior = np.r_[
            prior.alphas[0] + self.centre @ prior.initial,
            np.log(np.maximum(-np.diff(prior.alphas), 1e-3)),
            (prior.initial * self.scale)[places[0]],
            (prior.rate * self.scale)[places[1]],
            prior.base_rate + self.centre @ prior.rate,
            np.log(prior.sigma),
        ]

    def likelihood(self, point: Floats) -> tuple[float, Floats]:
        """The log-likelihood, and each pipe's slopes."""
        steps, initial, rate, base_rate, log_sigma = np.split(point.clip(-30, 30), self.cuts)
        alphas, by_steps = _alphas(steps.clip(max=5))
        sigma, data = float(np.exp(min(log_sigma[0], 1))), self.data
        rates = (self.rate @ rate + base_rate).clip(max=10)
        logs, slopes = scores(alphas, self.initial @ initial, rates, sigma, data.bounds, data.ages, data.conditions)
        by_alphas, by_rate = slopes[:, : self.levels], slopes[:, [-2]]
        by_initial = by_alphas.sum(axis=1, keepdims=True)
        parts = [by_alphas @ by_steps, by_initial * self.initial, by_rate * self.rate, by_rate, slopes[:, [-1]] * sigma]
        return float(logs.sum()), np.hstack(parts)

    def solve(self, start: Floats, progress: Progress) -> tuple[Floats, Floats]:
        """The optimum and its covariance, from the outer product of the pipes' slopes."""
        root = cholesky(self._information(start))

        def cost(whitened: Floats) -> tuple[float, Floats]:
            progress.check()
            point = start + solve_triangular(root, whitened)
            value, slopes = self.likelihood(point)
            pull = self.precision * (point - self.prior)
            return pull @ (point - self.prior) / 2 - value, solve_triangular(root, pull - slopes.sum(axis=0), trans="T")

        options = {"gtol": 0.01, "ftol": 1e-12, "maxiter": 200, "maxcor": 30}
        found = minimize(cost, np.zeros(len(start)), jac=True, method="L-BFGS-B", options=options)
        best = start + solve_triangular(root, found.x)
        return best, np.linalg.inv(self._information(best))

    def _information(self, point: Floats) -> Floats:
        slopes = self.likelihood(point)[1].clip(-1e3, 1e3)
        return np.asarray(slopes.T @ slopes + np.diag(self.precision))

    def describe(self, best: Floats, covariance: Floats, names: list[str]) -> Fit:
        steps, initial, rate, base_rate, log_sigma = np.split(best, self.cuts)
        alphas, by_steps = _alphas(steps)
        sigma = np.exp(np.minimum(log_sigma, 1))
        # From standardised covariates back to their own units, which moves the intercepts.
        units = np.diag(np.r_[np.ones(self.levels), 1 / np.tile(self.scale, 2)[self.places.ravel()], 1, 1])
        first, second, third, _ = self.cuts
        units[:first, first:second] = -(self.centre / self.scale)[self.places[0]]
        units[third, second:third] = -(self.centre / self.scale)[self.places[1]]
        values = units @ np.r_[alphas, initial, rate, base_rate, sigma]
        jacobian = units @ block_diag(by_steps, np.eye(len(best) - self.levels - 1), sigma)
        covariance = jacobian @ covariance @ jacobian.T
        # As in the original program, each α after the first is tested against the one before.
        contrasts = np.eye(len(best)) - np.diag(np.arange(1, len(best)) < self.levels, k=-1)
        chi2 = (contrasts @ values) ** 2 / np.diag(contrasts @ covariance @ contrasts.T)
        labels = [
            *(f"Alpha {level + 1}" for level in range(self.levels)),
            *np.array(names, dtype=object)[self.places[0]],
            *(f"Age × {name}" for name in np.array(names)[self.places[1]]),
            *("Age", "Sigma"),
        ]
        estimates = [Estimate(*row) for row in zip(labels, values, np.sqrt(np.diag(covariance)), chi2, strict=True)]
        effects = np.zeros(self.places.shape)
        effects[self.places] = values[self.is_covariate]
        parameters = Parameters(values[:first], effects[0], float(values[-2]), effects[1], float(values[-1]))
        return Fit(parameters, estimates, self.likelihood(best)[0])


def _alphas(steps: Floats) -> tuple[Floats, Floats]:
    """The falling α, and their slopes in the steps."""
    slopes = np.tril(np.ones((len(steps), 1)) * np.r_[1, -np.exp(steps[1:])])
    return steps[0] + slopes[:, 1:].sum(axis=1), slopes


def _prune(best: Floats, covariance: Floats, removable: Flags) -> tuple[Flags, Floats]:
    """Backward elimination by Wald tests, on the quadratic form of the likelihood: what stays, and its values."""
    kept = np.ones(len(best), dtype=bool)
    while True:
        wald = np.where(removable & kept, best**2 / np.maximum(np.diag(covariance), 1e-300), np.inf)
        weakest = wald.argmin()
        if wald[weakest] > _KEEP_ABOVE:
            return kept, best[kept]
        share = covariance[weakest] / covariance[weakest, weakest]
        best, covariance = best - share * best[weakest], covariance - np.outer(share, covariance[weakest])
        kept[weakest] = False
