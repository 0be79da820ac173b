"""The renewal report: the scenarios, beside doing nothing and renewing the oldest first."""

import math
from itertools import cycle

from ...modelling.planning import RenewalPlan
from ..charts import DASHED, DOTTED, EDGES, Axis, Mark, chart
from ..colours import GREY, INK, SERIES
from ..pages import number, percent, render
from ..tables import Table


def _outcome(plan: RenewalPlan, value: float) -> str:
    return percent(value, 1) if plan.prospects.is_sewers else number(value, 1)


def renewal_summary(plan: RenewalPlan) -> list[str]:
    first, last = plan.years[[0, -1]]
    nothing, mapped = plan.scenarios[0], plan.mapped
    subject = "the share of sewers in poor condition" if plan.prospects.is_sewers else "the number of breaks a year"
    start = f"goes from {_outcome(plan, nothing.outcome[0])} in {first} to" if last > first else "is"
    sentences = [f"If nothing is renewed, {subject} {start} {_outcome(plan, nothing.outcome[-1])} in {last}."]
    if mapped.budget:
        oldest = next(scenario for scenario in plan.oldest_first if scenario.budget == mapped.budget)
        sentences.append(
            f"With {mapped.budget:,.0f} a year, it is {_outcome(plan, mapped.outcome[-1])} in {last}. The same money "
            f"spent on the oldest pipes first gives {_outcome(plan, oldest.outcome[-1])}."
        )
    if plan.goal is not None and plan.for_goal:
        aim = f"{_outcome(plan, plan.goal)} or less in {last}"
        sentences.append(
            f"No budget reaches {aim}: renewing all there is gives {_outcome(plan, plan.for_goal.outcome[-1])}."
            if math.isnan(plan.budget_needed)
            else f"To reach {aim} takes {plan.budget_needed:,.0f} a year."
        )
    return sentences


def renewal_report(plan: RenewalPlan) -> str:
    def outcome(value: float) -> str:
        return _outcome(plan, value)

    budgets = [
        [
            number(s.budget),
            number(s.spent.sum()),
            number(s.km.sum(), 1),
            outcome(s.outcome[-1]),
            outcome(old.outcome[-1]),
        ]
        for s, old in zip(plan.scenarios, plan.oldest_first, strict=True)
    ]
    mapped, name = plan.mapped, "Poor" if plan.prospects.is_sewers else "Breaks"
    years = zip(plan.years, mapped.spent, mapped.km, mapped.outcome, plan.scenarios[0].outcome, strict=True)
    return render(
        "renewal_plan.html",
        plan=plan,
        summary=renewal_summary(plan),
        cautions=plan.cautions,
        chart=_chart(plan),
        budgets=Table(
            ["Budget a year", "Spent in all", "km renewed", f"{name} in {plan.years[-1]}", "Oldest first"], budgets
        ),
        years=Table(
            ["Year", "Spent", "km renewed", name, "Doing nothing"],
            [
                [year, number(spent), number(km, 1), outcome(ours), outcome(idle)]
                for year, spent, km, ours, idle in years
            ],
        ),
    )


def _chart(plan: RenewalPlan) -> str:
    dots = len(plan.years) < 6
    marks = [Mark(plan.years, plan.scenarios[0].outcome, INK, "doing nothing", 2, dots=dots)]
    colours = cycle(colour for colour in SERIES if colour != "#000000")
    for scenario, oldest in zip(plan.scenarios[1:], plan.oldest_first[1:], strict=True):
        colour, name = next(colours), f"{scenario.budget:,.0f} a year" if len(plan.scenarios) <= 8 else ""
        marks.append(Mark(plan.years, scenario.outcome, colour, name, 2, dots=dots))
        marks.append(Mark(plan.years, oldest.outcome, colour, width=1, dashes=DASHED))
    if plan.goal is not None:
        marks.append(Mark(EDGES, [plan.goal] * 2, GREY, "goal", dashes=DOTTED))
    y = Axis("share of length that is poor", "percent") if plan.prospects.is_sewers else Axis("breaks a year")
    return chart(marks, Axis("year", "whole"), y, wide=True)
