"""Map styles, applied when a result is loaded and saved with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsExpression,
    QgsFeatureRenderer,
    QgsGraduatedSymbolRenderer,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingUtils,
    QgsRendererCategory,
    QgsRendererRange,
    QgsSymbol,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor

from ...reports.colours import GREY, best_to_worst
from ..compat import save_style_in_database
from ..guard import place_of_layer
from .curve_store import carry_curves

_NO_LIMIT = 1e12


@dataclass(frozen=True)
class Look:
    """A named style for a field of classes, with `labels` from best to worst."""

    name: str
    field: str
    labels: Mapping[int | str, str]
    empty_label: str

    def renderer(self, geometry: Qgis.GeometryType) -> QgsFeatureRenderer:
        count = len(self.labels)
        categories = [
            QgsRendererCategory(value, symbol(geometry, colour, rank / (count - 1), rank + 1), label)
            for rank, ((value, label), colour) in enumerate(zip(self.labels.items(), best_to_worst(count), strict=True))
        ]
        categories.append(QgsRendererCategory("", symbol(geometry, GREY, 0, 0), self.empty_label))
        renderer = QgsCategorizedSymbolRenderer(self.field, categories)
        renderer.setUsingSymbolLevels(True)
        return renderer


@dataclass(frozen=True)
class Bands(Look):
    """A named style for a field of numbers. Each of the `labels` has a range, a colour and an emphasis in `bands`."""

    bands: Sequence[tuple[float, float, str, float]]
    empty_colour: str = GREY

    def renderer(self, geometry: Qgis.GeometryType) -> QgsFeatureRenderer:
        levels = sorted(emphasis for *_, emphasis in self.bands)
        ranges = [
            QgsRendererRange(low, high, symbol(geometry, colour, emphasis, levels.index(emphasis) + 1), label)
            for (low, high, colour, emphasis), label in zip(self.bands, self.labels.values(), strict=True)
        ]
        ranges.append(QgsRendererRange(-1, -1, symbol(geometry, self.empty_colour, 0, 0), self.empty_label))
        # A graduated style does not draw empty values at all.
        renderer = QgsGraduatedSymbolRenderer(f"coalesce({QgsExpression.quotedColumnRef(self.field)}, -1)", ranges)
        renderer.setUsingSymbolLevels(True)
        return renderer

    @classmethod
    def of(cls, name: str, field: str, bounds: Sequence[float], number: str, unit: str, empty_label: str) -> "Bands":
        """Below, between and above the `bounds`. `number` is the format of a bound, such as '.0%'."""
        words = [format(bound, number) for bound in bounds]
        labels = [f"Up to {words[0]}", *(f"{low} to {high}" for low, high in pairwise(words)), f"Over {words[-1]}"]
        spans = zip(pairwise([0, *bounds, _NO_LIMIT]), best_to_worst(len(labels)), strict=True)
        bands = [(low, high, colour, rank / len(bounds)) for rank, ((low, high), colour) in enumerate(spans)]
        return cls(name, field, {rank: f"{label} {unit}" for rank, label in enumerate(labels)}, empty_label, bands)


def symbol(geometry: Qgis.GeometryType, colour: str, emphasis: float, level: int) -> QgsSymbol:
    """Worse is bolder and drawn on top, so that the map does not rest on colour alone."""
    made = QgsSymbol.defaultSymbol(geometry)
    made.setColor(QColor(colour))
    first = made.symbolLayer(0)
    first.setRenderingPass(level)
    if geometry == Qgis.GeometryType.Line:
        made.setWidth(0.3 + 0.4 * emphasis)
        first.setPenCapStyle(Qt.PenCapStyle.RoundCap)
    elif geometry == Qgis.GeometryType.Point:
        made.setSize(1.4 + 0.7 * emphasis)
        first.setStrokeStyle(Qt.PenStyle.NoPen)
    return made


def dress(
    destination: str,
    aliases: Mapping[str, str],
    looks: Sequence[Look],
    spare_qml: bool,
    feedback: QgsProcessingFeedback,
    context: QgsProcessingContext,
) -> None:
    """The first look is the default. A GeoPackage holds them all; other files get the first as a .qml."""
    layer = QgsProcessingUtils.mapLayerFromString(destination, context)
    if not isinstance(layer, QgsVectorLayer):
        return
    place = place_of_layer(layer)
    if place.is_file:
        # The project may already show this file as an earlier run left it.
        layer.reload()
    # A tool that predicts has saved its own curves.
    if not any(name.endswith(("base_year", "prof_dist")) for name in aliases):
        carry_curves(layer, place)
    for name, alias in aliases.items():
        layer.setFieldAlias(layer.fields().lookupField(name), alias)
    looks = looks if layer.isSpatial() else []
    problems = []
    for look in reversed(looks):
        layer.setRenderer(look.renderer(layer.geometryType()))
        if place.suffix == ".gpkg":
            problems.append(save_style_in_database(layer, look.name, look is looks[0]))
    if place.is_file and place.suffix != ".gpkg" and not spare_qml:
        message, saved = layer.saveNamedStyle(str(Path(place.store).with_suffix(".qml")))
        problems.append("" if saved else message)
    for problem in filter(None, problems):
        feedback.pushWarning(f"The style could not be saved with the layer: {problem}")
