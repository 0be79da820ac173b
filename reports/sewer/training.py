"""The training report: how far to trust a model."""

import numpy as np

from ...modelling.sewer import Training
from ...modelling.sewer.forest import Forest
from ...modelling.sewer.gompitz import MIN_COHORT_PIPES, Cohort, Gompitz
from ...modelling.sewer.ideal import study_repeats
from ..pages import number, percent, render
from ..tables import Table
from . import charts
from .findings import finds, method_words, training_summary
from .tables import scores_table, search_tables, yardsticks


def training_report(training: Training) -> str:
    dataset, validation, method = training.dataset, training.validation, training.model.method
    held_out, repeats = validation.scattered, study_repeats(dataset.sample)
    results, scores = {"scattered pipes": held_out}, {"Scattered pipes": validation.scores}
    if validation.areas and validation.area_scores:
        results["whole areas"], scores["Whole areas"] = validation.areas, validation.area_scores
    model, oldest = finds(dataset, held_out, held_out.worse[:, -1]), finds(dataset, held_out, held_out.sample.age)
    tenth, unit = model.effort[-1] / 10, "km" if model.unit == "km" else "pipe"
    return render(
        "sewer_training.html",
        dataset=dataset,
        validation=validation,
        method=method_words(validation.settings),
        summary=training_summary(dataset, validation, training.cautions),
        cautions=[caution.text for caution in training.cautions],
        scores=scores_table(scores | yardsticks(held_out, repeats)),
        repeats=repeats,
        charts={
            "capture": charts.finds_chart({"model": model, "oldest first": oldest}),
            "calibration": charts.calibration_chart(results),
            "shares": charts.shares_by_age_chart(held_out, dataset.classes.names),
            "ageing": charts.ageing_chart(training),
        },
        capture_caption=(
            f"In the first tenth, the model's order finds {model.in_first_tenth / tenth:.3g} poor pipes per {unit}, "
            f"oldest first {oldest.in_first_tenth / tenth:.3g} and a random order "
            f"{model.found[-1] / model.effort[-1]:.3g}."
        ),
        confusion=_confusion(training),
        importance=_importance(training),
        cohorts=list(map(_parameters, method.cohorts)) if isinstance(method, Gompitz) else [],
        min_cohort=MIN_COHORT_PIPES,
        search=search_tables(validation.search),
        split=Table(["Field", "p-value"], [[name, number(p, 2)] for name, p in validation.split_p_values.items()]),
    )


def _confusion(training: Training) -> Table:
    names = training.dataset.classes.names
    rows = [
        [f"Inspected {name}", *(f"{count:,.0f} ({count / max(row.sum(), 1):.0%})" for count in row), number(row.sum())]
        for name, row in zip(names, training.validation.scores.confusion, strict=True)
    ]
    return Table(["Scattered pipes", *(f"Predicted {name}" for name in names), "All"], rows)


def _importance(training: Training) -> Table:
    method = training.model.method
    names = ["age", *(trait.name for trait in training.model.traits), "nearby pipes' grades"]
    if isinstance(method, Forest):
        depths = method.trees.minimal_depths().mean(axis=0)
        rows = [(names[i], number(depths[i], 1), 1 - depths[i] / (depths.max() + 1)) for i in np.argsort(depths)]
        caption = (
            "Minimal depth: how near to the root a field is first used, on average. 0 is the root, and matters most."
        )
        return Table(["Field", "Minimal depth"], rows, caption=caption)
    pushes = np.abs(training.validation.scattered.drivers).mean(axis=0)
    shares = pushes / max(pushes.sum(), 1e-12)
    rows = [(names[i], percent(shares[i]), shares[i] / shares.max()) for i in np.argsort(-shares) if shares[i] > 0]
    caption = (
        "How far each field moves the chance of poor condition among the held-out pipes. This is no proof of cause."
    )
    return Table(["Field", "Share of the effect"], rows, caption=caption)


def _parameters(cohort: Cohort) -> Table:
    rows = [
        [found.label, f"{found.value:.5g}", f"{found.error:.3g}", number(found.chi2, 1), _p_value(found.p_value)]
        for found in cohort.fit.estimates
    ]
    title = f"{cohort.name}: {cohort.pipes:,} pipes, log-likelihood {cohort.fit.log_likelihood:,.1f}"
    return Table(["Parameter", "Estimate", "Standard error", "Chi²", "p-value"], rows, title)


def _p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"
