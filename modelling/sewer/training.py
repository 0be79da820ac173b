"""Training a condition model, or comparing the three methods, always with validation on unseen pipes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..columns import category_key
from ..network import NetworkFields
from ..progress import SILENT, Progress
from ..threads import in_threads, one_blas_thread
from .cautions import Caution, find_cautions, split_check
from .dataset import Dataset, read_dataset
from .forest import vote_factors
from .inspections import InspectionFields
from .method import Settings
from .metrics import Scores
from .model import METHODS, ConditionModel, Fitted
from .rules import detection_thresholds, voting_thresholds
from .tuning import Search, search
from .validation import HeldOut, area_folds, draw_per_pipe, one_per_pipe, pool, run_fold, scattered_folds

SEARCH_SHARE = 0.6
_MOST_CATEGORIES_KEPT = 2000


@dataclass(frozen=True)
class Validation:
    """How one method did on scattered pipes and, where pipes have a place, on whole areas."""

    settings: Settings
    search: Search | None
    thresholds: Floats
    scattered: HeldOut
    scores: Scores
    areas: HeldOut | None
    area_scores: Scores | None
    split_p_values: dict[str, float]

    def figures(self) -> dict[str, float]:
        areas = self.area_scores
        return self.scores.figures() | {
            "auc_area": areas.auc_poor if areas else np.nan,
            "rps_area": areas.rps if areas else np.nan,
            "improving": 100 * self.scattered.improving,
        }


@dataclass(frozen=True)
class Training:
    model: ConditionModel
    dataset: Dataset
    validation: Validation
    cautions: list[Caution]


@dataclass(frozen=True)
class Comparison:
    dataset: Dataset
    validations: dict[str, Validation]
    cautions: list[Caution]

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame([{"method": name} | found.figures() for name, found in self.validations.items()])


def train(
    pipes: pd.DataFrame,
    inspections: pd.DataFrame | None,
    network_fields: NetworkFields,
    inspection_fields: InspectionFields,
    classes: str = "",
    settings: Settings | None = None,
    progress: Progress = SILENT,
) -> Training:
    """Train on every usable inspection. Give None for `inspections` where the grades are on the pipes."""
    checking = progress.part(0, 0.08, "Checking the pipes and inspections")
    dataset, settings = read_dataset(
        pipes, inspections, network_fields, inspection_fields, classes, settings or Settings(), checking
    )
    sample, traits = dataset.sample, dataset.network.traits

    def fit(chosen: Settings) -> tuple[Fitted, list[Caution]]:
        return METHODS[chosen.method](sample, traits, chosen, progress.muted()), find_cautions(dataset, chosen.seed)

    with one_blas_thread():
        validation, (method, cautions) = _validate(dataset, settings, progress.part(0.08, 0.97), fit)
    categories = {trait.name: sample.pipes.values[trait.name].value_counts() for trait in traits if trait.is_category}
    model = ConditionModel(
        network_fields=dataset.network_fields,
        inspection_fields=dataset.inspection_fields,
        one_layer=dataset.one_layer,
        traits=traits,
        seen={
            name: sorted(map(category_key, counts[counts > 0].index[:_MOST_CATEGORIES_KEPT]))
            for name, counts in categories.items()
        },
        classes=dataset.classes,
        oldest_age=int(sample.age.max()),
        usual_year=float(pd.Series(dataset.network.installed.year).dropna().median()),
        settings=validation.settings,
        method=method,
        thresholds=validation.thresholds,
        figures=validation.figures() | {"inspections": float(len(sample))},
        cautions=[caution.text for caution in cautions],
    )
    return Training(model, dataset, validation, cautions)


def compare(
    pipes: pd.DataFrame,
    inspections: pd.DataFrame | None,
    network_fields: NetworkFields,
    inspection_fields: InspectionFields,
    classes: str = "",
    settings: Settings | None = None,
    progress: Progress = SILENT,
) -> Comparison:
    """Validate every method on the same held-out pipes."""
    checking = progress.part(0, 0.04, "Checking the pipes and inspections")
    dataset, settings = read_dataset(
        pipes, inspections, network_fields, inspection_fields, classes, settings or Settings(), checking
    )
    vote_factors(dataset.sample, settings.class_weights)
    marks = np.linspace(0.04, 1, len(METHODS) + 1)
    with one_blas_thread():
        validations = {
            name: _validate(dataset, replace(settings, method=name), progress.part(start, end), lambda _: None)[0]
            for name, start, end in zip(METHODS, marks, marks[1:], strict=False)
        }
    return Comparison(dataset, validations, find_cautions(dataset, settings.seed))


def _validate(
    dataset: Dataset, settings: Settings, progress: Progress, beside: Callable[[Settings], Any]
) -> tuple[Validation, Any]:
    """Also runs `beside` with the chosen settings, so that the final fit shares the processors with the folds."""
    sample, traits, seed = dataset.sample, dataset.network.traits, settings.seed
    scored, found = one_per_pipe(sample, seed), None
    if settings.tune:
        # The search sees only some of the pipes, and only the others are scored.
        searched = draw_per_pipe(sample, seed, 1) < SEARCH_SHARE
        found = search(sample.take(searched), traits, settings, progress.part(0, 0.85, f"Tuning {settings.method}"))
        settings, scored = found.settings, scored & ~searched
    fitting = progress.part(0.85 if found else 0, 1, f"Fitting and validating {settings.method}")
    by_pipe, by_area = scattered_folds(sample, scored, seed), area_folds(sample, scored)
    jobs = [partial(run_fold, sample, traits, settings, fold, progress.muted()) for fold in (*by_pipe, *by_area)]
    extra, *results = in_threads(lambda job: job(), [partial(beside, settings), *jobs], fitting)

    scattered = pool(sample, results[: len(by_pipe)])
    areas = pool(sample, results[len(by_pipe) :]) if by_area else None
    if settings.method == "forest" and settings.class_weights:
        thresholds = voting_thresholds(scattered.worse, vote_factors(sample, settings.class_weights))
    else:
        thresholds = detection_thresholds(scattered.worse)

    split = split_check(sample.take(scored), by_pipe[0].test[scored])
    validation = Validation(
        settings,
        found,
        thresholds,
        scattered,
        scattered.scores(thresholds),
        areas,
        areas.scores(thresholds) if areas else None,
        split,
    )
    return validation, extra
