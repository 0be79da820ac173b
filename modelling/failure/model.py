"""A trained failure model, and its file."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from .. import model_file
from ..coding import Coder
from ..network import NetworkFields, Trait
from ..progress import Progress
from .baseline import Baseline, Expected
from .boosted import MIN_BREAKS_TO_BOOST, Boosted
from .calibrated import Calibrated
from .dataset import Dataset, Lives
from .forecasting import Forecast, forecast_with
from .method import Cases
from .sample import Sample, draw_sample
from .settings import BreakFields, Settings

KIND = "water main failure"
# The baseline with the break history but no trees, for logs too small for more.
SIMPLE = "simple"
MIN_BREAKS_TO_CLASSIFY = 100


@dataclass(frozen=True)
class Fitted:
    """`scale` makes the method share out the baseline's total for the network, which follows the recent level."""

    baseline: Baseline
    method: Boosted | Calibrated
    scale: float

    def forecast(self, data: Dataset, progress: Progress) -> Forecast:
        expected = self.baseline.expect(data, progress)
        return forecast_with(self.baseline, self.method.judge, self.scale, expected, progress)

    def renamed(self, names: dict[str, str]) -> "Fitted":
        def coders(old: list[Coder]) -> list[Coder]:
            return [replace(coder, name=names.get(coder.name, coder.name)) for coder in old]

        method = self.method
        if isinstance(method, Calibrated):
            method = replace(method, classifier=replace(method.classifier, coders=coders(method.classifier.coders)))
        return Fitted(replace(self.baseline, coders=coders(self.baseline.coders)), method, self.scale)


def method_for(method: str, breaks: int) -> str:
    return method if breaks >= (MIN_BREAKS_TO_BOOST if method == "boosted" else MIN_BREAKS_TO_CLASSIFY) else SIMPLE


@dataclass(frozen=True)
class Groundwork:
    """What every method builds on."""

    sample: Sample
    baseline: Baseline
    expected: Expected
    seed: int

    @classmethod
    def of(cls, data: Dataset, seed: int, progress: Progress) -> "Groundwork":
        sample = draw_sample(data, seed, progress)
        baseline = Baseline.fit(data, sample, progress)
        return cls(sample, baseline, baseline.expect(data, progress), seed)

    def fit(self, method: str, progress: Progress) -> tuple[Fitted, Forecast]:
        """A method fitted to all of the data, and its forecast for them."""
        baseline, expected, data = self.baseline, self.expected, self.expected.data
        judge = (
            Boosted.fit(baseline, expected, self.sample, method != SIMPLE, self.seed, progress)
            if method in ("boosted", SIMPLE)
            else Calibrated.fit(baseline, data.watched(), method, self.seed, progress)
        )
        forecast = forecast_with(baseline, judge.judge, 1.0, expected, progress)
        plain = expected.rates_in(data.records.last + 1, data.current) * forecast.km * expected.level.future[0]
        watched = forecast.cases.lives.laid <= data.records.last
        scale = float(plain[watched].sum() / next(forecast.each_year(1))[watched].sum(dtype=float))
        return Fitted(baseline, judge, scale), replace(forecast, scale=scale)


@dataclass(frozen=True)
class FailureModel:
    """`method` is the one that was used, which is the simple one where the settings' had too few breaks.

    `figures` are the backtest's, and `leaks` the predictors that were left out.
    """

    network_fields: NetworkFields
    break_fields: BreakFields
    traits: list[Trait]
    settings: Settings
    method: str
    fitted: Fitted
    first_year: int
    base_year: int
    breaks_used: int
    leaks: list[str]
    figures: dict[str, float]

    def __post_init__(self) -> None:
        # One trial shows whether the parts of a file fit together.
        values = pd.DataFrame(
            {t.name: pd.Categorical([None]) if t.is_category else [np.nan] for t in self.traits}, index=[0]
        )
        zero, one, baseline = np.zeros(1, dtype=int), np.ones(1), self.fitted.baseline
        pipe = Lives(zero, zero, zero, zero.astype(np.uint64), zero, zero, one, one, zero > 0, one, values)
        cases = Cases(baseline, pipe, 0, baseline.encode(values), np.zeros((1, 6)), zero, zero)
        # In breaks per km and year. The level cannot be fitted to rates that are far from any network's.
        rates = baseline.rates(pipe, cases.codes) * baseline.ageing[:, :100]
        sound = (rates < 1e9).all() and len({trait.name for trait in self.traits}) == len(self.traits)
        if not (
            sound and np.isfinite(self.fitted.method.judge(cases).lasting).all() and 0 < self.fitted.scale < np.inf
        ):
            raise ValueError("its parts do not fit together")

    def reading(self, network: NetworkFields, log: BreakFields) -> "FailureModel":
        """The same model for layers with other fields. What is left empty, or at its default, stays as learnt."""
        own = self.network_fields
        roles = {role: getattr(network, role) for role in ("material", "diameter", "length")}
        names = {t.name: roles[role] for t in self.traits if roles.get(role := t.role.removeprefix("drawn_"))}
        chosen = {
            name: getattr(network, name)
            for name in ("pipe_id", "installed", "rehabilitated", "retired", "missing_values")
        }
        chosen |= {"length_unit": network.length_unit if network.length else "", **roles}
        chosen |= {"diameter_unit": network.diameter_unit if network.diameter else ""}
        traits = [
            replace(t, name=names[t.name], role=t.role.removeprefix("drawn_")) if t.name in names else t
            for t in self.traits
        ]
        changed = {name: value for name, value in vars(log).items() if value != getattr(BreakFields(""), name)}
        return replace(
            self,
            network_fields=replace(own, **{name: value for name, value in chosen.items() if value}),
            break_fields=replace(self.break_fields, **changed),
            traits=traits,
            fitted=self.fitted.renamed(names),
        )

    def save(self, path: str | Path) -> None:
        model_file.save(self, KIND, path)

    @classmethod
    def load(cls, path: str | Path) -> "FailureModel":
        return model_file.load(cls, KIND, path)
