import re
from typing import TYPE_CHECKING, Any

from ...modelling.errors import InputError
from ...modelling.fields.planning import MAX_PLAN_YEARS, RENEWAL_NUMBERS, RENEWAL_PLAN, SCENARIOS
from ...modelling.limits import FIRST_YEAR, LAST_YEAR
from ...modelling.progress import Progress
from .. import parameters as p
from ..base import MODELS, Algorithm
from ..failure_inputs import read_layers, read_records_years, records_parameters
from ..plan_inputs import MODULES, PlanYears, consequence_parameter
from ..run import Run
from ..sewer_inputs import age_now_parameter, read_for_model

if TYPE_CHECKING:
    from ...modelling.planning import Prospects
    from ..reading.frames import Layer

# 1,000,000 would otherwise be three budgets, and 500.000 five hundred.
_THOUSANDS = re.compile(r"(^|;)\s*\d{1,3}([.,]\d{3})+\s*($|;)|[.,]0\d\d(?!\d)")


class PlanRenewals(Algorithm):
    identifier = "planrenewals"
    title = "Plan renewals"
    topic = "Planning"
    summary = (
        "Simulates sewers or mains under several yearly budgets, beside doing nothing. Each year it renews what gives "
        "most benefit per cost. Given a goal, it finds the smallest budget that meets it in the last year."
    )
    keywords = "budget,scenario,rehabilitation,replacement,investment"
    libraries = MODELS
    modules = MODULES
    fields = (*RENEWAL_PLAN, *SCENARIOS)
    numbers = RENEWAL_NUMBERS

    def parameters(self) -> list[p.Parameter]:
        return [
            p.layer("PIPES", "Pipes", "With the fields that the model was trained on."),
            p.model("A sewer condition model or a water-main failure model."),
            p.layer("INSPECTIONS", "Inspections", "For sewers: all that you have.", optional=True),
            p.layer("BREAKS", "Breaks", "For mains: the break log.", optional=True),
            p.expression(
                "COST",
                "Cost of renewing a pipe",
                'Such as $length * (400 + "diameter"). $length is in metres.',
                "PIPES",
            ),
            p.text(
                "BUDGETS", "Budgets a year", "Such as 1000000,2000000, without thousands marks. The first is mapped."
            ),
            p.whole("YEARS", "Years", "How many years to simulate.", 20, 1, MAX_PLAN_YEARS),
            p.decimal(
                "GOAL",
                "Goal for the last year",
                "The share of length that is poor, such as 0.15, or breaks a year.",
                None,
                0,
            ),
            p.text(
                "NEW_MATERIAL",
                "Material of new pipes",
                "One that the model knows. By default, the one laid most of late.",
            ),
            p.field(
                "GROUP_BY", "Renew together by", "Pipes with the same value, such as a street section's id.", "PIPES"
            ),
            *p.advanced(
                p.field(
                    "COMMITTED",
                    "Year already planned",
                    "These pipes are renewed then, out of that year's budget.",
                    "PIPES",
                ),
                consequence_parameter("PIPES", optional=True),
                p.whole(
                    "START_YEAR",
                    "First year",
                    "If not set: this year for sewers, and the year after the break records for mains.",
                    None,
                    FIRST_YEAR,
                    LAST_YEAR,
                ),
                age_now_parameter(),
                *records_parameters(),
                p.field_map(),
                p.prefix(),
            ),
            p.output_layer("OUTPUT", "Renewal plan", "The pipes, in their order, with the plan for the first budget."),
            p.output_layer("OUTPUT_SCENARIOS", "Scenarios", "A row per budget and year.", table=True, optional=True),
            p.report("The scenarios, beside the same money spent oldest first."),
        ]

    def execute(self, run: Run) -> None:
        from ...modelling.planning import plan_renewals
        from ...reports.planning.renewals import renewal_report, renewal_summary
        from ..reading.expressions import evaluate
        from ..writing.field_clash import fields_to_keep
        from ..writing.sinks import write_layer, write_table

        progress, kept = run.progress, fields_to_keep(run, "OUTPUT", "PIPES", RENEWAL_PLAN)
        if _THOUSANDS.search(run.text("BUDGETS", ";")):
            raise InputError(
                f"BUDGETS '{run.text('BUDGETS')}' could be read in two ways. Write the amounts without thousands "
                "marks, with semicolons between them: 1000000;2000000"
            )
        budgets, goal = run.decimals("BUDGETS"), run.decimal("GOAL") if run.is_set("GOAL") else None
        pipes, prospects = _prospects(run, budgets, goal, progress.part(0, 0.45))
        cost = evaluate(run, "COST", pipes, progress.part(0.45, 0.55, "Working out the costs"))
        plan = run.compute(
            plan_renewals,
            prospects,
            pipes.frame,
            0 if cost is None else cost,
            budgets,
            goal,
            evaluate(run, "CONSEQUENCE", pipes, progress.part(0.55, 0.6)),
            run.text("GROUP_BY"),
            run.text("COMMITTED"),
            progress.part(0.6, 0.85),
        )
        run.inform([*plan.counts, *prospects.network.notes.counts], "Pipes: ")
        run.warn(plan.cautions)
        run.inform(renewal_summary(plan))
        look = PlanYears.of("Renew", run.prefix() + "renew_year", int(plan.years[0]), int(plan.years[-1]))
        run.report(lambda: renewal_report(plan), progress.part(0.85, 0.88, "Saving the results"))
        write_layer(run, "OUTPUT", pipes, kept, plan.table, RENEWAL_PLAN, [look], progress.part(0.88, 0.99))
        write_table(run, "OUTPUT_SCENARIOS", plan.scenario_table, SCENARIOS, progress.part(0.99, 1))
        run.give_numbers(self.numbers, {"budget_needed": plan.budget_needed, "final_outcome": plan.mapped.outcome[-1]})


def _prospects(run: Run, budgets: list[float], goal: float | None, progress: Progress) -> "tuple[Layer, Prospects]":
    from ...modelling.planning import load_model, main_prospects, sewer_prospects
    from ...modelling.planning.renewals import check_aims
    from ...modelling.sewer import ConditionModel

    model, renamed = run.compute(load_model, run.file("MODEL")), run.field_map()
    is_sewers = isinstance(model, ConditionModel)
    check_aims(budgets, goal, is_sewers)
    needed, other = ("INSPECTIONS", "BREAKS") if is_sewers else ("BREAKS", "INSPECTIONS")
    if other in run.layers and needed not in run.layers:
        raise InputError(f"This model takes {needed}, not {other}. Check that it is the right model.")
    more, reading = [run.text("GROUP_BY"), run.text("COMMITTED"), *renamed.values()], progress.part(0, 0.3)
    options: dict[str, Any] = {"years": run.whole("YEARS"), "start_year": run.whole("START_YEAR"), "field_map": renamed}
    options["new_material"] = run.text("NEW_MATERIAL").strip()
    if isinstance(model, ConditionModel):
        pipes, inspections = read_for_model(run, model, reading, more)
        options |= {"age_now": run.text("AGE_NOW"), "progress": progress.part(0.3, 1)}
        return pipes, run.compute(sewer_prospects, model, pipes.frame, inspections, **options)
    pipes, breaks = read_layers(run, model.network_fields, model.break_fields, reading, more, keep_pipes=True)
    log = breaks.frame if breaks else None
    return pipes, run.compute(
        main_prospects, model, pipes.frame, log, **options, **read_records_years(run), progress=progress.part(0.3, 1)
    )
