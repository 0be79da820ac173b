from functools import partial

from ...modelling.errors import InputError
from ...modelling.fields.planning import RISK, RISK_CLASSES, RISK_MATRIX, RISK_NUMBERS
from .. import parameters as p
from ..base import MODELS, Algorithm
from ..network_inputs import length_parameters
from ..plan_inputs import MODULES, consequence_parameter
from ..run import Run
from ..writing.styles import Look


class ScoreRisk(Algorithm):
    identifier = "scorerisk"
    title = "Score risk"
    topic = "Planning"
    summary = (
        "Multiplies each pipe's likelihood of failure by its consequence, and places it in a 5 × 5 matrix. It takes "
        "predicted sewers or mains. The bands are fixed, so that the maps of different years compare."
    )
    keywords = "risk,matrix,consequence,criticality"
    libraries = MODELS
    modules = MODULES
    fields = RISK
    numbers = RISK_NUMBERS

    def parameters(self) -> list[p.Parameter]:
        return [
            p.layer("INPUT", "Predicted pipes", "The output of a sewer or water-main prediction."),
            p.field("LIKELIHOOD", "Likelihood", "p_poor or fail_rate, if not set.", "INPUT"),
            consequence_parameter("INPUT", optional=False),
            *p.advanced(
                p.text(
                    "LIKELIHOOD_BOUNDS",
                    "Bounds of the likelihood bands",
                    "The top of bands 1 to 4. By default 0.05,0.15,0.35,0.6, and for fail_rate 0.05,0.15,0.3,0.6.",
                ),
                p.text(
                    "CONSEQUENCE_BOUNDS",
                    "Bounds of the consequence bands",
                    "The top of bands 1 to 4. By default for a score of 1 to 5 or of 0 to 1; else from the values.",
                ),
                p.text(
                    "CLASS_BOUNDS",
                    "Bounds of the risk classes",
                    "The highest product of bands that is low, medium and high.",
                    "4,9,16",
                ),
                *length_parameters("INPUT"),
                p.prefix(),
            ),
            p.output_layer("OUTPUT", "Risk", "The pipes, in their order, with the new fields."),
            p.output_layer(
                "OUTPUT_MATRIX", "Risk matrix", "A row per cell, with its pipes and km.", table=True, optional=True
            ),
            p.report("The matrix in km."),
        ]

    def execute(self, run: Run) -> None:
        from ...modelling.planning import score_risk
        from ...modelling.planning.inputs import is_prediction_note
        from ...reports.planning import risk_report
        from ..reading.expressions import evaluate
        from ..reading.frames import read_layer
        from ..writing.field_clash import fields_to_keep
        from ..writing.sinks import write_layer, write_table

        progress, source = run.progress, run.layers["INPUT"]
        kept = fields_to_keep(run, "OUTPUT", "INPUT", RISK)
        predicted = [name for name in source.fields.names() if name.casefold().endswith(("p_poor", "fail_rate"))]
        names = [
            *predicted,
            *filter(is_prediction_note, source.fields.names()),
            *map(run.text, ("LIKELIHOOD", "LENGTH")),
        ]
        reading = progress.part(0, 0.25, "Reading the pipes")
        pipes = read_layer(source, names, run.context, reading, source.metric_crs(run.context), keep_features=True)
        consequence = evaluate(run, "CONSEQUENCE", pipes, progress.part(0.25, 0.6, "Working out the consequence"))
        if consequence is None:
            raise InputError("Give a CONSEQUENCE, such as a field with a score from 1 to 5.")
        bounds = (run.decimals(f"{name}_BOUNDS") for name in ("LIKELIHOOD", "CONSEQUENCE", "CLASS"))
        by_chance, by_harm, by_product = bounds
        lengths = run.text("LENGTH"), run.choice("LENGTH_UNIT")
        risk = run.compute(
            score_risk, pipes.frame, consequence, run.text("LIKELIHOOD"), by_chance, by_harm, by_product, *lengths
        )
        run.inform(risk.counts, "Pipes: ")
        run.warn(risk.cautions)
        look = Look(
            "Risk", run.prefix() + "risk_class", {c: f"{c.capitalize()} risk" for c in RISK_CLASSES}, "Not scored"
        )
        run.report(partial(risk_report, risk, run.text("CONSEQUENCE")), progress.part(0.6, 0.65, "Saving the results"))
        write_layer(run, "OUTPUT", pipes, kept, risk.table, RISK, [look], progress.part(0.65, 0.98))
        write_table(run, "OUTPUT_MATRIX", risk.matrix, RISK_MATRIX, progress.part(0.98, 1))
        run.give_numbers(self.numbers, {"km_high": risk.km_high})
