"""The inputs that the water-main tools share, and reading their two layers."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from ..modelling.errors import InputError
from ..modelling.fields.failure import MAX_LINK_METRES
from ..modelling.limits import FIRST_YEAR, LAST_YEAR
from ..modelling.progress import Progress
from . import parameters as p
from .network_inputs import network_parameters, read_network_fields
from .reading.sources import Source
from .run import Run

if TYPE_CHECKING:
    from ..modelling.failure import BreakFields, NetworkFields
    from ..modelling.failure.dataset import Dataset
    from .reading.frames import Layer

MODULES = [".reading.frames", ".writing.sinks", "..modelling.failure", "..reports.failure"]


def records_parameters() -> list[p.Parameter]:
    def year(name: str, label: str, help_text: str) -> p.Parameter:
        return p.whole(name, label, help_text, None, FIRST_YEAR, LAST_YEAR)

    return [
        year("RECORDS_FROM", "First year of records", "Inferred from the log, if not set."),
        year("RECORDS_TO", "Last year of records", "Inferred, if not set. Later breaks are ignored."),
    ]


def learning_parameters() -> list[p.Parameter]:
    def field(name: str, label: str, help_text: str) -> p.Parameter:
        return p.field(name, label, help_text, "BREAKS")

    former = "Where the log describes the pipe that broke. It matters for pipes that were replaced since."
    return [
        *network_parameters("A year, a date or text. Needed, except with a saved model. Gaps are estimated."),
        p.layer("BREAKS", "Breaks", "One row per break on a main. Filter out service leaks and cancelled jobs."),
        field("BREAK_DATE", "Date of the break", "A date or a year. Needed, except with a saved model."),
        field("BREAK_PIPE_ID", "Pipe id in the breaks", "Without it, breaks are linked by their location."),
        *p.advanced(
            p.decimal(
                "MAX_DISTANCE",
                "Greatest distance from break to pipe (m)",
                "A break with no id, or an unknown one, goes to the nearest pipe that existed then.",
                20,
                0,
                MAX_LINK_METRES,
            ),
            field("BREAK_MATERIAL", "Material in the breaks", former),
            field("BREAK_DIAMETER", "Diameter in the breaks", former),
            field("BREAK_INSTALLED", "Installation year in the breaks", former),
            *records_parameters(),
            p.flag(
                "KEEP_LEAKS",
                "Keep predictors that look like leaks",
                "A field that seems to be filled in from the breaks is left out, unless this is set.",
            ),
            p.seed(),
        ),
    ]


def read_break_fields(run: Run) -> "BreakFields":
    from ..modelling.failure import BreakFields

    names = (run.text(f"BREAK_{name}") for name in ("DATE", "PIPE_ID", "MATERIAL", "DIAMETER", "INSTALLED"))
    date, pipe_id, material, diameter, installed = names
    return BreakFields(date, pipe_id, material, diameter, installed, run.decimal("MAX_DISTANCE"))


def read_records_years(run: Run) -> dict[str, Any]:
    """Empty for a tool without these parameters."""
    names = [name for name in ("RECORDS_FROM", "RECORDS_TO") if run.algorithm.parameterDefinition(name)]
    return {name.lower(): run.whole(name) or None for name in names}


def read_layers(
    run: Run,
    network: "NetworkFields",
    log: "BreakFields",
    progress: Progress,
    more_fields: Iterable[str] = (),
    keep_pipes: bool = False,
    keep_breaks: bool = False,
) -> "tuple[Layer, Layer | None]":
    """PIPES and, if given, BREAKS, in the same metres. Keep the features of a layer that will be written again."""
    from .reading.frames import read_layer

    pipes, breaks, more = run.layers["PIPES"], run.layers.get("BREAKS"), list(more_fields)
    crs, reading = pipes.metric_crs(run.context), progress.part(0, 0.8, "Reading the layers")
    mains = read_layer(pipes, [*network.names(), *more], run.context, reading, crs, keep_pipes)
    if breaks is None:
        return mains, None
    require_both_or_no_crs(pipes, breaks)
    if breaks.remarks and pipes.has_geometry and not (breaks.has_geometry or log.pipe_id):
        raise InputError(" ".join(["The breaks have neither a BREAK_PIPE_ID nor a location.", *breaks.remarks]))
    place = crs if pipes.has_geometry else None
    logged = read_layer(breaks, [*log.names(), *more], run.context, progress.part(0.8, 0.9), place, keep_breaks)
    if pipes.unfiltered and place is not None and breaks.has_geometry:
        from ..modelling.failure.hidden import without_places_on_hidden

        whole = read_layer(pipes.unfiltered, [network.pipe_id, *more], run.context, progress.part(0.9, 1), crs).frame
        hidden = whole[~whole.index.isin(mains.frame.index)]
        ids, renamed = (network.pipe_id, log.pipe_id), run.field_map() if "FIELD_MAP" in run.parameters else {}
        logged = replace(logged, frame=without_places_on_hidden(logged.frame, mains.frame, hidden, *ids, renamed))
    return mains, logged


def read_learning_inputs(
    run: Run, method: str, progress: Progress, keep: bool = False
) -> "tuple[Layer, Layer, dict[str, Any]]":
    """The two layers, and the other arguments of `failure.predict` and `failure.compare`."""
    from ..modelling.failure import Settings

    if not run.text("BREAK_DATE"):
        raise InputError("Choose BREAK_DATE, the field that says when each break happened.")
    network, log = read_network_fields(run), read_break_fields(run)
    pipes, breaks = read_layers(run, network, log, progress, (), keep, keep and wants(run, "OUTPUT_BREAKS"))
    settings = Settings(method, run.whole("SEED"), run.flag("KEEP_LEAKS"))
    arguments = {"network_fields": network, "break_fields": log, "settings": settings} | read_records_years(run)
    return pipes, cast("Layer", breaks), arguments


def require_both_or_no_crs(first: Source, second: Source) -> None:
    if first.has_geometry and second.has_geometry and first.crs.isValid() != second.crs.isValid():
        bare, other = (second, first) if first.crs.isValid() else (first, second)
        raise InputError(f"'{bare.name}' has no CRS, so it cannot be laid over '{other.name}'. Assign it its CRS.")
    if first.has_geometry:
        second.require_fitting_crs()


def wants(run: Run, output: str) -> bool:
    return bool(run.parameters.get(output))


def log_dataset(run: Run, data: "Dataset", cautions: Iterable[str]) -> None:
    run.inform([f"Records: {data.records}.", f"{len(data.life):,} of {len(data.log.status):,} breaks were used."])
    run.inform([count for count in data.log.notes.counts if count.reason != "used"], "Breaks not used: ")
    run.inform(data.network.notes.counts, "Pipes: ")
    run.warn(cautions)
