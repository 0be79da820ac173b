"""Parameters of each kind, every one with help."""

from collections.abc import Sequence
from typing import TypeAlias

from qgis.core import (
    Qgis,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterExpression,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterNumber,
    QgsProcessingParameterString,
    QgsProcessingParameterVectorLayer,
)

from .translation import tr

Parameter: TypeAlias = QgsProcessingParameterDefinition
_MODEL_FILES = "Pipe Outlook models (*.pipemodel)"
_LARGEST_INT = 2**31 - 1


def _helped(parameter: Parameter, help_text: str) -> Parameter:
    parameter.setDescription(tr(parameter.description()))
    parameter.setHelp(tr(help_text))
    return parameter


def advanced(*parameters: Parameter) -> list[Parameter]:
    for parameter in parameters:
        parameter.setFlags(parameter.flags() | Qgis.ProcessingParameterFlag.Advanced)
    return list(parameters)


def layer(name: str, label: str, help_text: str, optional: bool = False) -> Parameter:
    """Any vector layer or plain table."""
    kinds = [Qgis.ProcessingSourceType.Vector]
    return _helped(QgsProcessingParameterFeatureSource(name, label, kinds, optional=optional), help_text)


def field(name: str, label: str, help_text: str, parent: str, usual_name: str | None = None) -> Parameter:
    """Optional, unless it has a `usual_name`. Without that default, a required field would preselect fid."""
    return _helped(QgsProcessingParameterField(name, label, usual_name, parent, optional=not usual_name), help_text)


def fields(name: str, label: str, help_text: str, parent: str) -> Parameter:
    return _helped(QgsProcessingParameterField(name, label, None, parent, allowMultiple=True, optional=True), help_text)


def text(name: str, label: str, help_text: str, default: str | None = None) -> Parameter:
    return _helped(QgsProcessingParameterString(name, label, default, optional=True), help_text)


def choice(name: str, label: str, help_text: str, options: Sequence[str]) -> Parameter:
    """The first option is the default."""
    parameter = QgsProcessingParameterEnum(name, label, list(options), defaultValue=options[0], usesStaticStrings=True)
    return _helped(parameter, help_text)


def flag(name: str, label: str, help_text: str, default: bool = False) -> Parameter:
    return _helped(QgsProcessingParameterBoolean(name, label, default), help_text)


def whole(
    name: str, label: str, help_text: str, default: int | None, least: int, most: int = _LARGEST_INT
) -> Parameter:
    """Optional where it has no default."""
    kind = Qgis.ProcessingNumberParameterType.Integer
    return _helped(QgsProcessingParameterNumber(name, label, kind, default, default is None, least, most), help_text)


def decimal(
    name: str, label: str, help_text: str, default: float | None, least: float, most: float = 1e15
) -> Parameter:
    """Optional where it has no default."""
    kind = Qgis.ProcessingNumberParameterType.Double
    return _helped(QgsProcessingParameterNumber(name, label, kind, default, default is None, least, most), help_text)


def files(name: str, label: str, help_text: str) -> Parameter:
    kind = Qgis.ProcessingSourceType.File
    return _helped(QgsProcessingParameterMultipleLayers(name, label, kind, optional=True), help_text)


def expression(name: str, label: str, help_text: str, parent: str, optional: bool = False) -> Parameter:
    return _helped(QgsProcessingParameterExpression(name, label, None, parent, optional), help_text)


def editable_layer(name: str, label: str, help_text: str) -> Parameter:
    return _helped(QgsProcessingParameterVectorLayer(name, label, [Qgis.ProcessingSourceType.Vector]), help_text)


def seed() -> Parameter:
    return whole("SEED", "Random seed", "The same seed and the same data give the same result.", 0, 0)


def prefix() -> Parameter:
    return text("PREFIX", "Prefix for the new fields", "Use it where a new field's name is taken, or to keep two runs.")


def field_map() -> Parameter:
    return text("FIELD_MAP", "Renamed fields", "Fields renamed since the model was trained, as old=new;old=new.")


def model(help_text: str, optional: bool = False) -> Parameter:
    parameter = QgsProcessingParameterFile(
        "MODEL", "Model", fileFilter=f"{_MODEL_FILES};;All files (*)", optional=optional
    )
    return _helped(parameter, help_text)


def output_file(name: str, label: str, help_text: str, file_filter: str, optional: bool = False) -> Parameter:
    return _helped(QgsProcessingParameterFileDestination(name, label, file_filter, optional=optional), help_text)


def output_model(optional: bool = False) -> Parameter:
    help_text = "The trained model. It holds none of your rows and no code, so it can be passed on."
    return output_file("OUTPUT_MODEL", "Model", help_text, _MODEL_FILES, optional)


def report(help_text: str) -> Parameter:
    return output_file("REPORT", "Report", help_text, "HTML files (*.html)", optional=True)


def output_layer(name: str, label: str, help_text: str, table: bool = False, optional: bool = False) -> Parameter:
    """An optional map layer is off by default, as it would load on top of the main result."""
    kind = Qgis.ProcessingSourceType.Vector if table else Qgis.ProcessingSourceType.VectorAnyGeometry
    return _helped(
        QgsProcessingParameterFeatureSink(name, label, kind, None, optional, table or not optional), help_text
    )
