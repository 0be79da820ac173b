"""Processing's own dialog, with fields suggested whenever a layer is chosen."""

from functools import partial
from typing import Any

from processing.gui.AlgorithmDialog import AlgorithmDialog
from qgis.core import Qgis, QgsFeatureRequest, QgsProcessingAlgorithm, QgsProcessingParameters, QgsVectorLayer
from qgis.PyQt.QtCore import QDate, QDateTime, Qt, QVariant

from ..modelling.suggestions import CLUES, LINKS, suggest, suggest_link

_SAMPLE, _MOST_IDS = 300, 500_000


class SuggestingDialog(AlgorithmDialog):
    """It fills only empty fields that are in plain view, and none when it is opened with values of its own."""

    def __init__(self, algorithm: QgsProcessingAlgorithm, parent: Any) -> None:
        super().__init__(algorithm, False, parent)
        self._suggesting, self._suggested = True, dict[str, str]()
        self._fields = [
            found
            for found in algorithm.parameterDefinitions()
            if found.name() in CLUES | LINKS and not found.flags() & Qgis.ProcessingParameterFlag.Advanced
        ]
        for layer in dict.fromkeys(found.parentLayerParameterName() for found in self._fields):
            self._wrapper(layer).widgetValueHasChanged.connect(partial(self._suggest, layer))
            self._suggest(layer)

    def setParameters(self, parameters: dict[str, Any]) -> None:
        if not parameters:
            return
        for name in self._suggested:
            self._wrapper(name).setParameterValue(
                self.algorithm().parameterDefinition(name).defaultValue(), self.processingContext()
            )
        self._suggested, self._suggesting = {}, False
        super().setParameters(parameters)
        self._suggesting = True

    def _wrapper(self, name: str) -> Any:
        return self.mainWidget().wrappers[name]

    def _layer(self, name: str) -> QgsVectorLayer | None:
        definition, value = self.algorithm().parameterDefinition(name), self._wrapper(name).parameterValue()
        value = getattr(value, "source", value) if not isinstance(value, QgsVectorLayer) else value
        return QgsProcessingParameters.parameterAsVectorLayer(definition, {name: value}, self.processingContext())

    def _suggest(self, layer_name: str, _wrapper: Any = None) -> None:
        layer = self._layer(layer_name) if self._suggesting else None
        if layer is None:
            return
        samples = _samples(layer)
        for field in (found for found in self._fields if found.parentLayerParameterName() == layer_name):
            name, wrapper = field.name(), self._wrapper(field.name())
            if wrapper.parameterValue() and wrapper.parameterValue() != self._suggested.get(name):
                continue
            others = [
                found
                for found in self._fields
                if found is not field and self._layer(found.parentLayerParameterName()) is layer
            ]
            taken = [self._wrapper(found.name()).parameterValue() for found in others]
            self._suggested[name] = (
                self._link(LINKS[name], layer, samples) if name in LINKS else suggest(name, samples, taken)
            )
            wrapper.setParameterValue(self._suggested[name], self.processingContext())

    def _link(self, id_parameter: str, layer: QgsVectorLayer, samples: dict[str, list[str]]) -> str:
        other = self._layer(self.algorithm().parameterDefinition(id_parameter).parentLayerParameterName())
        index = other.fields().lookupField(self._wrapper(id_parameter).parameterValue() or "") if other else -1
        if other is None or other is layer or index < 0:
            return ""
        known = set(map(_text, other.uniqueValues(index, _MOST_IDS)))
        return suggest_link(samples, lambda values: sum(value in known for value in values) / len(values))


def _samples(layer: QgsVectorLayer) -> dict[str, list[str]]:
    request = QgsFeatureRequest().setFlags(Qgis.FeatureRequestFlag.NoGeometry).setLimit(_SAMPLE)
    rows = [feature.attributes() for feature in layer.getFeatures(request)]
    return {
        name: [text for row in rows if (text := _text(row[index]))] for index, name in enumerate(layer.fields().names())
    }


def _text(value: Any) -> str:
    if isinstance(value, QDate | QDateTime):
        return str(value.toString(Qt.DateFormat.ISODate))
    return "" if value is None or isinstance(value, QVariant) else str(value).strip().removesuffix(".0")
