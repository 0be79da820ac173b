"""The comparison report: the three methods on the same held-out pipes."""

import numpy as np

from ...modelling.sewer import Comparison
from ...modelling.sewer.ideal import study_repeats
from ..pages import percent, render
from ..tables import Table
from . import charts
from .findings import finds, method_words
from .tables import scores_table, search_tables, yardsticks


def comparison_report(comparison: Comparison) -> str:
    dataset, validations = comparison.dataset, comparison.validations
    results = {name: validation.scattered for name, validation in validations.items()}
    first, repeats = next(iter(results.values())), study_repeats(dataset.sample)
    rankings = {name: finds(dataset, held_out, held_out.worse[:, -1]) for name, held_out in results.items()}
    in_areas = {name: validation.area_scores for name, validation in validations.items() if validation.area_scores}
    return render(
        "sewer_comparison.html",
        dataset=dataset,
        summary=_summary(comparison),
        cautions=[caution.text for caution in comparison.cautions],
        scores=scores_table({name: found.scores for name, found in validations.items()} | yardsticks(first, repeats)),
        area_scores=scores_table(in_areas) if in_areas else None,
        repeats=repeats,
        charts={
            "capture": charts.finds_chart(rankings | {"oldest first": finds(dataset, first, first.sample.age)}),
            "calibration": charts.calibration_chart(results),
        },
        improving=Table(
            ["Method", "Pipes that improve in the raw output"],
            [[method_words(found.settings), percent(found.scattered.improving)] for found in validations.values()],
        ),
        searches={name: search_tables(validation.search) for name, validation in validations.items()},
    )


def _summary(comparison: Comparison) -> list[str]:
    validations = comparison.validations
    best, second, *_ = ranked = sorted(validations, key=lambda name: validations[name].scores.rps)
    errors = [
        ((validations[name].scattered.worse - validations[name].scattered.sample.worse) ** 2).mean(axis=1)
        for name in (best, second)
    ]
    lead = errors[1] - errors[0]
    clear = lead.mean() > 2 * lead.std() / np.sqrt(len(lead))
    aucs = ", ".join(f"{name} {percent(validations[name].scores.auc_poor)}" for name in ranked)
    return [
        f"On {len(lead):,} pipes that no method had seen, {best} gave the most accurate probabilities"
        + (f", clearly ahead of {second}." if clear else f", but its lead over {second} could be chance."),
        f"How often a poor pipe was ranked above another: {aucs}. Chance manages 50%.",
        f"In the forest's raw output, {percent(validations['forest'].scattered.improving)} of the pipes "
        "improved with age. "
        "For forecasts over many years, use boosted or gompitz, which keep ageing.",
    ]
