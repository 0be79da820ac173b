"""Finds code that runs on Qt 5 and would fail on Qt 6, and so on QGIS 4, without running it."""

import ast
import importlib
from collections.abc import Iterator
from typing import Any

_REMOVED = {
    "QDesktopWidget", "QMatrix", "QRegExp", "QRegExpValidator", "QTextCodec", "QtWebKit", "QtWebKitWidgets",
    "exec_", "fromTime_t", "print_", "qApp", "setMargin", "toTime_t",
}  # fmt: skip


def _qt_names(tree: ast.AST) -> Iterator[tuple[str, Any]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and (module := node.module or "").split(".")[0] == "qgis":
            for alias in node.names:
                yield alias.asname or alias.name, getattr(importlib.import_module(module), alias.name, None)
        elif isinstance(node, ast.Import) and any(alias.name.split(".")[0] == "qgis" for alias in node.names):
            yield "qgis", importlib.import_module("qgis")


def _resolve(node: ast.AST, names: dict[str, Any]) -> Any:
    if isinstance(node, ast.Attribute):
        return getattr(_resolve(node.value, names), node.attr, None)
    return names.get(node.id) if isinstance(node, ast.Name) else None


def _problem(node: ast.AST, names: dict[str, Any]) -> str:
    if isinstance(node, ast.Import | ast.ImportFrom):
        parts = {part for alias in node.names for part in alias.name.split(".")}
        parts |= set((getattr(node, "module", "") or "").split("."))
        if parts & {"PyQt5", "PyQt6"}:
            return "import Qt from qgis.PyQt"
        if removed := parts & _REMOVED:
            return f"Qt 6 has no {min(removed)}"
    if not isinstance(node, ast.Attribute):
        return ""
    if node.attr in _REMOVED:
        return f"Qt 6 has no {node.attr}"
    owner, kind = _resolve(node.value, names), type(_resolve(node, names))
    if not isinstance(owner, type):
        return ""
    if owner.__name__ == "QVariant" and type(kind).__name__ == "enumtype":
        return "use QMetaType.Type"
    # Qt 5's bindings let the name of an enum be left out, and Qt 6's do not.
    if type(kind).__name__ == "enumtype" and owner is not kind:
        return f"write {kind.__qualname__}.{node.attr}"
    return ""


def problems(source: str) -> list[str]:
    tree = ast.parse(source)
    names = dict(_qt_names(tree))
    found = ((node, _problem(node, names)) for node in ast.walk(tree))
    return [f"line {getattr(node, 'lineno', 0)}: {problem}" for node, problem in found if problem]
