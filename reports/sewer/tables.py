"""The tables that the training and comparison reports share."""

from collections.abc import Mapping

from ...modelling.fields.sewer import CONDITION_SCORES, K_MEANINGS
from ...modelling.sewer.ideal import Repeats
from ...modelling.sewer.metrics import Scores, score_random
from ...modelling.sewer.tuning import Search
from ...modelling.sewer.validation import HeldOut
from ..pages import number
from ..tables import Table

_SUMMARIES = {field.name: field.alias for field in CONDITION_SCORES[:4]}
_DECIMALS = {"auc_poor": 3, "rps": 3}


def yardsticks(held_out: HeldOut, repeats: Repeats) -> dict[str, Scores]:
    return {"Random model": score_random(held_out.sample)} | ({"Ideal model": repeats.ideal} if repeats.ideal else {})


def scores_table(columns: Mapping[str, Scores]) -> Table:
    labels = _SUMMARIES | {f"k{index}": f"K{index} · {meaning}" for index, meaning in enumerate(K_MEANINGS, 1)}
    figures = [scores.figures() for scores in columns.values()]
    higher = {"auc_poor", "k7", "k8", "k9"}
    rows = [
        [
            label,
            "higher" if name in higher else "lower",
            *(number(found[name], _DECIMALS.get(name, 1)) for found in figures),
        ]
        for name, label in labels.items()
    ]
    return Table(["", "Better", *columns], rows)


def search_tables(search: Search | None) -> list[Table]:
    return [
        Table(
            ["Trial", *_SUMMARIES.values()],
            [
                [
                    trial.label,
                    *(number(trial.scores.figures()[name], _DECIMALS.get(name, 1) + 1) for name in _SUMMARIES),
                ]
                for trial in step.trials
            ],
            f"{step.title}, by {_SUMMARIES[step.judged_by]}: {step.trials[0].label}",
        )
        for step in (search.steps if search else [])
    ]
