"""Processing's own dialog, with real field names, and fields suggested whenever a layer is chosen."""

from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from processing.gui.AlgorithmDialog import AlgorithmDialog
from qgis.core import (
    Qgis,
    QgsFeatureRequest,
    QgsMemoryProviderUtils,
    QgsProcessingAlgorithm,
    QgsProcessingParameters,
    QgsVectorLayer,
)
from qgis.gui import QgsProcessingHiddenWidgetWrapper

from ..modelling.errors import InputError
from ..modelling.suggestions import CLUES, LINKS, suggest, suggest_link
from .reading.table_columns import text_of
from .reading.tidy_table import TidyTable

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
        self._tables, self._stand_ins = dict[str, TidyTable | None](), dict[str, Any]()
        for definition in algorithm.parameterDefinitions():
            if definition.type() == "source":
                self._follow(definition)

    def _follow(self, definition: Any) -> None:
        """Field lists get their layer from a stand-in, which can offer the real header where QGIS shows field_2."""
        name, wrapper = definition.name(), self._wrapper(definition.name())
        stand_in = self._stand_ins[name] = QgsProcessingHiddenWidgetWrapper(definition, wrapper.type(), self)
        with suppress(TypeError):
            wrapper.widgetValueHasChanged.disconnect()
        wrapper.widgetValueHasChanged.connect(partial(self._changed, name))
        self._offer_fields(name)
        for child in self.algorithm().parameterDefinitions():
            if name in child.dependsOnOtherParameters():
                self._wrapper(child.name()).postInitialize([stand_in])
        self._suggest(name)

    def _offer_fields(self, name: str) -> None:
        layer, value, self._tables[name] = self._layer(name), self._wrapper(name).parameterValue(), None
        # The run itself will say what is wrong.
        with suppress(InputError, ImportError):
            self._tables[name] = None if layer is None else TidyTable.behind(layer)
        table, stand_in = self._tables[name], self._stand_ins[name]
        if table and layer is not None and table.fields.names() != layer.fields().names():
            value = QgsMemoryProviderUtils.createMemoryLayer(layer.name(), table.fields)
            value.setParent(self)
        stand_in.setParameterValue(value, self.processingContext())

    def _changed(self, name: str, _wrapper: Any) -> None:
        self._offer_fields(name)
        self._suggest(name)
        for field in self._fields:
            if field.name() in LINKS and self._parent_of(LINKS[field.name()]) == name:
                self._suggest(field.parentLayerParameterName())

    def _parent_of(self, field: str) -> str:
        return str(self.algorithm().parameterDefinition(field).parentLayerParameterName())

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

    def _suggest(self, layer_name: str) -> None:
        fields = [found for found in self._fields if found.parentLayerParameterName() == layer_name]
        layer = self._layer(layer_name) if self._suggesting and fields else None
        if layer is None:
            return
        samples = _samples(layer, self._tables.get(layer_name), _SAMPLE)
        for field in fields:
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
        parent = self._parent_of(id_parameter)
        other, table, field = (
            self._layer(parent),
            self._tables.get(parent),
            self._wrapper(id_parameter).parameterValue(),
        )
        if other is None or other is layer or not field:
            return ""
        if table and table.fields.names() != other.fields().names():
            known = set(_samples(other, table, _MOST_IDS, field).get(field, ()))
        else:
            known = set(map(text_of, other.uniqueValues(other.fields().lookupField(field), _MOST_IDS)))
        return suggest_link(samples, lambda values: sum(value in known for value in values) / len(values))


def _samples(layer: QgsVectorLayer, table: TidyTable | None, count: int, only: str = "") -> dict[str, list[str]]:
    request = QgsFeatureRequest().setFlags(Qgis.FeatureRequestFlag.NoGeometry).setLimit(count)
    shown, names = partial(layer.getFeatures, request), (table.fields if table else layer.fields()).names()
    rows = []
    with suppress(InputError):
        rows = [feature.attributes() for feature in islice(table.features(shown) if table else shown(), count)]
    return {
        name: [text for row in rows if (text := text_of(row[index]))]
        for index, name in enumerate(names)
        if only in ("", name)
    }
