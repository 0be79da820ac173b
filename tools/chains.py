"""Writes the ready-made .model3 chains. Their inputs are copied from the tools, so that labels and help agree."""

from collections.abc import Sequence
from itertools import count

from qgis.core import (
    Qgis,
    QgsApplication,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelOutput,
    QgsProcessingModelParameter,
    QgsProcessingParameters,
)
from qgis.PyQt.QtCore import QPointF

from ..processing_provider.chains import FOLDER
from .headless import start_qgis

_NETWORK = ["PIPES", "PIPE_ID", "INSTALLED", "MATERIAL", "DIAMETER", "PREDICTORS", "LENGTH", "LENGTH_UNIT"]
_NETWORK += ["CATEGORICAL", "MISSING_VALUES", "REHABILITATED", "RETIRED"]
_INPUT_ROWS, _INPUT_SPACING, _STEP_SPACING = 13, (240, 62), (150, 190)


class Builder:
    def __init__(self, title: str, summary: str) -> None:
        self.model = QgsProcessingModelAlgorithm(title, "Ready-made chains")
        self.model.setHelpContent({"ALG_DESC": summary, "SHORT_DESCRIPTION": summary})
        self._inputs: list[str] = []
        self._steps = count()

    def ask(self, algorithm: str, names: Sequence[str], parent: str = "", renamed: str = "") -> None:
        """Make parameters of a tool inputs of the chain, optionally under another `parent` layer or name."""
        for name in names:
            tool = QgsApplication.processingRegistry().algorithmById(f"pipeoutlook:{algorithm}")
            settings = tool.parameterDefinition(name).toVariantMap() | {"name": renamed or name}
            settings |= {"parent_layer": parent} if parent and "parent_layer" in settings else {}
            box, (column, row) = QgsProcessingModelParameter(renamed or name), divmod(len(self._inputs), _INPUT_ROWS)
            box.setPosition(QPointF(130 + _INPUT_SPACING[0] * column, 50 + _INPUT_SPACING[1] * row))
            self.model.addModelParameter(QgsProcessingParameters.parameterFromVariantMap(settings), box)
            self.describe(box.parameterName(), settings["help"])
            self._inputs.append(box.parameterName())
        self.model.setParameterOrder(self._inputs)

    def describe(self, name: str, help_text: str) -> None:
        """A model file keeps its inputs' help apart from the inputs."""
        self.model.parameterDefinition(name).setHelp(help_text)
        self.model.setHelpContent(self.model.helpContent() | {name: help_text})

    def step(self, name: str, algorithm: str, sources: dict[str, object], results: dict[str, str]) -> None:
        """A source is an input's name, an earlier (step, output), or a value in a list. `results` are final outputs."""
        child = QgsProcessingModelChildAlgorithm(algorithm if ":" in algorithm else f"pipeoutlook:{algorithm}")
        child.setChildId(name)
        child.setDescription(child.algorithm().displayName())
        index = next(self._steps)
        position = QPointF(760 + _STEP_SPACING[0] * (index % 2), 80 + _STEP_SPACING[1] * index)
        child.setPosition(position)
        make = QgsProcessingModelChildParameterSource
        for parameter, source in sources.items():
            if isinstance(source, tuple):
                child.addParameterSources(parameter, [make.fromChildOutput(*source)])
            elif isinstance(source, list):
                child.addParameterSources(parameter, [make.fromStaticValue(source[0])])
            else:
                child.addParameterSources(parameter, [make.fromModelParameter(source)])
        outputs = {}
        for row, (output, title) in enumerate(results.items()):
            outputs[title] = QgsProcessingModelOutput(title, title)
            outputs[title].setChildId(name)
            outputs[title].setChildOutputName(output)
            outputs[title].setPosition(position + QPointF(340, 48 * row))
        child.setModelOutputs(outputs)
        self.model.addChildAlgorithm(child)
        self.model.updateDestinationParameters()


def _same(*names: str) -> dict[str, object]:
    return {name: name for name in names}


def sewers() -> Builder:
    chain = Builder(
        "Inspections to sewer risk map and inspection plan",
        "Trains a condition model, predicts every sewer, scores its risk and plans the next years' inspections.",
    )
    learning = [*_NETWORK, "INSPECTIONS", "INSPECTION_PIPE_ID", "GRADE", "INSPECTED", "AGE", "CLASSES"]
    chain.ask("trainconditionmodel", learning)
    chain.ask("predictsewercondition", ["AGE_NOW", "YEAR"])
    chain.ask("scorerisk", ["CONSEQUENCE"], parent="PIPES")
    chain.ask("planinspections", ["KM_PER_YEAR", "YEARS"])
    weighed = _same("CONSEQUENCE", "LENGTH", "LENGTH_UNIT")
    chain.step("train", "trainconditionmodel", _same(*learning), {"REPORT": "Training report"})
    layers = _same("PIPES", "INSPECTIONS", "AGE_NOW", "YEAR")
    chain.step("predict", "predictsewercondition", layers | {"MODEL": ("train", "OUTPUT_MODEL")}, {})
    predicted = weighed | {"INPUT": ("predict", "OUTPUT")}
    chain.step("risk", "scorerisk", predicted, {"OUTPUT": "Risk map", "REPORT": "Risk report"})
    results = {"OUTPUT": "Inspection plan", "REPORT": "Plan report"}
    chain.step("plan", "planinspections", predicted | _same("KM_PER_YEAR", "YEARS"), results)
    return chain


def mains() -> Builder:
    chain = Builder(
        "Breaks to mains risk map and renewal plan",
        "Predicts every main's breaks from a break log, scores its risk and plans renewals under your budgets.",
    )
    learning, planning = (
        [*_NETWORK, "BREAKS", "BREAK_DATE", "BREAK_PIPE_ID"],
        ["COST", "BUDGETS", "YEARS", "GOAL", "START_YEAR", "GROUP_BY"],
    )
    chain.ask("predictfailure", learning)
    chain.ask("scorerisk", ["CONSEQUENCE"], parent="PIPES")
    chain.ask("planrenewals", planning)
    chain.step("predict", "predictfailure", _same(*learning), {"REPORT": "Forecast report"})
    predicted = _same("CONSEQUENCE", "LENGTH", "LENGTH_UNIT") | {"INPUT": ("predict", "OUTPUT")}
    chain.step("risk", "scorerisk", predicted, {"OUTPUT": "Risk map", "REPORT": "Risk report"})
    sources = _same("PIPES", "BREAKS", "CONSEQUENCE", *planning) | {"MODEL": ("predict", "OUTPUT_MODEL")}
    chain.step("plan", "planrenewals", sources, {"OUTPUT": "Renewal plan", "REPORT": "Plan report"})
    return chain


def meters() -> Builder:
    chain = Builder(
        "Readings and land use to a leak list",
        "Takes each meter's user type from a land-use layer, profiles the meters and lists the leaks, largest first.",
    )
    reading = ["READING_FILES", "READINGS", "UNIT", "TIME_ZONE", "METERS", "METER_ID"]
    chain.ask("profilemeters", reading)
    chain.ask("addsurroundings", ["FEATURES"], renamed="LAND_USE")
    chain.ask("addsurroundings", ["FIELD"], parent="LAND_USE", renamed="LAND_USE_FIELD")
    for name, label in {"METERS": "Meters", "LAND_USE": "Land use", "LAND_USE_FIELD": "Land-use field"}.items():
        parameter = chain.model.parameterDefinition(name)
        parameter.setDescription(label)
        parameter.setFlags(parameter.flags() & ~Qgis.ProcessingParameterFlag.Optional)
    chain.describe("LAND_USE", "Polygons that say what each plot is used for.")
    chain.describe("LAND_USE_FIELD", "Such as Residential, Retail or Industrial.")
    land: dict[str, object] = {"INPUT": "METERS", "FEATURES": "LAND_USE", "FIELD": "LAND_USE_FIELD"}
    chain.step("type", "addsurroundings", land | {"MEASURE": ["attribute"], "NAME": ["plot_use"]}, {})
    typed = _same(*reading) | {"METERS": ("type", "OUTPUT"), "METER_TYPE": ["plot_use"]}
    chain.step("profile", "profilemeters", typed, {"OUTPUT": "Meter map", "REPORT": "Meter report"})
    leaking: dict[str, object] = {"INPUT": ("profile", "OUTPUT"), "EXPRESSION": ['"leak_lph" > 0']}
    chain.step("leaks", "native:extractbyexpression", leaking, {})
    # A GeoPackage keeps its rows in the order of fid, so the list gets its own.
    columns = ["meter_id", "leak_lph", "leak_from", "leak_m3", "use_type", "plot_use", "alerts", "meter_note"]
    chain.step("columns", "native:retainfields", {"INPUT": ("leaks", "OUTPUT"), "FIELDS": [columns]}, {})
    ordered: dict[str, object] = {"INPUT": ("columns", "OUTPUT"), "EXPRESSION": ['"leak_lph"'], "ASCENDING": [False]}
    chain.step("order", "native:orderbyexpression", ordered, {})
    chain.step("list", "native:dropgeometries", {"INPUT": ("order", "OUTPUT")}, {"OUTPUT": "Leak list"})
    return chain


CHAINS = {"sewerchain": sewers, "mainschain": mains, "leakchain": meters}

if __name__ == "__main__":
    start_qgis()
    for stem, build in CHAINS.items():
        if not build().model.toFile(str(FOLDER / f"{stem}.model3")):
            raise OSError(f"could not write {stem}")
