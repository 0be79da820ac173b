"""The inspection report: what the programme is expected to find."""

import numpy as np

from ...modelling.planning import InspectionPlan
from ..charts import Axis, capture_chart
from ..pages import number, render
from ..tables import Table


def inspection_summary(plan: InspectionPlan) -> list[str]:
    totals, years = plan.years.sum(min_count=1), plan.years.index
    if not totals["pipes"]:
        return [
            "No pipe is left to inspect. Each was left out for a reason that is counted below, or has no consequence."
        ]
    span = f"in {years[0]}" if len(years) == 1 else f"from {years[0]} to {years[-1]}"
    oldest = "" if np.isnan(totals["oldest"]) else f"{totals['oldest']:,.1f} km with the oldest pipes first and "
    sentences = [
        f"Inspecting {totals['km']:,.1f} km {span} is expected to discover {totals['plan']:,.1f} km of poor sewer, "
        f"against {oldest}{totals['random']:,.1f} km at random.",
        f"The {totals['pipes']:,.0f} pipes are joined into {totals['runs']:,.0f} runs, of "
        f"{1000 * totals['km'] / totals['runs']:,.0f} m on average.",
    ]
    if plan.weighted:
        sentences.append("Pipes were weighted by consequence, which gives up some finds for those that matter more.")
    if totals["km"] < 0.9 * plan.km_per_year * len(years):
        sentences.append("There are too few pipes worth inspecting to fill every year.")
    return sentences


def inspection_report(plan: InspectionPlan) -> str:
    totals = np.vstack([np.zeros(3), plan.years[["km", "plan", "oldest"]].cumsum()])
    spent, random = totals[:, 0], plan.years["random"].sum()
    curves = {"this programme": (spent, totals[:, 1]), "oldest first": (spent, totals[:, 2])}
    rows = [
        [
            year,
            number(row["km"], 1),
            number(row["pipes"]),
            number(row["runs"]),
            *(number(row[n], 1) for n in ("plan", "oldest", "random")),
        ]
        for year, row in plan.years.iterrows()
    ]
    return render(
        "inspection_plan.html",
        plan=plan,
        summary=inspection_summary(plan),
        cautions=[],
        chart=capture_chart(curves, Axis("km inspected"), Axis("poor km expected"), random) if random > 0 else None,
        years=Table(["Year", "km", "Pipes", "Runs", "Poor km expected", "Oldest first", "At random"], rows),
    )
