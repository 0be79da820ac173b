from ...modelling.fields.failure import FAILURE_COMPARISON
from .. import parameters as p
from ..base import MODELS, Algorithm
from ..failure_inputs import MODULES, learning_parameters, log_dataset, read_learning_inputs
from ..run import Run


class CompareFailureModels(Algorithm):
    identifier = "comparefailuremodels"
    title = "Compare failure models"
    topic = "Water mains"
    summary = (
        "Scores every failure method and two simple rules on the last years of the break log. It also follows the "
        "published protocol for the tree classifiers, which is not forward in time. It saves no model."
    )
    keywords = "water,main,break,benchmark,validation"
    libraries = MODELS
    modules = MODULES
    fields = FAILURE_COMPARISON

    def parameters(self) -> list[p.Parameter]:
        return [
            *learning_parameters(),
            p.output_layer("OUTPUT", "Comparison", "A row per method and simple rule.", table=True),
            p.report("The methods side by side."),
        ]

    def execute(self, run: Run) -> None:
        from ...modelling.failure import compare
        from ...reports.failure import comparison_report
        from ..writing.sinks import write_table

        progress = run.progress
        pipes, breaks, arguments = read_learning_inputs(run, "boosted", progress.part(0, 0.05))
        comparison = run.compute(compare, pipes.frame, breaks.frame, **arguments, progress=progress.part(0.05, 0.95))
        log_dataset(run, comparison.data, comparison.cautions)
        run.report(lambda: comparison_report(comparison), progress.part(0.95, 0.99, "Saving the results"))
        write_table(run, "OUTPUT", comparison.table, self.fields, progress.part(0.99, 1))
