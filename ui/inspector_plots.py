"""What the inspector draws for a sewer, a main and a meter."""

import math
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

from qgis.PyQt.QtCore import QLocale

from ..modelling.limits import MAX_YEARS_AHEAD
from ..processing_provider.translation import tr
from ..reports.colours import BLUE, GREY, RED, best_to_worst
from .inspector_chart import Chart, Event, Series, round_step

if TYPE_CHECKING:
    from ..modelling.curves.main_curves import MainCurve
    from ..modelling.curves.meter_curves import MeterWeeks
    from ..modelling.curves.sewer_curves import SewerCurve


def sewer_chart(curve: "SewerCurve", stated: dict[int, float], turning: float) -> Chart:
    """`stated` are the chances in the fields, by years ahead, and `turning` is the year from which it is poor."""
    ahead = _years_shown(40, *stated, turning - curve.base_year)
    now, colours = curve.base_year, best_to_worst(len(curve.classes))
    laid, years = now - curve.age, range(now, now + ahead + 1)
    chances, series = curve.chances[: ahead + 1], []
    # Poor is lowest, so that its upper edge is the chance of poor.
    for index, name in enumerate(curve.classes):
        top, below = (chances[:, start:].sum(axis=1).tolist() for start in (index, index + 1))
        series.append(Series("area", name, colours[index], years, top, below))
    if ageing := curve.ageing[: curve.age + ahead + 1].tolist():
        label = tr("poor among like pipes")
        series.append(Series("dashed", label, "", range(laid, now + ahead + 1), ageing))
    series.append(Series("line", "", RED, years, chances[:, -1].tolist()))
    series.append(Series("dots", "", "", [now + years for years in stated], list(stated.values())))
    events = [Event(when, colours[grade], str(grade + 1)) for when, grade in curve.inspections if when]
    first = min([laid, *(int(event.x) for event in events)])
    return Chart(
        tr("Chance of each class, if it is not renewed"),
        (first, now + ahead),
        _year_ticks(first, now + ahead),
        _ticks_up_to(1, "{:.0%}".format),
        series,
        [now],
        tr("Inspections, with their class") if events else tr("No dated inspection"),
        events,
        (first, now),
    )


def main_chart(curve: "MainCurve", stated: dict[int, float], likely: float) -> Chart:
    """`stated` are the chances in the fields, by years ahead, and `likely` is the year by which a break is."""
    ahead = _years_shown(20, *stated, likely - curve.base_year)
    now, chance = curve.base_year, curve.chance[: ahead + 1].tolist()
    first, years = min(curve.records_from, now) - 1, range(now, now + ahead + 1)
    events = [
        Event(year, colour, str(count))
        for breaks, colour in ((curve.earlier_breaks, GREY), (curve.breaks, RED))
        for year, count in Counter(breaks).items()
    ]
    strip = tr("Breaks in the records of {first} to {last}")
    return Chart(
        tr("Chance of a break, if it is not renewed"),
        (first, now + ahead),
        _year_ticks(first, now + ahead),
        _ticks_up_to(max(chance[-1], 0.05), "{:.0%}".format),
        [
            Series("area", "", RED, years, chance, [0] * len(chance)),
            Series("line", tr("at least one by then"), RED, years, chance),
            Series("dots", "", "", [now + years for years in stated], list(stated.values())),
        ],
        [now],
        strip.format(first=curve.records_from, last=now),
        events,
        (first, now),
    )


def meter_charts(weeks: "MeterWeeks", leak: float) -> list[Chart]:
    charts = []
    hours = [hour + 0.5 for hour in range(len(weeks.week))]
    if not math.isnan(weeks.week[0]):
        low, value, high = weeks.profile.tolist()
        series = [
            Series("area", tr("8 in 10 meters"), "#b9d8ec", hours, high, low),
            Series("line", tr("profile"), BLUE, hours, value),
            Series("line", tr("this meter"), "", hours, weeks.week.tolist()),
        ]
        title = tr("Usual week, from quietest to busiest hour")
        charts.append(_week_chart(title, series, 0, [(0, "0"), (0.5, "0.5"), (1, "1")]))
    use = weeks.last_week.tolist()
    if measured := [litres for litres in use if not math.isnan(litres)]:
        series = [Series("line", tr("measured"), "", hours, use)]
        if leak > 0:
            label = tr("present leak")
            series.append(Series("dashed", label, RED, [0, len(hours)], [leak, leak]))
        title = tr("Litres an hour, in the 7 days to {day}")
        ticks = _ticks_up_to(max(1, *measured, leak if leak > 0 else 0), "{:,g}".format)
        charts.append(_week_chart(title.format(day=weeks.last_day), series, weeks.start, ticks))
    return charts


def _week_chart(title: str, series: list[Series], start: int, ticks: list[tuple[float, str]]) -> Chart:
    """From the hour `start` of the week."""
    days = [
        ((day * 24 + 12 - start) % 168, QLocale().dayName(day + 1, QLocale.FormatType.ShortFormat)) for day in range(7)
    ]
    return Chart(title, (0, 168), days, ticks, series, [(day * 24 - start) % 168 for day in range(7)])


def _year_ticks(first: int, last: int) -> list[tuple[float, str]]:
    step = max(int(round_step(last - first, 6)), 1)
    return [(year, str(year)) for year in range(first + -first % step, last + 1, step)]


def _ticks_up_to(top: float, spell: Callable[[float], str]) -> list[tuple[float, str]]:
    step = round_step(top, 5)
    return [(index * step, spell(index * step)) for index in range(math.ceil(top / step - 1e-9) + 1)]


def _years_shown(least: int, *wanted: float) -> int:
    return int(min(max([least, *(years + 2 for years in wanted if not math.isnan(years))]), MAX_YEARS_AHEAD))
