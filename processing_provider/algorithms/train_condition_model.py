from ...modelling.fields.sewer import CONDITION_SCORES
from .. import parameters as p
from ..base import MODELS, Algorithm
from ..run import Run
from ..sewer_inputs import MODULES, log_dataset, read_training_inputs, training_parameters


class TrainConditionModel(Algorithm):
    identifier = "trainconditionmodel"
    title = "Train condition model"
    topic = "Sewers"
    summary = (
        "Learns how sewers age from a pipe layer and CCTV grades. The model is tested on pipes that it has not seen, "
        "and the report says how far to trust it. Use the model in Predict sewer condition."
    )
    keywords = "sewer,cctv,deterioration,gompitz,random forest"
    libraries = MODELS
    modules = MODULES
    numbers = CONDITION_SCORES

    def parameters(self) -> list[p.Parameter]:
        method = p.choice(
            "METHOD",
            "Method",
            "boosted also learns from nearby pipes' grades. forest and gompitz are the published methods.",
            ["boosted", "forest", "gompitz"],
        )
        return [*training_parameters([method]), p.output_model(), p.report("How good the model is, and for which use.")]

    def execute(self, run: Run) -> None:
        from ...modelling.sewer import train
        from ...reports.sewer import training_report
        from ...reports.sewer.findings import training_summary

        progress = run.progress
        inputs = read_training_inputs(run, run.choice("METHOD"), progress.part(0, 0.15))
        training = run.compute(train, **inputs, progress=progress.part(0.15, 0.9))
        log_dataset(run, training.dataset, training.cautions)
        run.inform(training_summary(training.dataset, training.validation, training.cautions))
        run.report(lambda: training_report(training), progress.part(0.9, 0.99, "Saving the model and report"))
        run.compute(training.model.save, run.output_file("OUTPUT_MODEL"))
        run.give_numbers(self.numbers, training.model.figures)
