from ...modelling.fields.sewer import CONDITION_COMPARISON
from .. import parameters as p
from ..base import MODELS, Algorithm
from ..run import Run
from ..sewer_inputs import MODULES, log_dataset, read_training_inputs, training_parameters


class CompareConditionModels(Algorithm):
    identifier = "compareconditionmodels"
    title = "Compare condition models"
    topic = "Sewers"
    summary = (
        "Scores boosted, forest and gompitz on the same held-out sewers. Use it to see which method "
        "suits your network. "
        "It saves no model."
    )
    keywords = "sewer,cctv,benchmark,validation"
    libraries = MODELS
    modules = MODULES
    fields = CONDITION_COMPARISON

    def parameters(self) -> list[p.Parameter]:
        return [
            *training_parameters([]),
            p.output_layer("OUTPUT", "Comparison", "A row per method.", table=True),
            p.report("The methods side by side."),
        ]

    def execute(self, run: Run) -> None:
        from ...modelling.sewer import compare
        from ...reports.sewer import comparison_report
        from ..writing.sinks import write_table

        progress = run.progress
        inputs = read_training_inputs(run, "boosted", progress.part(0, 0.05))
        comparison = run.compute(compare, **inputs, progress=progress.part(0.05, 0.95))
        log_dataset(run, comparison.dataset, comparison.cautions)
        run.report(lambda: comparison_report(comparison), progress.part(0.95, 0.99, "Saving the results"))
        write_table(run, "OUTPUT", comparison.table, self.fields, progress.part(0.99, 1))
