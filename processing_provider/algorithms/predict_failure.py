from typing import TYPE_CHECKING, Any, cast

from ...modelling.fields.failure import FAILURE, FAILURE_NUMBERS, LINKS, METHODS
from ...modelling.progress import Progress
from .. import parameters as p
from ..base import MODELS, Algorithm
from ..failure_inputs import (
    MODULES,
    learning_parameters,
    log_dataset,
    read_break_fields,
    read_layers,
    read_learning_inputs,
    read_records_years,
    wants,
)
from ..network_inputs import read_network_fields
from ..run import Run
from ..writing.curve_store import keep_curves
from ..writing.styles import Bands, Look

if TYPE_CHECKING:
    from ...modelling.failure import Prediction
    from ..reading.frames import Layer

# Fixed, so that maps of different years and networks compare.
_RATES = (0.05, 0.15, 0.3, 0.6)
_CHANCES = (0.02, 0.1, 0.25, 0.5)


class PredictFailure(Algorithm):
    identifier = "predictfailure"
    title = "Predict failure probability and horizon"
    topic = "Water mains"
    summary = (
        "Gives every main its chance of breaking, its expected breaks and its place in the renewal order. It learns "
        "from a break log, and tests itself on the log's last years. With a saved model, only the layers are needed."
    )
    keywords = "water,main,break,burst,failure,renewal,forecast"
    libraries = MODELS
    modules = (*MODULES, "..modelling.curves.main_curves")
    fields = (*FAILURE, *LINKS)
    numbers = FAILURE_NUMBERS

    def parameters(self) -> list[p.Parameter]:
        return [
            *learning_parameters(),
            p.text("HORIZONS", "Years ahead", "Whole years up to 100, such as 1,5,10.", "1,5,10"),
            p.model("Apply this in place of training. It remembers its fields, method and settings.", optional=True),
            *p.advanced(
                p.choice(
                    "METHOD", "Method", "boosted models the break rate. The others are tree classifiers.", METHODS
                ),
                p.decimal("THRESHOLD", "Probability that sets fail_year", "0.5 is more likely than not.", 0.5, 0, 1),
                p.field_map(),
                p.prefix(),
            ),
            p.output_layer("OUTPUT", "Main failure forecast", "The pipes, in their order, with the new fields."),
            p.output_layer("OUTPUT_BREAKS", "Linked breaks", "Every break, with its pipe and its use.", optional=True),
            p.output_model(optional=True),
            p.report("How far to trust the forecast, the priority list, and what became of each break."),
        ]

    def execute(self, run: Run) -> None:
        from ...modelling.curves import main_curves
        from ...reports.failure import prediction_report
        from ..writing.field_clash import fields_to_keep
        from ..writing.sinks import write_layer

        progress, with_breaks = run.progress, wants(run, "OUTPUT_BREAKS")
        kept = fields_to_keep(run, "OUTPUT", "PIPES", FAILURE)
        kept_of_breaks = fields_to_keep(run, "OUTPUT_BREAKS", "BREAKS", LINKS) if with_breaks else []
        pipes, breaks, prediction = _predict(run, progress.part(0, 0.7))
        log_dataset(run, prediction.forecast.data, prediction.cautions)
        run.report(lambda: prediction_report(prediction), progress.part(0.7, 0.75, "Saving the results"))
        looks = _looks(prediction, run.prefix())
        write_layer(run, "OUTPUT", pipes, kept, prediction.table, prediction.fields, looks, progress.part(0.75, 0.95))
        if with_breaks:
            write_layer(
                run, "OUTPUT_BREAKS", breaks, kept_of_breaks, prediction.links, LINKS, [], progress.part(0.95, 1)
            )
        if path := run.output_file("OUTPUT_MODEL"):
            run.compute(prediction.model.save, path)
        keep_curves(run, main_curves, run.compute(main_curves.curve_arrays, prediction))
        run.give_numbers(self.numbers, prediction.numbers)


def _predict(run: Run, progress: Progress) -> "tuple[Layer, Layer, Prediction]":
    from ...modelling.failure import FailureModel, apply, predict
    from ...modelling.horizons import read_horizons

    outlook: dict[str, Any] = {"horizons": read_horizons(run.items("HORIZONS")), "threshold": run.decimal("THRESHOLD")}
    if not run.file("MODEL"):
        pipes, breaks, arguments = read_learning_inputs(run, run.choice("METHOD"), progress.part(0, 0.3), keep=True)
        return (
            pipes,
            breaks,
            run.compute(predict, pipes.frame, breaks.frame, **arguments, **outlook, progress=progress.part(0.3, 1)),
        )
    model = run.compute(FailureModel.load, run.file("MODEL")).reading(read_network_fields(run), read_break_fields(run))
    renamed = run.field_map()
    keep_breaks, reading = wants(run, "OUTPUT_BREAKS"), progress.part(0, 0.3)
    pipes, log = read_layers(
        run, model.network_fields, model.break_fields, reading, renamed.values(), True, keep_breaks
    )
    outlook |= read_records_years(run) | {"field_map": renamed, "progress": progress.part(0.3, 1)}
    breaks = cast("Layer", log)
    return pipes, breaks, run.compute(apply, model, pipes.frame, breaks.frame, **outlook)


def _looks(prediction: "Prediction", prefix: str) -> list[Look]:
    looks: list[Look] = []
    if prediction.forecast.data.has_lengths:
        looks.append(Bands.of("Break rate", f"{prefix}fail_rate", _RATES, "g", "/km/yr", "No forecast"))
    for horizon in prediction.horizons:
        within = f"in {horizon} year{'s' * (horizon > 1)}"
        looks.append(
            Bands.of(f"Break chance {within}", f"{prefix}p_fail_{horizon}", _CHANCES, ".0%", within, "No forecast")
        )
    return looks
