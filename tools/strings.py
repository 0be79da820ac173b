"""Writes the file from which a translation starts: every label and help text, and the strings of the dialogs."""

import ast
import sys
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

from qgis.core import QgsApplication

from ..processing_provider.base import Algorithm
from ..processing_provider.translation import CONTEXT, FOLDER
from .headless import start_qgis


def strings() -> dict[str, set[str]]:
    """By Qt context. The tools are asked, since their strings are declared far from where they are translated."""
    start_qgis()
    found: dict[str, set[str]] = defaultdict(set)
    for tool in QgsApplication.processingRegistry().providerById("pipeoutlook").algorithms():
        if isinstance(tool, Algorithm):
            found[CONTEXT] |= {tool.title, tool.topic, tool.summary, *(field.meaning for field in tool.fields)}
            found[CONTEXT] |= {text for p in tool.parameterDefinitions() for text in (p.description(), p.help())}
    for path in (path for part in ("ui", "processing_provider") for path in (FOLDER.parent / part).rglob("*.py")):
        for statement in ast.parse(path.read_text(encoding="utf-8")).body:
            for call in (node for node in ast.walk(statement) if isinstance(node, ast.Call) and node.args):
                function, text = ast.unparse(call.func), call.args[-1]
                if function.rpartition(".")[2] in ("tr", "translate") and isinstance(text, ast.Constant):
                    context = getattr(statement, "name", CONTEXT) if function == "self.tr" else CONTEXT
                    found[context].add(str(text.value))
    return found


def write_source(path: Path, language: str) -> None:
    root = ElementTree.Element("TS", version="2.1", language=language)
    for name, texts in sorted(strings().items()):
        context = ElementTree.SubElement(root, "context")
        ElementTree.SubElement(context, "name").text = name
        for text in sorted(texts):
            message = ElementTree.SubElement(context, "message")
            ElementTree.SubElement(message, "source").text = text
            ElementTree.SubElement(message, "translation", type="unfinished")
    ElementTree.indent(root)
    path.parent.mkdir(exist_ok=True)
    with path.open("xb") as file:
        ElementTree.ElementTree(root).write(file, encoding="utf-8", xml_declaration=True)


if __name__ == "__main__":
    write_source(FOLDER / f"pipe_outlook_{sys.argv[1]}.ts", sys.argv[1])
