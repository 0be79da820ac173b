"""Writes docs/reference.md from the tools' own declarations."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from qgis.core import Qgis, QgsApplication, QgsProcessingAlgorithm, QgsProcessingParameterDefinition

from ..processing_provider.base import Algorithm
from .headless import start_qgis

PAGE = Path(__file__).parent.parent / "docs" / "reference.md"
_OPENING = """# Reference

Every tool's parameters and outputs. `python dev.py reference` writes this page from the tools themselves.
`?` marks an optional parameter, and `*` one under Advanced. `<h>` stands for each of `HORIZONS`, `<k>` for each class.
Of several choices the first is the default, except for `UNIT`, which has none.
"""


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *([cell.replace("|", r"\|") for cell in row] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _parameter(found: QgsProcessingParameterDefinition) -> list[str]:
    flags = Qgis.ProcessingParameterFlag
    marks = "?" * bool(found.flags() & flags.Optional) + r"\*" * bool(found.flags() & flags.Advanced)
    default = found.defaultValue()
    values = found.options() if found.type() == "enum" else [default] if isinstance(default, str | int | float) else []
    return [f"`{found.name()}`{marks}", f"{found.description()}. {found.help()}", ", ".join(f"`{v}`" for v in values)]


def _section(algorithm: QgsProcessingAlgorithm) -> str:
    if not isinstance(algorithm, Algorithm):
        names = ", ".join(f"`{found.name()}`" for found in algorithm.parameterDefinitions())
        about = f"`{algorithm.id()}`, a ready-made chain. {algorithm.shortDescription()}"
        return f"## {algorithm.displayName()}\n\n{about}\n\nIts parameters mean what they do in its steps: {names}.\n"
    parts = [f"## {algorithm.title}\n", f"`{algorithm.id()}`. {algorithm.summary}\n"]
    parts.append(
        _table(["Parameter", "Meaning", "Default or choices"], map(_parameter, algorithm.parameterDefinitions()))
    )
    if algorithm.fields:
        parts.append(_table(["Field", "Meaning"], ([f"`{field.name}`", field.meaning] for field in algorithm.fields)))
    if algorithm.numbers:
        parts.append(_table(["Number", "Meaning"], ([f"`{n.name.upper()}`", n.meaning] for n in algorithm.numbers)))
    return "\n".join(parts)


def page() -> str:
    start_qgis()
    algorithms = QgsApplication.processingRegistry().providerById("pipeoutlook").algorithms()
    return "\n".join(
        [_OPENING, *map(_section, sorted(algorithms, key=lambda found: (found.group(), found.displayName())))]
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
