from ...modelling.fields.ownership import prefixes
from ...modelling.fields.planning import INSPECTION_NUMBERS, INSPECTION_PLAN, MAX_PLAN_YEARS
from ...modelling.fields.sewer import CONDITION
from ...modelling.limits import FIRST_YEAR, LAST_YEAR
from .. import parameters as p
from ..base import MODELS, Algorithm
from ..network_inputs import length_parameters
from ..plan_inputs import MODULES, PlanYears, consequence_parameter
from ..run import Run


class PlanInspections(Algorithm):
    identifier = "planinspections"
    title = "Plan inspections"
    topic = "Planning"
    summary = (
        "Fills each year's kilometres with the sewers where a poor condition is most likely to be discovered. Pipes "
        "known to be poor or inspected lately are left out, and neighbouring pipes are joined into runs."
    )
    keywords = "sewer,cctv,programme,program,survey"
    libraries = MODELS
    modules = MODULES
    fields = INSPECTION_PLAN
    numbers = INSPECTION_NUMBERS

    def parameters(self) -> list[p.Parameter]:
        return [
            p.layer("INPUT", "Predicted sewers", "The output of Predict sewer condition."),
            p.decimal("KM_PER_YEAR", "Kilometres a year", "How much can be inspected each year.", 10, 0),
            p.whole("YEARS", "Years", "How many years to plan.", 5, 1, MAX_PLAN_YEARS),
            consequence_parameter("INPUT", optional=True),
            *p.advanced(
                *length_parameters("INPUT"),
                p.whole(
                    "START_YEAR", "First year", "The prediction's base year, if not set.", None, FIRST_YEAR, LAST_YEAR
                ),
                p.whole(
                    "FRESH_YEARS", "Years before a pipe is inspected again", "Until then, it is left out.", 5, 0, 100
                ),
                p.decimal("RUN_LENGTH", "Longest run (m)", "What a crew can film in one visit.", 600, 1),
                p.prefix(),
            ),
            p.output_layer("OUTPUT", "Inspection programme", "The pipes, in their order, with the new fields."),
            p.report("The expected finds, against oldest first and random."),
        ]

    def execute(self, run: Run) -> None:
        from ...modelling.planning import plan_inspections
        from ...modelling.planning.inputs import is_prediction_note
        from ...reports.planning.inspections import inspection_report, inspection_summary
        from ..reading.expressions import evaluate
        from ..reading.frames import read_layer
        from ..writing.field_clash import fields_to_keep
        from ..writing.sinks import write_layer

        progress, source = run.progress, run.layers["INPUT"]
        kept, present = fields_to_keep(run, "OUTPUT", "INPUT", self.fields), source.fields.names()
        numeric = [
            (field, prefix)
            for field in CONDITION
            if field.kind is not str
            for prefix in ("", *prefixes(present, CONDITION))
        ]
        names = [name for name in present if any(field.matches(name, prefix) for field, prefix in numeric)]
        reading, crs = progress.part(0, 0.25, "Reading the pipes"), source.metric_crs(run.context)
        pipes = read_layer(
            source,
            [*names, *filter(is_prediction_note, present), run.text("LENGTH")],
            run.context,
            reading,
            crs,
            keep_features=True,
        )
        plan = run.compute(
            plan_inspections,
            pipes.frame,
            km_per_year=run.decimal("KM_PER_YEAR"),
            years=run.whole("YEARS"),
            consequence=evaluate(run, "CONSEQUENCE", pipes, progress.part(0.25, 0.45)),
            length=run.text("LENGTH"),
            length_unit=run.choice("LENGTH_UNIT"),
            start_year=run.whole("START_YEAR"),
            fresh_years=run.whole("FRESH_YEARS"),
            run_metres=run.decimal("RUN_LENGTH"),
            progress=progress.part(0.45, 0.7, "Choosing the pipes"),
        )
        run.inform(plan.counts, "Pipes: ")
        run.inform(inspection_summary(plan))
        look = PlanYears.of("Inspect", run.prefix() + "insp_year", int(plan.years.index[0]), int(plan.years.index[-1]))
        run.report(lambda: inspection_report(plan), progress.part(0.7, 0.75, "Saving the results"))
        write_layer(run, "OUTPUT", pipes, kept, plan.table, self.fields, [look], progress.part(0.75, 1))
        run.give_numbers(self.numbers, plan.numbers)
