"""What the inspector says of a sewer, a main and a meter.

Every figure in words comes from the layer's own fields. A curve adds the charts and the history.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..modelling.fields import Field
from ..modelling.fields.failure import FAILURE
from ..modelling.fields.meters import ALERTS, METERS
from ..modelling.fields.sewer import CONDITION
from ..modelling.limits import MAX_YEARS_AHEAD
from ..processing_provider.translation import tr
from .inspector_chart import Chart
from .inspector_plots import main_chart, meter_charts, sewer_chart

if TYPE_CHECKING:
    from ..modelling.curves.curve_file import Values
    from ..modelling.curves.main_curves import MainCurve
    from ..modelling.curves.meter_curves import MeterWeeks
    from ..modelling.curves.sewer_curves import SewerCurve

_HORIZONS = range(1, MAX_YEARS_AHEAD + 1)


@dataclass
class Page:
    headline: str
    reasons: str
    note: str
    facts: list[tuple[str, str]] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)

    def add(self, label: str, text: str) -> None:
        if text:
            self.facts.append((label, text))


@dataclass(frozen=True)
class Topic:
    """`module` finds the curves, after `libraries`. `field` names the result where a layer has several."""

    fields: Sequence[Field]
    field: str
    module: str
    libraries: Sequence[str]
    page: Callable[["Values", Any], Page]


def _percent(chance: float) -> str:
    if math.isnan(chance):
        return ""
    if 0 < chance < 0.001 or 0.999 < chance < 1:
        return "< 0.1%" if chance < 0.5 else "> 99.9%"
    return f"{chance:.0%}" if 0.1 <= chance <= 0.99 or chance in (0, 1) else f"{chance:.1%}"


def _figure(number: float, form: str = ".0f") -> str:
    return "" if math.isnan(number) else format(number, form)


def _year_or_far(year: float) -> str:
    return _figure(year) or tr("over 100 years off")


def sewer_page(values: "Values", curve: "SewerCurve | None") -> Page:
    year, chance = values.number("base_year"), values.number("p_poor")
    page = Page(tr("No forecast"), values.text("cond_why"), values.text("cond_note"))
    if math.isnan(chance):
        return page
    page.headline = tr("{condition} in {year}").format(
        condition=values.text("cond_name").capitalize(), year=_figure(year)
    )
    stated = {0: chance} | values.series("p_poor_", _HORIZONS)
    for ahead, value in stated.items():
        label = tr("Chance of poor in {year}")
        page.add(label.format(year=_figure(year + ahead)), _percent(value))
    turning = values.number("poor_year")
    page.add(tr("Likely poor from"), _year_or_far(turning))
    page.add(tr("Age"), _figure(values.number("cond_age")))
    if curve is None:
        page.add(tr("Last inspected"), _figure(values.number("last_insp")))
        return page
    undated = tr("undated")
    page.add(
        tr("Inspections") if curve.all_inspections else tr("Last inspection"),
        "\n".join(f"{when or undated}: {curve.classes[grade]}" for when, grade in curve.inspections) or tr("none"),
    )
    page.charts.append(sewer_chart(curve, stated, turning))
    return page


def main_page(values: "Values", curve: "MainCurve | None") -> Page:
    year, rank = values.number("base_year"), values.number("fail_rank")
    page = Page(tr("No forecast"), values.text("fail_why"), values.text("fail_note"))
    stated, likely = values.series("p_fail_", _HORIZONS), values.number("fail_year")
    if not math.isnan(rank):
        headline = tr("Number {rank} in the renewal order")
        page.headline = headline.format(rank=_figure(rank, ",.0f"))
        for ahead, value in stated.items():
            label = tr("Chance of a break by end of {year}")
            page.add(label.format(year=_figure(year + ahead)), _percent(value))
        page.add(tr("A break is likely by"), _year_or_far(likely))
    rate, past = _figure(values.number("fail_rate"), ".3g"), _figure(values.number("n_past"))
    page.add(tr("Breaks per km and year"), rate)
    if curve and curve.breaks:
        past += f" ({_break_years(curve.breaks)})"
    page.add(tr("Past breaks"), past)
    if curve:
        page.add(tr("Breaks before lining"), _break_years(curve.earlier_breaks))
        page.add(
            tr("Lined") if curve.is_lined else tr("Laid"),
            str(curve.born),
        )
        page.charts.append(main_chart(curve, stated, likely))
    return page


def _break_years(years: list[int]) -> str:
    return ", ".join(f"{year} ×{count}" if count > 1 else str(year) for year, count in Counter(years).items())


def meter_page(values: "Values", weeks: "MeterWeeks | None") -> Page:
    alerts = [ALERTS.get(name.strip(), name) for name in values.text("alerts").split(",") if name.strip()]
    reasons = ". ".join(alerts) or tr("No alerts")
    headline = tr("No profile")
    if number := _figure(values.number("profile")):
        headline = tr("Profile {number}: {name}")
        headline = headline.format(number=number, name=values.text("prof_name"))
    page, leak = Page(headline, reasons, values.text("meter_note")), values.number("leak_lph")
    for label, text in (
        (tr("Leak (L/h)"), _figure(leak, ",.1f")),
        (tr("Leak since"), values.text("leak_from")),
        (
            tr("Cubic metres lost so far"),
            _figure(values.number("leak_m3"), ",.1f"),
        ),
        (tr("User type"), values.text("use_type")),
        (tr("Litres a day"), _figure(values.number("daily_l"), ",.0f")),
        (tr("Distance to profile"), _figure(values.number("prof_dist"), ".2f")),
        (tr("Hours measured"), _percent(values.number("coverage"))),
    ):
        page.add(label, text)
    if weeks is not None:
        page.charts += meter_charts(weeks, leak)
    return page


TOPICS = [
    Topic(
        CONDITION,
        "p_poor",
        "sewer_curves",
        ("numpy", "pandas", "shapely", "scipy", "numba", "threadpoolctl"),
        sewer_page,
    ),
    Topic(FAILURE, "fail_rank", "main_curves", ("numpy",), main_page),
    Topic(METERS, "daily_l", "meter_curves", ("numpy",), meter_page),
]
