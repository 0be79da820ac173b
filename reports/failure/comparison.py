"""The comparison's report: forward in time first, then the published protocol."""

from ...modelling.failure import Comparison
from ...modelling.failure.comparison import FOLDS, Holdout
from ..pages import number, percent, render
from ..tables import Table
from . import charts
from .findings import METHOD_NAMES, backtest_summary, rule_rankings, scores_table, whole_of


def comparison_report(comparison: Comparison) -> str:
    data = comparison.data
    backtests = {METHOD_NAMES[method]: tested for method, tested in comparison.backtests.items()}
    holdouts = {METHOD_NAMES[method]: held for method, held in comparison.holdouts.items()}
    name, best = max(backtests.items(), key=lambda item: item[1].figures["area"])
    rules = rule_rankings(best, data)
    figures = {name: tested.figures for name, tested in backtests.items()}
    curves = {method: tested.model for method, tested in comparison.backtests.items()}
    return render(
        "failure_comparison.html",
        data=data,
        tested=best,
        summary=[f"Forward in time, the best order came from {name}.", *backtest_summary(best, data)],
        cautions=comparison.cautions,
        scores=scores_table(figures | {name: rule.figures for name, rule in rules.items()}, data),
        charts={
            "capture": charts.rankings_chart({"boosted": curves["boosted"]} | rules, whole_of(data)),
            "classifiers": charts.rankings_chart(curves, whole_of(data)),
            "roc": charts.roc_chart({method: held.roc for method, held in comparison.holdouts.items()}),
        },
        protocol=_protocol(holdouts),
        confusions=[_confusion(name, held) for name, held in holdouts.items()],
        importance=_importance(holdouts),
    )


def _protocol(holdouts: dict[str, Holdout]) -> Table:
    shares = ("paper_acc", "paper_tpr", "paper_fpr", "kfold_err")
    rows = [
        [name, number(held.figures["paper_auc"], 3), *(percent(held.figures[share], 1) for share in shares)]
        for name, held in holdouts.items()
    ]
    return Table(
        ["Method", "AUC", "Accuracy", "True positive rate", "False positive rate", f"{FOLDS}-fold error"], rows
    )


def _confusion(name: str, held: Holdout) -> Table:
    rows = [
        [actual, *(f"{count:,} ({count / max(row.sum(), 1):.0%})" for count in row)]
        for actual, row in zip(("Break", "Intact"), held.confusion, strict=True)
    ]
    return Table([name, "As break", "As intact"], rows)


def _importance(holdouts: dict[str, Holdout]) -> Table:
    first = next(iter(holdouts.values())).importance
    rows = [
        [field.strip("()"), *(percent(held.importance.get(field, 0)) for held in holdouts.values())]
        for field in sorted(first, key=lambda field: -first[field])
    ]
    return Table(["Feature", *holdouts], rows)
