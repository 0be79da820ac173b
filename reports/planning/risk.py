"""The risk report: the matrix in km."""

from itertools import pairwise

from ...modelling.arrays import Floats
from ...modelling.fields.planning import RISK_CLASSES
from ...modelling.planning import Risk
from ..colours import best_to_worst
from ..pages import number, percent, render
from ..tables import Table


def risk_report(risk: Risk, consequence: str = "") -> str:
    measured = risk.matrix["km"].notna().any()
    column, unit, decimals = ("km", "km", 1) if measured else ("pipes", "pipes", 0)
    totals = risk.matrix.groupby("risk_class")[column].sum().reindex(RISK_CLASSES, fill_value=0)
    shares, colours = totals / max(totals.sum(), 1e-300), dict(zip(RISK_CLASSES, best_to_worst(4), strict=True))
    cells = [
        (number(cell[column], decimals), colours[cell["risk_class"]], cell["risk_class"])
        for _, cell in risk.matrix.iterrows()
    ]
    summary = (
        f"Of {totals.sum():,.0f} {unit}, {number(totals['very high'], decimals)} ({shares['very high']:.0%}) are at "
        f"very high risk, and {number(totals['high'], decimals)} ({shares['high']:.0%}) at high risk."
    )
    return render(
        "risk.html",
        risk=risk,
        summary=[
            summary,
            f"The likelihood is {risk.likelihood}." + (f" The consequence is {consequence}" if consequence else ""),
        ],
        cautions=risk.cautions,
        unit=unit,
        consequences=_bands(risk.consequence_bounds),
        rows=[(band, cells[5 * index : 5 * index + 5]) for index, band in enumerate(_bands(risk.likelihood_bounds))][
            ::-1
        ],
        classes=Table(
            ["Risk", unit, "Share"], [[c, number(totals[c], decimals), percent(shares[c], 1)] for c in RISK_CLASSES]
        ),
    )


def _bands(bounds: Floats) -> list[str]:
    words = [
        f"up to {bounds[0]:,.12g}",
        *(f"{low:,.12g} to {high:,.12g}" for low, high in pairwise(bounds)),
        f"over {bounds[-1]:,.12g}",
    ]
    return [f"{band} · {text}" for band, text in enumerate(words, 1)]
