"""What the planning tools share: the consequence, and the map of a plan by year."""

from collections.abc import Sequence
from dataclasses import dataclass

from qgis.core import Qgis, QgsExpression, QgsFeatureRenderer, QgsGraduatedSymbolRenderer, QgsRendererRange

from . import parameters as p
from .styles import Look, symbol

MODULES = [".expressions", ".sinks", "..modelling.planning", "..reports.planning"]
# From the first years, dark and bold, to the last. They differ in lightness, so they need no colour vision.
_SOON_TO_LATE = ["#3b0f70", "#b5367a", "#f7705c", "#f0b429", "#7fc6a4"]
_NOT_PLANNED = "#cfd5da"


def consequence_parameter(parent: str, optional: bool) -> p.Parameter:
    help_text = (
        "How bad a failure of each pipe would be, best as a score from 1 to 5. Examples: "
        'scale_linear("diameter", 150, 1000, 1, 5) ; '
        "if(\"road_class\" = 'Main road', 4, 2) ; "
        "if(overlay_nearest('hospitals', max_distance:=200), 5, 1)"
    )
    return p.expression("CONSEQUENCE", "Consequence of failure", help_text, parent, optional)


@dataclass(frozen=True)
class PlanYears(Look):
    """A field of years, in up to five periods."""

    periods: Sequence[tuple[int, int]] = ()

    @classmethod
    def of(cls, verb: str, field: str, first: int, last: int) -> "PlanYears":
        step = -(-(last - first + 1) // len(_SOON_TO_LATE))
        periods = [(start, min(start + step - 1, last)) for start in range(first, last + 1, step)]
        labels: dict[int | str, str] = {a: f"{verb} in {a}" if a == b else f"{verb} {a} to {b}" for a, b in periods}
        return cls(f"Year to {verb.lower()}", field, labels, "Not planned", periods)

    def renderer(self, geometry: Qgis.GeometryType) -> QgsFeatureRenderer:
        ranges = [
            QgsRendererRange(first, last, symbol(geometry, colour, 1.3 - rank / 6, 9 - rank), self.labels[first])
            for rank, ((first, last), colour) in enumerate(zip(self.periods, _SOON_TO_LATE, strict=False))
        ]
        ranges.append(QgsRendererRange(0, 0, symbol(geometry, _NOT_PLANNED, 0, 0), self.empty_label))
        renderer = QgsGraduatedSymbolRenderer(f"coalesce({QgsExpression.quotedColumnRef(self.field)}, 0)", ranges)
        renderer.setUsingSymbolLevels(True)
        return renderer
