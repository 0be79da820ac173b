"""The parameters that describe a pipe network, alike in every tool that learns from one."""

from typing import TYPE_CHECKING

from . import parameters as p
from .run import Run

if TYPE_CHECKING:
    from ..modelling.network import NetworkFields


def length_parameters(parent: str) -> list[p.Parameter]:
    return [
        p.field("LENGTH", "Length", "A length field. Without one, the length of the line is used.", parent),
        p.choice("LENGTH_UNIT", "Length unit", "The unit of the length field.", ["m", "ft"]),
    ]


def network_parameters(installed_help: str, usual_installed: str | None = None) -> list[p.Parameter]:
    def field(name: str, label: str, help_text: str) -> p.Parameter:
        return p.field(name, label, help_text, "PIPES")

    return [
        p.layer("PIPES", "Pipes", "One feature per pipe: lines, points or a plain table, in any CRS."),
        field("PIPE_ID", "Pipe id", "The id by which other tables refer to a pipe."),
        p.field("INSTALLED", "Installation year or date", installed_help, "PIPES", usual_installed),
        field("MATERIAL", "Material", "Letter case and spaces do not matter."),
        field("DIAMETER", "Diameter", "For pipes that are not round, the height or the width."),
        p.fields(
            "PREDICTORS",
            "Further predictors",
            "Other fields that may bear on ageing, such as depth, soil or district. Leave out any that is filled in "
            "from inspections or repairs.",
            "PIPES",
        ),
        *p.advanced(
            p.choice(
                "DIAMETER_UNIT",
                "Diameter unit",
                "auto goes by the usual size of a pipe.",
                ["auto", "mm", "cm", "in", "m"],
            ),
            *length_parameters("PIPES"),
            p.fields(
                "CATEGORICAL", "Predictors whose numbers are codes", "Such as a soil type stored as 1, 2, 3.", "PIPES"
            ),
            p.text("MISSING_VALUES", "Values that mean unknown", "Such as -1,999,XX. Blanks and n/a always do."),
            field(
                "REHABILITATED",
                "Year or date of lining",
                "A lined pipe starts afresh; its earlier records still teach.",
            ),
            field("RETIRED", "Year or date of retirement", "A retired pipe counts in training, but gets no forecast."),
        ),
    ]


def read_network_fields(run: Run) -> "NetworkFields":
    from ..modelling.columns.column import find_field
    from ..modelling.network import NetworkFields

    predictors, categorical = run.fields("PREDICTORS"), run.fields("CATEGORICAL")
    coded = run.layers["PIPES"].coded_fields()
    return NetworkFields(
        pipe_id=run.text("PIPE_ID"),
        installed=run.text("INSTALLED"),
        material=run.text("MATERIAL"),
        diameter=run.text("DIAMETER"),
        diameter_unit=run.choice("DIAMETER_UNIT"),
        length=run.text("LENGTH"),
        length_unit=run.choice("LENGTH_UNIT"),
        predictors=predictors,
        categorical=categorical + [name for name in predictors if name not in categorical and find_field(name, coded)],
        missing_values=run.items("MISSING_VALUES"),
        rehabilitated=run.text("REHABILITATED"),
        retired=run.text("RETIRED"),
    )
