"""The inputs that training and comparing sewer models share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..modelling.limits import MAX_TREES
from ..modelling.progress import Progress
from . import parameters as p
from .network_inputs import network_parameters, read_network_fields
from .run import Run

if TYPE_CHECKING:
    import pandas as pd

    from ..modelling.sewer import ConditionModel
    from ..modelling.sewer.cautions import Caution
    from ..modelling.sewer.dataset import Dataset
    from .reading.frames import Layer

MODULES = [".reading.frames", ".writing.sinks", "..modelling.sewer", "..reports.sewer"]


def training_parameters(method: Sequence[p.Parameter]) -> list[p.Parameter]:
    def field(name: str, label: str, help_text: str, usual_name: str | None = None) -> p.Parameter:
        return p.field(name, label, help_text, "INSPECTIONS", usual_name)

    return [
        *network_parameters("A year, a date or text. It may be left out where the age at inspection is given."),
        p.layer(
            "INSPECTIONS",
            "Inspections",
            "One row per inspection. If the grades are on the pipes, choose that layer again.",
        ),
        field("INSPECTION_PIPE_ID", "Pipe id in the inspections", "Needed if it is not named as in the pipe layer."),
        field("GRADE", "Grade", "The CCTV grade or score. Empty means not inspected.", "grade"),
        field("INSPECTED", "Inspection year or date", "Give this, or the age at inspection."),
        field("AGE", "Age at inspection", "The pipe's age in years at the time, in place of both dates."),
        p.text(
            "CLASSES",
            "Classes, best to worst",
            "Two to six classes split by a bar, such as 1,2|3|4,5 or 6,5|4,3|2,1, or ranges such as ..10|10..80|80.. "
            "(a score on a border goes to the range that starts with it). The last class is poor. "
            "Leave it empty to be given a suggestion.",
        ),
        *method,
        *p.advanced(
            p.flag("TUNE", "Search for the best settings", "Takes minutes. It replaces the settings below."),
            p.choice(
                "TUNE_LEVEL",
                "Forest: level to tune for",
                "The search finds the best forest for single pipes and for network shares; this one is kept.",
                ["pipe", "network"],
            ),
            p.whole("TREES", "Forest: trees", "More trees are steadier, and slower.", 100, 1, MAX_TREES),
            p.whole(
                "MTRY", "Forest: fields tried per split (mtry)", "All fields are tried where there are fewer.", 11, 1
            ),
            p.whole("NODE_SIZE", "Forest: node size", "A node with fewer inspections is not split.", 55, 1),
            p.text(
                "CLASS_WEIGHTS",
                "Forest: class weights",
                "A prior for each class, such as 1,0.8,1. They steer the trees and the rule detect, not the "
                "probabilities.",
            ),
            p.fields(
                "COHORTS",
                "GompitZ: cohort fields",
                "Each combination gets its own curves. By default, the material.",
                "PIPES",
            ),
            p.fields(
                "INITIAL_COVARIATES",
                "GompitZ: covariates of the initial state",
                "With this and the next list empty, every predictor is tried in both places and kept where "
                "significant.",
                "PIPES",
            ),
            p.fields(
                "RATE_COVARIATES",
                "GompitZ: covariates of the ageing rate",
                "Fields that speed or slow ageing.",
                "PIPES",
            ),
            p.seed(),
        ),
    ]


def read_training_inputs(run: Run, method: str, progress: Progress) -> dict[str, Any]:
    """The arguments of `sewer.train` and `sewer.compare`."""
    from ..modelling.sewer import InspectionFields, Settings
    from ..modelling.sewer.classes import Classes
    from .reading.frames import read_layer

    network = read_network_fields(run)
    inspection = InspectionFields(
        run.text("GRADE"), run.text("INSPECTION_PIPE_ID"), run.text("INSPECTED"), run.text("AGE")
    )
    settings = Settings(
        method=method,
        tune=run.flag("TUNE"),
        tune_level=run.choice("TUNE_LEVEL"),
        seed=run.whole("SEED"),
        trees=run.whole("TREES"),
        mtry=run.whole("MTRY"),
        node_size=run.whole("NODE_SIZE"),
        class_weights=run.decimals("CLASS_WEIGHTS"),
        cohorts=run.fields("COHORTS"),
        initial_covariates=run.fields("INITIAL_COVARIATES"),
        rate_covariates=run.fields("RATE_COVARIATES"),
    )
    # A slip here should not wait for the layers to be read.
    if run.text("CLASSES", "|").strip():
        Classes.parse(run.text("CLASSES", "|"))
    pipes, graded = run.layers["PIPES"], run.layers["INSPECTIONS"]
    one_layer = pipes.is_same_layer(graded)
    names = [*network.names(), *settings.cohorts, *settings.initial_covariates, *settings.rate_covariates]
    names += inspection.names() if one_layer else []
    frame = read_layer(
        pipes, names, run.context, progress.part(0, 0.7, "Reading the layers"), pipes.metric_crs(run.context)
    ).frame
    names = [] if one_layer else [*inspection.names(), network.pipe_id]
    inspections = read_layer(graded, names, run.context, progress.part(0.7, 1)).frame
    if one_layer:
        # A selection or filter on the second choice of the layer hides the other grades.
        for name in frame.columns[frame.columns.str.casefold() == inspection.grade.casefold()]:
            frame[name] = frame[name].where(frame.index.isin(inspections.index))
    return {
        "pipes": frame,
        "inspections": None if one_layer else inspections,
        "network_fields": network,
        "inspection_fields": inspection,
        "classes": run.text("CLASSES", "|"),
        "settings": settings,
    }


def age_now_parameter() -> p.Parameter:
    help_text = "The age in the first year. Needed if a sewer model was trained without installation years."
    return p.field("AGE_NOW", "Age now", help_text, "PIPES")


def read_for_model(
    run: Run, model: "ConditionModel", progress: Progress, more_fields: Sequence[str] = ()
) -> "tuple[Layer, pd.DataFrame | None]":
    """PIPES, kept for writing, and any separate INSPECTIONS, with the fields that a model remembers."""
    from .reading.frames import read_layer

    source, graded = run.layers["PIPES"], run.layers.get("INSPECTIONS")
    names = [*model.inspection_fields.names(), model.network_fields.pipe_id, *run.field_map().values()]
    pipe_names = [*model.network_fields.names(), *names, run.text("AGE_NOW"), *more_fields]
    reading = progress.part(0, 0.8, "Reading the layers")
    pipes = read_layer(source, pipe_names, run.context, reading, source.metric_crs(run.context), keep_features=True)
    if graded is None or (model.one_layer and source.is_same_layer(graded)):
        return pipes, None
    return pipes, read_layer(graded, names, run.context, progress.part(0.8, 1)).frame


def log_dataset(run: Run, dataset: "Dataset", cautions: "list[Caution]") -> None:
    run.inform([f"{len(dataset.sample):,} of {dataset.rows:,} rows were used as inspections."])
    run.inform(dataset.left_out, "Left out: ")
    run.inform(dataset.network.notes.counts, "Pipes: ")
    run.warn([*dataset.remarks, *(caution.text for caution in cautions)])
