import re
from typing import TYPE_CHECKING

from ...modelling.errors import InputError
from ...modelling.fields import Field
from ...modelling.fields.failure import MEASURES
from ...modelling.progress import Progress
from .. import parameters as p
from ..base import TABLES, Algorithm
from ..failure_inputs import require_both_or_no_crs
from ..run import Run

if TYPE_CHECKING:
    import pandas as pd

_MAX_METRES = 5000
_KINDS = {"i": int, "f": float}


class AddSurroundings(Algorithm):
    identifier = "addsurroundings"
    title = "Add surroundings"
    topic = "Water mains"
    summary = (
        "Adds one predictor from another layer: a count of valves, connections or trees, the distance to a tram line, "
        "or the soil or land use around. It serves mains, sewers and meters alike. Distances are in metres in any CRS."
    )
    keywords = "predictor,count,distance,soil,valves,trees,join"
    libraries = TABLES | {"threadpoolctl": "threadpoolctl"}
    modules = (".reading.frames", ".writing.sinks", "..modelling.surroundings")

    def parameters(self) -> list[p.Parameter]:
        return [
            p.layer("INPUT", "Pipes or meters", "The layer that gets the new field."),
            p.layer("FEATURES", "Surroundings", "Points, lines or polygons, in any CRS."),
            p.choice(
                "MEASURE",
                "Measure",
                "count: the features within the distance. distance: the metres to the nearest, however far. "
                "attribute: the value that covers most of the pipe or, failing that, the nearest within the distance.",
                MEASURES,
            ),
            p.field("FIELD", "Field to take", "For attribute.", "FEATURES"),
            p.decimal("DISTANCE", "Distance (m)", "For count and attribute.", 10, 0, _MAX_METRES),
            p.field(
                "GROUP_BY",
                "Street section",
                "For count: every pipe gets the count for its whole section, in which a feature counts once.",
                "INPUT",
            ),
            p.text("NAME", "Name of the new field", "Letters, digits and underscores, not yet in use.", "nearby"),
            p.output_layer("OUTPUT", "With surroundings", "The input, in its order, with the new field."),
        ]

    def execute(self, run: Run) -> None:
        import pandas as pd

        from ..reading.frames import read_layer
        from ..writing.sinks import write_layer

        progress, source, others, name = run.progress, run.layers["INPUT"], run.layers["FEATURES"], _checked_name(run)
        require_both_or_no_crs(source, others)
        crs, reading = source.metric_crs(run.context), progress.part(0, 0.3, "Reading the layers")
        layer = read_layer(source, [run.text("GROUP_BY")], run.context, reading, crs, keep_features=True)
        features = read_layer(others, [run.text("FIELD")], run.context, progress.part(0.3, 0.5), crs).frame
        values = _measure(run, layer.frame, features, progress.part(0.5, 0.7, "Measuring"))
        if empty := int(values.isna().sum()):
            run.warn([f"'{name}' is empty for {empty:,} of {len(values):,} rows: no geometry, or nothing in reach."])
        elif run.choice("MEASURE") == "count" and not values.any():
            run.warn(["No feature lies within DISTANCE of any row. Check it, and the CRS of both layers."])
        field = Field(name, _KINDS.get(values.dtype.kind, str), name, "")
        kept = list(range(source.fields.count()))
        write_layer(run, "OUTPUT", layer, kept, pd.DataFrame({name: values}), [field], [], progress.part(0.7, 1))


def _checked_name(run: Run) -> str:
    from ...modelling.columns.column import SHAPEFILE_NAME_LENGTH

    name, source, place = run.text("NAME").strip(), run.layers["INPUT"], run.destinations.get("OUTPUT")
    longest = SHAPEFILE_NAME_LENGTH if place and place.suffix == ".shp" else 60
    if not re.fullmatch(r"[^\W\d]\w*", name) or len(name) > longest:
        raise InputError(f"NAME must be up to {longest} letters, digits or underscores, such as valves, not '{name}'.")
    if name.casefold() in {"fid", "geom", "geometry", *(found.casefold() for found in source.fields.names())}:
        raise InputError(f"The name '{name}' is taken in '{source.name}'. Choose another NAME.")
    return name


def _measure(run: Run, inputs: "pd.DataFrame", features: "pd.DataFrame", progress: Progress) -> "pd.Series":
    import pandas as pd

    from ...modelling.columns import Table
    from ...modelling.surroundings import count_near, distance_to, feature_around

    measure, distance = run.choice("MEASURE"), run.decimal("DISTANCE")
    if measure == "count":
        return pd.Series(run.compute(count_near, inputs, features, distance, run.text("GROUP_BY"), progress)).astype(
            "Int64"
        )
    if run.text("GROUP_BY"):
        raise InputError("GROUP_BY serves MEASURE=count only. Leave it empty.")
    if measure == "distance":
        return pd.Series(run.compute(distance_to, inputs, features, progress))
    if not run.text("FIELD"):
        raise InputError("MEASURE=attribute needs FIELD, the field of the surroundings to take.")
    values = features[Table.of(features, "features").field(run.text("FIELD"))].reset_index(drop=True)
    # A whole number too large for the field is kept as text.
    if values.dtype.kind == "i" and (values.abs() >= 2**31).any():
        values = values.astype("string").astype(object)
    elif values.dtype.kind == "O":
        values = values.map(str, na_action="ignore").astype(object)
    return values.reindex(run.compute(feature_around, inputs, features, distance, values, progress)).reset_index(
        drop=True
    )
