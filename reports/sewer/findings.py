"""What a validation means, in plain sentences."""

from dataclasses import dataclass

import numpy as np

from ...modelling.arrays import Floats, Ints
from ...modelling.ranking import auc, capture_curve
from ...modelling.sewer.cautions import Caution
from ...modelling.sewer.dataset import Dataset
from ...modelling.sewer.method import Settings
from ...modelling.sewer.training import Validation
from ...modelling.sewer.validation import HeldOut

_FIT_AUC, _FIT_GAP, _CLEAR_LEAD, _FEW_POOR = 0.7, 5.0, 0.01, 30


@dataclass(frozen=True)
class Finds:
    """Poor pipes found against effort, which is in km if lengths are known and in pipes otherwise."""

    effort: Floats
    found: Floats
    unit: str

    @property
    def in_first_tenth(self) -> float:
        return float(np.interp(self.effort[-1] / 10, self.effort, self.found))


def finds(dataset: Dataset, held_out: HeldOut, ranking: Floats | Ints) -> Finds:
    sample = held_out.sample
    km = dataset.network.lengths[sample.row] / 1000
    measured = not np.isnan(km).all()
    effort = np.nan_to_num(km, nan=np.nanmedian(km)) if measured else np.ones(len(km))
    poor = (sample.condition == sample.classes - 1).astype(float)
    spent, found = capture_curve(ranking, effort, poor)
    return Finds(spent * effort.sum(), found * poor.sum(), "km" if measured else "pipes")


def method_words(settings: Settings) -> str:
    if settings.method == "forest":
        weights = ", weights " + ", ".join(f"{weight:g}" for weight in settings.class_weights)
        details = f"{settings.trees} trees, mtry {settings.mtry}, nodesize {settings.node_size}"
        return f"forest ({details}{weights if settings.class_weights else ''})"
    if settings.method == "gompitz" and settings.cohorts:
        return f"gompitz (cohorts by {', '.join(settings.cohorts)})"
    return settings.method


def training_summary(dataset: Dataset, validation: Validation, cautions: list[Caution]) -> list[str]:
    held_out, scores = validation.scattered, validation.scores
    sample = held_out.sample
    poor = sample.condition == sample.classes - 1
    if np.isnan(scores.auc_poor):
        return ["Too few of the held-out pipes are poor to judge this model. Do not rely on it; train without TUNE."]
    by_age = auc(poor, sample.age)
    model, oldest = finds(dataset, held_out, held_out.worse[:, -1]), finds(dataset, held_out, sample.age)
    whole = "length" if model.unit == "km" else "pipes"
    gap = np.nanmax(scores.k[:3])
    quality = (
        f"On {len(sample):,} pipes that it had not seen, the model ranked a poor pipe above another "
        f"{scores.auc_poor:.0%} of the time (AUC {scores.auc_poor:.2f}). Age alone manages {by_age:.0%}, "
        "and chance 50%."
    )
    if validation.area_scores:
        quality += f" In whole areas without inspections it manages {validation.area_scores.auc_poor:.0%}."
    if poor.sum() < _FEW_POOR:
        quality += f" Only {poor.sum()} of those pipes were poor, so these figures are rough."
    use = (
        f"Inspecting the 10% of the {whole} that it ranks worst finds "
        f"{model.in_first_tenth / poor.sum():.0%} of the poor "
        f"pipes; oldest first finds {oldest.in_first_tenth / poor.sum():.0%}. Its shares of the classes are within "
        f"{max(gap, 0.1):.1f} points of the inspected ones."
    )
    if any(caution.kind == "giveaway" for caution in cautions):
        return [quality, use, "It is not fit for use as it stands: a predictor gives the grade away (see below)."]
    return [quality, use, _verdict(validation, by_age)]


def _verdict(validation: Validation, by_age: float) -> str:
    scores = validation.scores
    if scores.auc_poor < _FIT_AUC:
        inspections = "It is not fit for choosing which pipes to inspect."
    elif scores.auc_poor < by_age + _CLEAR_LEAD:
        inspections = "For choosing which pipes to inspect, taking the oldest first does about as well."
    else:
        inspections = "It is fit for choosing which pipes to inspect first."
    if scores.k_network > _FIT_GAP:
        budgets = "Its shares are too far off for planning budgets."
    elif validation.settings.method == "forest":
        budgets = "It is fit for estimating today's network, but a forest ages pipes too slowly for long forecasts."
    elif by_age < 0.55:
        budgets = "It is fit for estimating today's network, but the grades show little ageing, so forecasts are weak."
    else:
        budgets = "It is fit for estimating the state of the whole network, as a basis for budgets."
    marked = scores.confusion[:, -1]
    right = f": of the pipes that it marked poor, {marked[-1] / marked.sum():.0%} were" if marked.sum() else ""
    return f"{inspections} {budgets} It does not replace an inspection before renewing a pipe{right}."
