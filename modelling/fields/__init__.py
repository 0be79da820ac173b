"""Every output field, declared once, in a module per topic. Sinks, help and the reference all come from here.

These modules import no library, so that QGIS can list the tools without any.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Field:
    """`kind` is int, float or str. A name with a placeholder such as <h> stands for a field per value."""

    name: str
    kind: type
    alias: str
    meaning: str

    @property
    def placeholder(self) -> str:
        found = re.search(r"<\w>", self.name)
        return found[0] if found else ""

    def matches(self, name: str, prefix: str = "") -> bool:
        pattern = re.escape(prefix) + re.sub(r"<\w>", r"\\d+", self.name)
        return re.fullmatch(pattern, name, re.IGNORECASE) is not None


def expand(fields: Sequence[Field], values: Mapping[str, Mapping[int, str]]) -> list[Field]:
    """The fields of one run. `values` gives, for each placeholder, its numbers and their words for the alias."""
    expanded = []
    for field in fields:
        mark = field.placeholder
        if not mark:
            expanded.append(field)
        for number, words in values[mark].items() if mark else ():
            expanded.append(
                replace(field, name=field.name.replace(mark, str(number)), alias=field.alias.replace(mark, words))
            )
    return expanded
