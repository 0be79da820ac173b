"""The map of the meters: a colour for each profile, with a mark around each alert."""

from dataclasses import dataclass

from qgis.core import (
    Qgis,
    QgsCentroidFillSymbolLayer,
    QgsExpression,
    QgsFeatureRenderer,
    QgsMarkerLineSymbolLayer,
    QgsMarkerSymbol,
    QgsRuleBasedRenderer,
    QgsSymbol,
)

from ...reports.colours import GREY, INK, RED
from ...reports.meters.colours import profile_colour
from .styles import Look, symbol

# A label, the alerts that it stands for, and the mark's shape, colour and size.
_MARKS = [
    ("Leak", ["leak"], "circle", RED, 4.4),
    ("Burst", ["burst"], "star", RED, 6.4),
    ("Still or reversed", ["stopped", "no_use", "reverse"], "square", INK, 3.6),
    ("Unusual or mismatch", ["unusual", "type_mismatch"], "diamond", INK, 4.4),
    ("No data", ["no_data"], "cross2", INK, 2.6),
]


@dataclass(frozen=True)
class MeterLook(Look):
    """`labels` are the profiles' names, and `alerts` is the field that lists each meter's alerts."""

    alerts: str

    def renderer(self, geometry: Qgis.GeometryType) -> QgsFeatureRenderer:
        root = QgsRuleBasedRenderer.Rule(None)

        def add(drawn: QgsSymbol, condition: str, label: str) -> None:
            root.appendChild(QgsRuleBasedRenderer.Rule(drawn, filterExp=condition, label=label))

        profile, alerts = map(QgsExpression.quotedColumnRef, (self.field, self.alerts))
        for number, label in self.labels.items():
            add(symbol(geometry, profile_colour(int(number)), 1, int(number)), f"{profile} = {number}", label)
        add(symbol(geometry, GREY, 0, 0), f"{profile} IS NULL", self.empty_label)
        for label, names, shape, colour, size in _MARKS:
            condition = " OR ".join(f"{alerts} LIKE '%{name}%'" for name in names)
            add(_mark(geometry, shape, colour, size, len(self.labels) + 1), condition, label)
        renderer = QgsRuleBasedRenderer(root)
        renderer.setUsingSymbolLevels(True)
        return renderer


def _mark(geometry: Qgis.GeometryType, shape: str, colour: str, size: float, level: int) -> QgsSymbol:
    """Hollow, so that the profile's colour shows through. Lines and parcels get it at their middle."""
    outline = {"name": shape, "color": "0,0,0,0", "outline_color": colour, "outline_width": "0.45", "size": str(size)}
    made = QgsMarkerSymbol.createSimple(outline)
    if geometry != Qgis.GeometryType.Point:
        carrier = QgsCentroidFillSymbolLayer()
        if geometry == Qgis.GeometryType.Line:
            carrier = QgsMarkerLineSymbolLayer()
            carrier.setPlacements(Qgis.MarkerLinePlacement.CentralPoint)
        carrier.setSubSymbol(made)
        made = QgsSymbol.defaultSymbol(geometry)
        made.changeSymbolLayer(0, carrier)
    made.symbolLayer(0).setRenderingPass(level)
    return made
