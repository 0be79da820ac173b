"""Numbers that are stored as text, for expressions. To QGIS, '3' + '2' is '32', and '1,5' is no number."""

import re

import pandas as pd
from qgis.core import (
    QgsExpression,
    QgsExpressionNode,
    QgsExpressionNodeBinaryOperator,
    QgsExpressionNodeCondition,
    QgsExpressionNodeFunction,
    QgsExpressionNodeInOperator,
    QgsExpressionNodeLiteral,
    QgsExpressionNodeUnaryOperator,
    QgsProcessingContext,
)
from qgis.PyQt.QtCore import QMetaType

from ...modelling.columns import Table, looks_numeric, read_numbers
from ...modelling.progress import Progress
from .frames import read_layer
from .sources import Source

_ON_TEXT = {"||", "~", "LIKE", "ILIKE", "NOT LIKE", "NOT ILIKE"}
_TAKE_TEXT = {"to_string", "length", "nullif", "map_get", "array_contains", "array_find", "represent_value"}


def numbers_stored_as_text(
    expression: QgsExpression, source: Source, context: QgsProcessingContext, progress: Progress
) -> dict[int, dict[int, float]]:
    """By field index and feature id, for the text fields that hold numbers and are not used as text."""
    used, as_text = (
        set(map(source.fields.lookupField, names))
        for names in (expression.referencedColumns(), _used_as_text(expression.rootNode()))
    )
    fields = {index: source.fields.at(index) for index in used - as_text - {-1}}
    texts = {field.name(): index for index, field in fields.items() if field.type() == QMetaType.Type.QString}
    if not texts:
        return {}
    table, numbers = Table.of(read_layer(source, texts, context, progress).frame, source.name), {}
    for name, index in texts.items():
        column = table.column(name)
        # Such as 0017 or 3A.
        is_code = any(re.fullmatch(r"0\d+|\d+[A-Z]", str(value)) for value in column.values)
        if len(column.values) and not is_code and looks_numeric(column):
            numbers[index] = pd.Series(read_numbers(column), table.frame.index).dropna().to_dict()
    return numbers


def _used_as_text(node: QgsExpressionNode) -> set[str]:
    """The fields that are compared with a text, or given to something that works on text."""
    parts, on_text = list[QgsExpressionNode](), False
    if isinstance(node, QgsExpressionNodeBinaryOperator):
        parts = [node.opLeft(), node.opRight()]
        on_text = node.text() in _ON_TEXT or any(map(_is_text, parts))
    elif isinstance(node, QgsExpressionNodeInOperator):
        parts = [node.node(), *node.list().list()]
        on_text = any(map(_is_text, parts))
    elif isinstance(node, QgsExpressionNodeFunction):
        function, parts = QgsExpression.Functions()[node.fnIndex()], node.args().list() if node.args() else []
        on_text = function.name() in _TAKE_TEXT or "String" in function.groups()
    elif isinstance(node, QgsExpressionNodeCondition):
        parts = [part for case in node.conditions() for part in (case.whenExp(), case.thenExp())] + [node.elseExp()]
    elif isinstance(node, QgsExpressionNodeUnaryOperator):
        parts = [node.operand()]
    return set(node.referencedColumns()) if on_text else set().union(*map(_used_as_text, filter(None, parts)))


def _is_text(node: QgsExpressionNode) -> bool:
    return isinstance(node, QgsExpressionNodeLiteral) and isinstance(node.value(), str)
