"""What the inspector says and draws for a sewer, a main and a meter.

Every figure in words comes from the layer's own fields. A curve adds the charts and the history.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from qgis.PyQt.QtCore import QCoreApplication, QLocale

from ..modelling.fields import Field
from ..modelling.fields.failure import FAILURE
from ..modelling.fields.meters import ALERTS, METERS
from ..modelling.fields.sewer import CONDITION
from ..modelling.limits import MAX_YEARS_AHEAD
from ..reports.colours import BLUE, GREY, RED, best_to_worst
from .inspector_chart import Chart, Event, Series, round_step

if TYPE_CHECKING:
    from ..modelling.curve_file import Values
    from ..modelling.main_curves import MainCurve
    from ..modelling.meter_curves import MeterWeeks
    from ..modelling.sewer_curves import SewerCurve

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
    return _figure(year) or QCoreApplication.translate("PipeOutlook", "over 100 years off")


def _year_ticks(first: int, last: int) -> list[tuple[float, str]]:
    step = max(int(round_step(last - first, 6)), 1)
    return [(year, str(year)) for year in range(first, last + 1) if year % step == 0]


def _ticks_up_to(top: float, spell: Callable[[float], str]) -> list[tuple[float, str]]:
    step = round_step(top, 5)
    return [(index * step, spell(index * step)) for index in range(math.ceil(top / step - 1e-9) + 1)]


def _years_shown(least: int, *wanted: float) -> int:
    return int(min(max([least, *(years + 2 for years in wanted if not math.isnan(years))]), MAX_YEARS_AHEAD))


def sewer_page(values: "Values", curve: "SewerCurve | None") -> Page:
    year, chance = values.number("base_year"), values.number("p_poor")
    page = Page(
        QCoreApplication.translate("PipeOutlook", "No forecast"), values.text("cond_why"), values.text("cond_note")
    )
    if math.isnan(chance):
        return page
    page.headline = QCoreApplication.translate("PipeOutlook", "{condition} in {year}").format(
        condition=values.text("cond_name").capitalize(), year=_figure(year)
    )
    stated = {0: chance} | values.series("p_poor_", _HORIZONS)
    for ahead, value in stated.items():
        label = QCoreApplication.translate("PipeOutlook", "Chance of poor in {year}")
        page.add(label.format(year=_figure(year + ahead)), _percent(value))
    turning = values.number("poor_year")
    page.add(QCoreApplication.translate("PipeOutlook", "Likely poor from"), _year_or_far(turning))
    page.add(QCoreApplication.translate("PipeOutlook", "Age"), _figure(values.number("cond_age")))
    if curve is None:
        page.add(QCoreApplication.translate("PipeOutlook", "Last inspected"), _figure(values.number("last_insp")))
        return page
    undated = QCoreApplication.translate("PipeOutlook", "undated")
    page.add(
        QCoreApplication.translate("PipeOutlook", "Inspections")
        if curve.all_inspections
        else QCoreApplication.translate("PipeOutlook", "Last inspection"),
        "\n".join(f"{when or undated}: {curve.classes[grade]}" for when, grade in curve.inspections)
        or QCoreApplication.translate("PipeOutlook", "none"),
    )
    page.charts.append(_sewer_chart(curve, stated, _years_shown(40, *stated, turning - year)))
    return page


def _sewer_chart(curve: "SewerCurve", stated: dict[int, float], ahead: int) -> Chart:
    now, colours = curve.base_year, best_to_worst(len(curve.classes))
    laid, years = now - curve.age, range(now, now + ahead + 1)
    chances, series = curve.chances[: ahead + 1], []
    # Poor is lowest, so that its upper edge is the chance of poor.
    for index, name in enumerate(curve.classes):
        top, below = (chances[:, start:].sum(axis=1).tolist() for start in (index, index + 1))
        series.append(Series("area", name, colours[index], years, top, below))
    if ageing := curve.ageing[: curve.age + ahead + 1].tolist():
        label = QCoreApplication.translate("PipeOutlook", "poor among like pipes")
        series.append(Series("dashed", label, "", range(laid, now + ahead + 1), ageing))
    series.append(Series("line", "", RED, years, chances[:, -1].tolist()))
    series.append(Series("dots", "", "", [now + years for years in stated], list(stated.values())))
    events = [Event(when, colours[grade], str(grade + 1)) for when, grade in curve.inspections if when]
    first = min([laid, *(int(event.x) for event in events)])
    return Chart(
        QCoreApplication.translate("PipeOutlook", "Chance of each class, if it is not renewed"),
        (first, now + ahead),
        _year_ticks(first, now + ahead),
        _ticks_up_to(1, "{:.0%}".format),
        series,
        [now],
        QCoreApplication.translate("PipeOutlook", "Inspections, with their class")
        if events
        else QCoreApplication.translate("PipeOutlook", "No dated inspection"),
        events,
        (first, now),
    )


def main_page(values: "Values", curve: "MainCurve | None") -> Page:
    year, rank = values.number("base_year"), values.number("fail_rank")
    page = Page(
        QCoreApplication.translate("PipeOutlook", "No forecast"), values.text("fail_why"), values.text("fail_note")
    )
    stated, likely = values.series("p_fail_", _HORIZONS), values.number("fail_year")
    if not math.isnan(rank):
        headline = QCoreApplication.translate("PipeOutlook", "Number {rank} in the renewal order")
        page.headline = headline.format(rank=_figure(rank, ",.0f"))
        for ahead, value in stated.items():
            label = QCoreApplication.translate("PipeOutlook", "Chance of a break by end of {year}")
            page.add(label.format(year=_figure(year + ahead)), _percent(value))
        page.add(QCoreApplication.translate("PipeOutlook", "A break is likely by"), _year_or_far(likely))
    rate, past = _figure(values.number("fail_rate"), ".3g"), _figure(values.number("n_past"))
    page.add(QCoreApplication.translate("PipeOutlook", "Breaks per km and year"), rate)
    if curve and curve.breaks:
        past += f" ({_break_years(curve.breaks)})"
    page.add(QCoreApplication.translate("PipeOutlook", "Past breaks"), past)
    if curve:
        page.add(QCoreApplication.translate("PipeOutlook", "Breaks before lining"), _break_years(curve.earlier_breaks))
        page.add(
            QCoreApplication.translate("PipeOutlook", "Lined")
            if curve.is_lined
            else QCoreApplication.translate("PipeOutlook", "Laid"),
            str(curve.born),
        )
        page.charts.append(_main_chart(curve, stated, _years_shown(20, *stated, likely - year)))
    return page


def _break_years(years: list[int]) -> str:
    return ", ".join(f"{year} ×{count}" if count > 1 else str(year) for year, count in Counter(years).items())


def _main_chart(curve: "MainCurve", stated: dict[int, float], ahead: int) -> Chart:
    now, chance = curve.base_year, curve.chance[: ahead + 1].tolist()
    first, years = min(curve.records_from, now) - 1, range(now, now + ahead + 1)
    events = [
        Event(year, colour, str(count))
        for breaks, colour in ((curve.earlier_breaks, GREY), (curve.breaks, RED))
        for year, count in Counter(breaks).items()
    ]
    strip = QCoreApplication.translate("PipeOutlook", "Breaks in the records of {first} to {last}")
    return Chart(
        QCoreApplication.translate("PipeOutlook", "Chance of a break, if it is not renewed"),
        (first, now + ahead),
        _year_ticks(first, now + ahead),
        _ticks_up_to(max(chance[-1], 0.05), "{:.0%}".format),
        [
            Series("area", "", RED, years, chance, [0] * len(chance)),
            Series("line", QCoreApplication.translate("PipeOutlook", "at least one by then"), RED, years, chance),
            Series("dots", "", "", [now + years for years in stated], list(stated.values())),
        ],
        [now],
        strip.format(first=curve.records_from, last=now),
        events,
        (first, now),
    )


def meter_page(values: "Values", weeks: "MeterWeeks | None") -> Page:
    alerts = [ALERTS.get(name.strip(), name) for name in values.text("alerts").split(",") if name.strip()]
    reasons = ". ".join(alerts) or QCoreApplication.translate("PipeOutlook", "No alerts")
    headline = QCoreApplication.translate("PipeOutlook", "No profile")
    if number := _figure(values.number("profile")):
        headline = QCoreApplication.translate("PipeOutlook", "Profile {number}: {name}")
        headline = headline.format(number=number, name=values.text("prof_name"))
    page, leak = Page(headline, reasons, values.text("meter_note")), values.number("leak_lph")
    for label, text in (
        (QCoreApplication.translate("PipeOutlook", "Leak (L/h)"), _figure(leak, ",.1f")),
        (QCoreApplication.translate("PipeOutlook", "Leak since"), values.text("leak_from")),
        (
            QCoreApplication.translate("PipeOutlook", "Cubic metres lost so far"),
            _figure(values.number("leak_m3"), ",.1f"),
        ),
        (QCoreApplication.translate("PipeOutlook", "User type"), values.text("use_type")),
        (QCoreApplication.translate("PipeOutlook", "Litres a day"), _figure(values.number("daily_l"), ",.0f")),
        (QCoreApplication.translate("PipeOutlook", "Distance to profile"), _figure(values.number("prof_dist"), ".2f")),
        (QCoreApplication.translate("PipeOutlook", "Hours measured"), _percent(values.number("coverage"))),
    ):
        page.add(label, text)
    if weeks is None:
        return page
    hours = [hour + 0.5 for hour in range(len(weeks.week))]
    if not math.isnan(weeks.week[0]):
        low, value, high = weeks.profile.tolist()
        series = [
            Series("area", QCoreApplication.translate("PipeOutlook", "8 in 10 meters"), "#b9d8ec", hours, high, low),
            Series("line", QCoreApplication.translate("PipeOutlook", "profile"), BLUE, hours, value),
            Series("line", QCoreApplication.translate("PipeOutlook", "this meter"), "", hours, weeks.week.tolist()),
        ]
        title = QCoreApplication.translate("PipeOutlook", "Usual week, from quietest to busiest hour")
        page.charts.append(_week_chart(title, series, 0, [(0, "0"), (0.5, "0.5"), (1, "1")]))
    use = weeks.last_week.tolist()
    if measured := [litres for litres in use if not math.isnan(litres)]:
        series = [Series("line", QCoreApplication.translate("PipeOutlook", "measured"), "", hours, use)]
        if leak > 0:
            label = QCoreApplication.translate("PipeOutlook", "present leak")
            series.append(Series("dashed", label, RED, [0, len(hours)], [leak, leak]))
        title = QCoreApplication.translate("PipeOutlook", "Litres an hour, in the 7 days to {day}")
        ticks = _ticks_up_to(max(1, *measured, leak if leak > 0 else 0), "{:,g}".format)
        page.charts.append(_week_chart(title.format(day=weeks.last_day), series, weeks.start, ticks))
    return page


def _week_chart(title: str, series: list[Series], start: int, ticks: list[tuple[float, str]]) -> Chart:
    """From the hour `start` of the week."""
    days = [
        ((day * 24 + 12 - start) % 168, QLocale().dayName(day + 1, QLocale.FormatType.ShortFormat)) for day in range(7)
    ]
    return Chart(title, (0, 168), days, ticks, series, [(day * 24 - start) % 168 for day in range(7)])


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
