"""The break rate to expect of a pipe from what it is, before anything is known of its history."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import gammaln

from ..arrays import Floats, Ints
from ..coding import Coder, Codes, encode
from ..limits import MAX_AGE, MAX_YEARS_AHEAD
from ..progress import Progress
from ..threads import chunks
from .dataset import Dataset, Lives
from .level import Level, follow_level
from .poisson import Factor, Term, fit_poisson
from .sample import Sample

BINS = 24
_MOST_MATERIALS = 10
# Rates grow as a power of age, as in a Weibull process. The shift keeps a new pipe's rate above zero.
LOG_AGE = np.log((np.arange(MAX_AGE + MAX_YEARS_AHEAD + 1) + 10) / 50)
# The joints at a pipe's ends count as so much length.
_USUAL_KM, _FITTINGS_KM = 0.1, 0.03
# Priors. That on length is tight, since where a GIS cuts a main should matter little.
_LENGTH_SPREAD, _POWER_SPREAD, _SIZE_SPREAD = 0.05, 0.3, 0.25
# Faults of laying, and breaks on the old pipe entered under the new one, crowd a pipe's first years.
_EARLY = np.arange(len(LOG_AGE)) <= 3


@dataclass(frozen=True)
class Baseline:
    """A Poisson GLM. `effects` has a table by code for each coder, and `powers` the age exponent by material code.

    `material` and `diameter` are those coders' positions, or -1. `sizes` is by both codes, as each size of a material
    has its own wall. `shape` is that of the gamma frailty of a pipe of the usual length.
    """

    coders: list[Coder]
    effects: list[Floats]
    material: int
    diameter: int
    powers: Floats
    sizes: Floats
    early: float
    intercept: float
    length: float
    lined: float
    shape: float

    def __post_init__(self) -> None:
        table = _table_shape(self.coders, self.material, self.diameter)
        fits = [effect.shape for effect in self.effects] == [(coder.size,) for coder in self.coders]
        if not (fits and self.sizes.shape == table and self.powers.shape == table[:1] and self.shape > 0):
            raise ValueError("the baseline is not sound")

    @classmethod
    def fit(cls, data: Dataset, sample: Sample, progress: Progress) -> "Baseline":
        lives = data.lives
        known = lives.born <= data.records.last
        traits = [trait for trait in data.traits if lives.values[trait.name][known].notna().any()]
        progress.check()
        coders = [Coder.fit(lives.values[trait.name][known], BINS, np.zeros(known.sum())) for trait in traits]
        position = {trait.role: index for index, trait in enumerate(traits)}
        material, diameter = position.get("material", -1), position.get("diameter", -1)
        codes, age = encode(coders, lives.values.iloc[sample.life]), lives.age_of(sample.life, sample.year)
        log_age = LOG_AGE[age]
        terms = [
            Term(_log_length(lives.km[sample.life]), 0, _LENGTH_SPREAD),
            Term(lives.is_lined[sample.life].astype(float), -0.5, 0.7),
            Term(log_age, 1, 0.7, 0),
            Term(_EARLY[age].astype(float), 0, 1, 0),
        ]
        # Each coder's effects are some columns, given as their value for each code, and for a category a factor.
        bases = [
            _basis(coder, trait.role, codes[:, index])
            for index, (coder, trait) in enumerate(zip(coders, traits, strict=True))
        ]
        for index, basis in enumerate(bases):
            terms += [
                Term(column[codes[:, index]], 0, 1.0 if traits[index].role != "predictor" else 0.3) for column in basis
            ]
        kinds = bases[material] if material >= 0 else np.empty((0, 1))
        terms += [Term(column[codes[:, material]] * log_age, 0, _POWER_SPREAD) for column in kinds]
        categories = [index for index, coder in enumerate(coders) if coder.is_category]
        factors = [Factor(codes[:, index], coders[index].size, 0.25) for index in categories]
        table = _table_shape(coders, material, diameter)
        # Without diameters every row has one code, whose effect is nil.
        pairs = (_codes_of(codes, material) * table[1] + _codes_of(codes, diameter)) * (diameter >= 0)
        factors.append(Factor(pairs, table[0] * table[1], _SIZE_SPREAD))
        factors.append(Factor(sample.year - data.records.first, len(data.records.years), 0.3))
        weights, levels, _ = fit_poisson(sample.count, sample.exposure, terms, factors, progress)

        *parts, slopes = np.split(weights[5:], np.cumsum([len(basis) for basis in bases], dtype=int))
        effects: list[Floats] = [part @ basis for part, basis in zip(parts, bases, strict=True)]
        for index, level in zip(categories, levels, strict=False):
            effects[index] += level
        intercept, length, lined, power, early = weights[:5]
        powers = (power + slopes @ kinds).clip(0)
        fitted = cls(
            coders, effects, material, diameter, powers, levels[-2].reshape(table), early, intercept, length, lined, 1.0
        )
        return cls(**vars(fitted) | {"shape": _frailty_shape(data, fitted.expect(data, progress).totals)})

    def encode(self, values: pd.DataFrame) -> Codes:
        return encode(self.coders, values)

    def kinds(self, codes: Codes) -> Ints:
        return _codes_of(codes, self.material)

    @property
    def ageing(self) -> Floats:
        """The factor on the rate, by material code and age."""
        return np.exp(np.outer(self.powers, LOG_AGE) + self.early * _EARLY)

    def pushes(self, lives: Lives, codes: Codes) -> list[Floats]:
        """On the logarithm of the rate: each coder's effect, then those of length and lining."""
        columns = [effect[codes[:, index]] for index, effect in enumerate(self.effects)]
        if self.diameter >= 0:
            columns[self.diameter] += self.sizes[self.kinds(codes), codes[:, self.diameter]]
        return [*columns, self.length * _log_length(lives.km), self.lined * lives.is_lined]

    def rates(self, lives: Lives, codes: Codes) -> Floats:
        """Breaks per km and year, before ageing and the year's level."""
        return np.exp(self.intercept + sum(self.pushes(lives, codes)))

    def expect(self, data: Dataset, progress: Progress) -> "Expected":
        return Expected(self, data, progress)


class Expected:
    """The baseline on one network, at that network's own level in each year."""

    def __init__(self, baseline: Baseline, data: Dataset, progress: Progress) -> None:
        progress.check()
        self.data, self.codes = data, baseline.encode(data.lives.values)
        self.rates, self.kinds = baseline.rates(data.lives, self.codes), baseline.kinds(self.codes)
        self.ageing = baseline.ageing
        records = data.records
        self.by_year = np.zeros((len(records.years), len(data.lives)), dtype=np.float32)
        # A few pipes at a time, so that their columns stay in the processor's cache through the years.
        for part in chunks(len(data.lives), 2**15):
            progress.check()
            start, stop, km = data.lives.start[part], data.lives.stop[part], data.lives.km[part]
            for year in records.logged:
                exposure = records.exposure(year, start, stop) * km
                self.by_year[year - records.first, part] = exposure * self.rates_in(year, part)
        observed = np.bincount(data.year - records.first, minlength=len(records.years))
        self.level: Level = follow_level(observed, self.by_year.sum(axis=1, dtype=float))
        self.by_year *= self.level.past[:, None].astype(np.float32)

    def rates_in(self, year: int | Ints, which: Ints | slice = slice(None)) -> Floats:
        """Breaks per km and year, before the year's level."""
        places = self.kinds[which] * self.ageing.shape[1] + self.data.lives.age_of(which, year)
        return self.rates[which] * self.ageing.take(places)

    @property
    def totals(self) -> Floats:
        return self.by_year.sum(axis=0, dtype=float)


def frailty_shapes(shape: float, km: Floats) -> Floats:
    """A long pipe is many short ones, so its luck evens out. This keeps a split pipe's expected breaks."""
    return shape * (km + _FITTINGS_KM) / (_USUAL_KM + _FITTINGS_KM)


def _codes_of(codes: Codes, position: int) -> Ints:
    return codes[:, position].astype(int) if position >= 0 else np.zeros(len(codes), dtype=int)


def _table_shape(coders: list[Coder], *positions: int) -> tuple[int, ...]:
    return tuple(coders[position].size if position >= 0 else 1 for position in positions)


def _log_length(km: Floats) -> Floats:
    return np.log((km + _FITTINGS_KM) / _USUAL_KM)


def _basis(coder: Coder, role: str, codes: Codes) -> Floats:
    rows = np.bincount(codes, minlength=coder.size)
    if coder.is_category:
        common = np.argsort(-rows, kind="stable")[: _MOST_MATERIALS if role == "material" else 0]
        return np.eye(coder.size)[common]
    # A bin's middle rank, in standard deviations: straight in the order of the values, and proof against outliers.
    filled = np.r_[0, rows[1:]] / max(rows[1:].sum(), 1)
    line = (filled.cumsum() - filled / 2 - 0.5) * 12**0.5
    if role == "diameter" and len(coder.edges):
        sizes = np.log(
            np.r_[coder.edges[0] * 0.85, np.sqrt(coder.edges[1:] * coder.edges[:-1]), coder.edges[-1] * 1.15]
        )
        line[1:] = sizes - sizes @ filled[1:]
    line[0] = 0
    return np.array([line, np.arange(coder.size) == 0] if rows[0] else [line])


def _frailty_shape(data: Dataset, expected: Floats) -> float:
    """By the negative binomial likelihood of each pipe's breaks, with a mild prior."""
    seen, due, km = (np.bincount(data.lives.group, values) for values in (data.counts(), expected, data.lives.km))
    unit, broke = frailty_shapes(1.0, km.astype(float)), np.flatnonzero(seen)

    def likelihood(shape: float) -> float:
        shapes = shape * unit
        gains = (
            gammaln(shapes[broke] + seen[broke])
            - gammaln(shapes[broke])
            - seen[broke] * np.log(shapes[broke] + due[broke])
        )
        return float(gains.sum() - shapes @ np.log1p(due / shapes) - np.log(shape) ** 2 / 2)

    rough = max(np.geomspace(0.15, 20, 6), key=likelihood)
    return float(max(rough * np.geomspace(2 / 3, 1.5, 5), key=likelihood))
