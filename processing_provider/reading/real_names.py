"""Fields that were chosen by the names QGIS shows, such as field_2, under the names in the table's real header."""

import re
from collections.abc import Mapping
from typing import Any

from qgis.core import QgsExpression, QgsProcessingAlgorithm, QgsProcessingContext

# A text, a quoted field, or a word that is no function or variable.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"((?:[^"]|"")*)"|(?<![\w@$])(\w+)\b(?!\s*\()""")


def use_real_names(
    algorithm: QgsProcessingAlgorithm,
    parameters: dict[str, Any],
    layer: str,
    renamed: Mapping[str, str],
    context: QgsProcessingContext,
) -> None:
    """Changes the field and expression parameters of the input `layer`, so that models remember the real names."""
    for definition in algorithm.parameterDefinitions() if renamed else ():
        name, kind = definition.name(), definition.type()
        if kind not in ("field", "expression") or definition.parentLayerParameterName() != layer:
            continue
        if not parameters.get(name):
            continue
        if kind == "field" and definition.allowMultiple():
            chosen = algorithm.parameterAsStrings(parameters, name, context)
            parameters[name] = [renamed.get(field, field) for joined in chosen for field in joined.split(";")]
            continue
        text = algorithm.parameterAsString(parameters, name, context)
        parameters[name] = renamed.get(text, text if kind == "field" else _in_expression(text, renamed))


def _in_expression(text: str, renamed: Mapping[str, str]) -> str:
    used = QgsExpression(text).referencedColumns()

    def real(token: re.Match[str]) -> str:
        field = (token[1] or token[2] or "").replace('""', '"')
        return QgsExpression.quotedColumnRef(renamed[field]) if field in used and field in renamed else token[0]

    return _TOKEN.sub(real, text)
