"""A small chart that Qt paints itself: it needs no library, is sharp at any size and follows the theme."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from qgis.PyQt.QtCore import QPointF, QRectF, Qt
from qgis.PyQt.QtGui import QColor, QPainter, QPalette, QPen, QPolygonF
from qgis.PyQt.QtWidgets import QSizePolicy, QWidget

Numbers = Sequence[float]


@dataclass(frozen=True)
class Series:
    """`style` is line, dashed, dots or area. An area lies between `y` and `below`. No colour means the text's."""

    style: str
    label: str
    colour: str
    x: Numbers
    y: Numbers
    below: Numbers = ()

    def __post_init__(self) -> None:
        # An error while painting would come back with every repaint.
        drawn = [y for y in (*self.y, *self.below) if not (math.isnan(y) and self.style in ("line", "dashed"))]
        lengths = {len(self.x), len(self.y), len(self.below if self.style == "area" else self.y)}
        if len(lengths) > 1 or not all(map(math.isfinite, drawn)):
            raise ValueError("the curve cannot be drawn")


@dataclass(frozen=True)
class Event:
    """A mark on the strip under the chart."""

    x: float
    colour: str
    text: str = ""


@dataclass(frozen=True)
class Chart:
    """`rules` are upright lines, and `watched` the stretch of the strip in which events could be seen."""

    title: str
    x_range: tuple[float, float]
    x_ticks: Sequence[tuple[float, str]]
    y_ticks: Sequence[tuple[float, str]]
    series: Sequence[Series]
    rules: Numbers = ()
    strip: str = ""
    events: Sequence[Event] = field(default_factory=list)
    watched: tuple[float, float] | None = None


def round_step(span: float, most: int) -> float:
    """A round step that covers `span` in at most `most` steps."""
    power = 10.0 ** math.floor(math.log10(span / most))
    return next((factor * power for factor in (1, 2, 5) if factor * power * most >= span), 10 * power)


class ChartView(QWidget):
    def __init__(self, chart: Chart) -> None:
        super().__init__()
        self.chart = chart
        self.setAccessibleName(chart.title)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setFixedHeight(self.fontMetrics().height() * (17 if chart.strip else 12))

    def paintEvent(self, _event: Any) -> None:
        chart, metrics = self.chart, self.fontMetrics()
        line, ink = metrics.height(), self.palette().color(QPalette.ColorRole.Text)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(self.rect(), self.palette().base())
            painter.setPen(ink)
            painter.drawText(QPointF(4, line), chart.title)
            top = self._legend(painter, ink) + line
            left = max(metrics.horizontalAdvance(text) for _, text in chart.y_ticks) + 10
            bottom = self.height() - line * (3.9 if chart.strip else 1.4)
            self.plot = QRectF(left, top, self.width() - left - line, bottom - top)
            self._axes(painter, ink)
            painter.setClipRect(self.plot.adjusted(-4, -4, 4, 4))
            for series in chart.series:
                self._series(painter, series, ink)
            painter.setPen(QPen(_faint(ink, 70), 1))
            for x in chart.rules:
                painter.drawLine(self._point(x, 0), self._point(x, chart.y_ticks[-1][0]))
            painter.setClipping(False)
            if chart.strip:
                self._strip(painter, ink)

    def _point(self, x: float, y: float) -> QPointF:
        (first, last), plot = self.chart.x_range, self.plot
        return QPointF(
            plot.left() + plot.width() * (x - first) / (last - first),
            plot.bottom() - plot.height() * y / self.chart.y_ticks[-1][0],
        )

    def _legend(self, painter: QPainter, ink: QColor) -> float:
        """Gives the height at which it ends."""
        metrics = self.fontMetrics()
        line, x = metrics.height(), 4.0
        y = 2.1 * line
        for series in self.chart.series:
            if not series.label:
                continue
            width = 22 + metrics.horizontalAdvance(series.label)
            if x > 4 and x + width > self.width():
                x, y = 4, y + line
            middle = y - 0.3 * line
            if series.style == "area":
                painter.fillRect(QRectF(x + 4, middle - 5, 14, 10), _faint(QColor(series.colour), 150))
            else:
                painter.setPen(_pen(series, ink))
                painter.drawLine(QPointF(x, middle), QPointF(x + 18, middle))
            painter.setPen(ink)
            painter.drawText(QPointF(x + 22, y), series.label)
            x += width + 10
        return y

    def _axes(self, painter: QPainter, ink: QColor) -> None:
        metrics, plot = self.fontMetrics(), self.plot
        for value, text in self.chart.y_ticks:
            y = self._point(0, value).y()
            painter.setPen(_faint(ink, 35))
            painter.drawLine(QPointF(plot.left(), y), QPointF(plot.right(), y))
            painter.setPen(ink)
            painter.drawText(
                QPointF(plot.left() - 6 - metrics.horizontalAdvance(text), y + metrics.ascent() / 2.5), text
            )
        for value, text in self.chart.x_ticks:
            x = self._point(value, 0).x() - metrics.horizontalAdvance(text) / 2
            painter.drawText(QPointF(x, plot.bottom() + metrics.height()), text)

    def _series(self, painter: QPainter, series: Series, ink: QColor) -> None:
        points = [None if math.isnan(y) else self._point(x, y) for x, y in zip(series.x, series.y, strict=True)]
        if series.style == "area":
            back = [self._point(x, y) for x, y in zip(series.x, series.below, strict=True)]
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(_faint(QColor(series.colour), 150))
            painter.drawPolygon(QPolygonF([*points, *reversed(back)]))
        elif series.style == "dots":
            painter.setPen(QPen(self.palette().color(QPalette.ColorRole.Base), 1))
            painter.setBrush(QColor(series.colour or ink))
            for point in points:
                painter.drawEllipse(point, 3.5, 3.5)
        else:
            painter.setPen(_pen(series, ink))
            # A gap in the data is a gap in the line.
            for is_gap, stretch in groupby(points, lambda point: point is None):
                if not is_gap:
                    some = list(stretch)
                    painter.drawPolyline(QPolygonF(some if len(some) > 1 else [some[0], some[0] + QPointF(1, 0)]))

    def _strip(self, painter: QPainter, ink: QColor) -> None:
        chart, line = self.chart, self.fontMetrics().height()
        y, radius = self.plot.bottom() + 2 * line, 0.42 * line
        first, last = (self._point(x, 0).x() for x in chart.watched or chart.x_range)
        painter.fillRect(QRectF(first, y - 2, last - first, 4), _faint(ink, 45))
        painter.setPen(ink)
        painter.drawText(QPointF(self.plot.left(), y + 1.5 * line), chart.strip)
        font = painter.font()
        font.setPixelSize(round(0.66 * line))
        font.setBold(True)
        painter.setFont(font)
        for event in chart.events:
            centre, colour = QPointF(self._point(event.x, 0).x(), y), QColor(event.colour)
            painter.setPen(QPen(self.palette().color(QPalette.ColorRole.Base), 1))
            painter.setBrush(colour)
            painter.drawEllipse(centre, radius, radius)
            painter.setPen(QColor("black" if colour.lightness() > 135 else "white"))
            box = QRectF(centre.x() - line, y - line, 2 * line, 2 * line)
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, event.text)


def _faint(colour: QColor, alpha: int) -> QColor:
    return QColor(colour.red(), colour.green(), colour.blue(), alpha)


def _pen(series: Series, ink: QColor) -> QPen:
    dashed = series.style == "dashed"
    width = 1.2 if dashed or len(series.x) > 150 else 2
    return QPen(QColor(series.colour or ink), width, Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine)
