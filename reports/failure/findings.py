"""What a backtest shows, in plain words and as a table."""

from collections.abc import Mapping

from ...modelling.failure.backtest import Backtest, Ranking
from ...modelling.failure.dataset import Dataset
from ..pages import number, percent
from ..tables import Table

METHOD_NAMES = {
    "boosted": "boosted break rates",
    "simple": "the simpler break-rate model",
    "rusboost": "RUSBoost",
    "adaboost": "AdaBoost",
    "forest": "random forest",
    "tree": "decision tree",
}
_NUMBER_WORDS = {2: "two", 3: "three", 4: "four", 5: "five"}
# In area under the capture curve, a lead smaller than this is none.
_CLEAR_LEAD = 0.005
_FEW_BREAKS = 50


def whole_of(data: Dataset) -> str:
    return "length" if data.has_lengths else "pipes"


def rule_rankings(tested: Backtest, data: Dataset) -> dict[str, Ranking]:
    names = {"age": "age", "past_breaks": "past breaks per km" if data.has_lengths else "past breaks"}
    return {names[rule]: ranking for rule, ranking in tested.rules.items()}


def backtest_summary(tested: Backtest, data: Dataset) -> list[str]:
    years, figures, rules = tested.last - tested.cut, tested.figures, rule_rankings(tested, data)
    period = "year's" if years == 1 else f"{_NUMBER_WORDS.get(years, years)} years'"
    by_rule = " and ".join(f"by {name} finds {percent(rule.figures['capture_10'])}" for name, rule in rules.items())
    sentences = [
        f"In a test that knew only the breaks up to {tested.cut}, the top 10% of {whole_of(data)} had "
        f"{percent(figures['capture_10'])} of the next {period} breaks; ranking {by_rule}. "
        f"It forecast {number(tested.expected.sum())} breaks, and {number(tested.observed.sum())} came."
    ]
    name, best = max(rules.items(), key=lambda item: item[1].figures["area"])
    if best.figures["area"] >= figures["area"] - _CLEAR_LEAD:
        sentences.append(
            f"A simple rule does as well here: ranking by {name}. The model adds probabilities, but no better order."
        )
    else:
        name, best = max(rules.items(), key=lambda item: item[1].figures["capture_10"])
        if best.figures["capture_10"] >= figures["capture_10"]:
            sentences.append(
                f"For the top 10%, a simple rule does as well: ranking by {name}. The model leads overall."
            )
    if tested.observed.sum() < _FEW_BREAKS:
        sentences.append("With so few breaks in the test, these shares owe much to chance.")
    return sentences


def scores_table(figures: Mapping[str, Mapping[str, float]], data: Dataset) -> Table:
    rows = [
        [
            name[0].upper() + name[1:],
            *(percent(found[f"capture_{share}"], 1) for share in (5, 10, 20)),
            number(found["area"], 3),
            number(found["auc"], 3),
            number(found.get("pred_obs", float("nan")), 2),
        ]
        for name, found in figures.items()
    ]
    headings = [
        "Ranking",
        f"Top 5% of {whole_of(data)}",
        "10%",
        "20%",
        "Area",
        "AUC",
        "Predicted ÷ observed",
    ]
    return Table(headings, rows)
