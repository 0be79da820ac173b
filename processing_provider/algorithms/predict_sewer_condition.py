from typing import TYPE_CHECKING

from ...modelling.fields.sewer import CONDITION
from ...modelling.limits import FIRST_YEAR, LAST_YEAR
from .. import parameters as p
from ..base import MODELS, Algorithm
from ..run import Run
from ..sewer_inputs import MODULES, age_now_parameter, read_for_model
from ..writing.curve_store import keep_curves
from ..writing.styles import Look

if TYPE_CHECKING:
    from ...modelling.sewer import Prediction


class PredictSewerCondition(Algorithm):
    identifier = "predictsewercondition"
    title = "Predict sewer condition"
    topic = "Sewers"
    summary = (
        "Gives every sewer its likely condition, now and in future years. A pipe starts from its own last inspection, "
        "if it has one. The model remembers its fields, so only the layers are needed."
    )
    keywords = "sewer,cctv,deterioration,forecast"
    libraries = MODELS
    modules = (*MODULES, "..modelling.curves.sewer_curves")
    fields = CONDITION

    def parameters(self) -> list[p.Parameter]:
        return [
            p.layer("PIPES", "Pipes", "With the fields that the model was trained on."),
            p.model("A file from Train condition model."),
            p.layer(
                "INSPECTIONS",
                "Inspections",
                "All that you have, newer ones too. Not needed where the grades are on the pipes.",
                optional=True,
            ),
            age_now_parameter(),
            p.whole(
                "YEAR",
                "Base year",
                "This year, if not set. Later inspections are ignored.",
                None,
                FIRST_YEAR,
                LAST_YEAR,
            ),
            p.text("HORIZONS", "Years ahead", "Whole years up to 100, such as 5,10.", "5,10"),
            p.choice(
                "CLASS_RULE",
                "Class rule",
                "shares makes the count in each class match the expected count. detect marks more pipes poor, "
                "to miss fewer.",
                ["shares", "detect"],
            ),
            *p.advanced(p.field_map(), p.prefix()),
            p.output_layer("OUTPUT", "Sewer condition", "The pipes, in their order, with the new fields."),
            p.report("The network now and later, and what was estimated."),
        ]

    def execute(self, run: Run) -> None:
        from ...modelling.curves import sewer_curves
        from ...modelling.horizons import read_horizons
        from ...modelling.sewer import ConditionModel
        from ...reports.sewer import prediction_report
        from ..writing.field_clash import fields_to_keep
        from ..writing.sinks import write_layer

        progress = run.progress
        model, field_map = run.compute(ConditionModel.load, run.file("MODEL")), run.field_map()
        horizons, kept = read_horizons(run.items("HORIZONS")), fields_to_keep(run, "OUTPUT", "PIPES", self.fields)

        pipes, inspections = read_for_model(run, model, progress.part(0, 0.3))
        prediction, curves = run.compute(
            sewer_curves.predict_with_curves,
            model,
            pipes.frame,
            inspections,
            year=run.whole("YEAR"),
            horizons=horizons,
            class_rule=run.choice("CLASS_RULE"),
            age_now=run.text("AGE_NOW"),
            field_map=field_map,
            progress=progress.part(0.3, 0.6),
        )
        _log(run, prediction)
        run.report(lambda: prediction_report(prediction), progress.part(0.6, 0.65, "Saving the results"))
        looks = _looks(prediction, run.prefix())
        write_layer(run, "OUTPUT", pipes, kept, prediction.table, prediction.fields, looks, progress.part(0.65, 1))
        keep_curves(run, sewer_curves, curves)


def _log(run: Run, prediction: "Prediction") -> None:
    outlook = prediction.outlook
    run.inform(
        [
            f"{outlook.counted.sum():,} pipes were predicted for {outlook.year}, with "
            f"{outlook.inspections_used:,} inspections."
        ]
    )
    run.inform(outlook.network.notes.counts, "Pipes: ")
    run.inform(outlook.left_out, "Inspections left out: ")
    run.warn([*outlook.network.remarks, *outlook.model.cautions])
    if not outlook.inspections_used:
        run.warn(["No inspections were used. With them, inspected pipes and their neighbours are predicted better."])


def _looks(prediction: "Prediction", prefix: str) -> list[Look]:
    year, names = prediction.outlook.year, prediction.outlook.model.classes.names
    years = {"cond_class": year} | {f"cond_{horizon}": year + horizon for horizon in prediction.horizons}
    return [
        Look(
            f"Condition in {when}",
            prefix + field,
            {number: f"{name.capitalize()} in {when}" for number, name in enumerate(names, 1)},
            "No forecast",
        )
        for field, when in years.items()
    ]
