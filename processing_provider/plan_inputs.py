"""What the planning tools share: the consequence, and the map of a plan by year."""

from . import parameters as p
from .writing.styles import Bands

MODULES = [".reading.expressions", ".writing.sinks", "..modelling.planning", "..reports.planning"]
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


class PlanYears:
    """A field of years, in up to five periods."""

    @staticmethod
    def of(verb: str, field: str, first: int, last: int) -> Bands:
        step = -(-(last - first + 1) // len(_SOON_TO_LATE))
        periods = [(start, min(start + step - 1, last)) for start in range(first, last + 1, step)]
        labels: dict[int | str, str] = {a: f"{verb} in {a}" if a == b else f"{verb} {a} to {b}" for a, b in periods}
        bands = [(a, b, _SOON_TO_LATE[rank], 1.3 - rank / 6) for rank, (a, b) in enumerate(periods)]
        return Bands(f"Year to {verb.lower()}", field, labels, "Not planned", bands, _NOT_PLANNED)
