"""The values of an algorithm's parameters, without QGIS's quirks."""

import re
from typing import Any

from qgis.core import QgsProcessingAlgorithm, QgsProcessingContext, QgsProcessingOutputLayerDefinition, QgsProperty

from ..modelling.errors import InputError


class ParameterValues:
    def __init__(
        self, algorithm: QgsProcessingAlgorithm, parameters: dict[str, Any], context: QgsProcessingContext
    ) -> None:
        self.algorithm, self.parameters, self.context = algorithm, parameters, context

    def text(self, name: str, joint: str = ",") -> str:
        """QGIS reads a JSON list as an empty text; here its items are joined."""
        value = self.parameters.get(name)
        if isinstance(value, list | tuple):
            return joint.join(",".join(map(str, item)) if isinstance(item, list) else str(item) for item in value)
        return str(self.algorithm.parameterAsString(self.parameters, name, self.context))

    def items(self, name: str) -> list[str]:
        """A text split at semicolons or, where it has none, at commas."""
        value = self.text(name, ";")
        return [item.strip() for item in value.split(";" if ";" in value else ",") if item.strip()]

    def decimals(self, name: str) -> list[float]:
        try:
            # Spaces may only group thousands: 500000 1000000 is no one number.
            if any(re.search(r"\d{4}\s+\d|\d\s+(?!\d{3}(?!\d))\d", item) for item in self.items(name)):
                raise ValueError
            return [float("".join(item.split()).replace(",", ".")) for item in self.items(name)]
        except ValueError:
            raise InputError(f"{name} must be numbers with commas between them, not '{self.text(name)}'.") from None

    def fields(self, name: str) -> list[str]:
        names = self.algorithm.parameterAsStrings(self.parameters, name, self.context)
        return [field for joined in names for field in joined.split(";") if field]

    def choice(self, name: str) -> str:
        return str(self.algorithm.parameterAsEnumString(self.parameters, name, self.context))

    def flag(self, name: str) -> bool:
        return bool(self.algorithm.parameterAsBoolean(self.parameters, name, self.context))

    def whole(self, name: str) -> int:
        """0 where an optional number is left out."""
        return int(self.algorithm.parameterAsInt(self.parameters, name, self.context))

    def decimal(self, name: str) -> float:
        """0 where an optional number is left out."""
        return float(self.algorithm.parameterAsDouble(self.parameters, name, self.context))

    def is_set(self, name: str) -> bool:
        """For an optional number whose 0 means something."""
        return self.text(name).strip() != ""

    def files(self, name: str) -> list[str]:
        """QGIS reads an omitted list as one empty name."""
        return [path for path in self.algorithm.parameterAsFileList(self.parameters, name, self.context) if path]

    def file(self, name: str) -> str:
        return str(self.algorithm.parameterAsFile(self.parameters, name, self.context))

    def field_map(self) -> dict[str, str]:
        pairs = [[side.strip() for side in item.split("=")] for item in self.items("FIELD_MAP")]
        if any(len(pair) != 2 or not all(pair) for pair in pairs):
            raise InputError(f"FIELD_MAP must read old=new;old=new, not '{self.text('FIELD_MAP')}'.")
        if len({old.casefold() for old, _ in pairs}) < len({(old.casefold(), new.casefold()) for old, new in pairs}):
            raise InputError(f"FIELD_MAP gives one field two new names: '{self.text('FIELD_MAP')}'.")
        return {pair[0]: pair[1] for pair in pairs}

    def prefix(self) -> str:
        prefix = self.text("PREFIX").strip()
        if not re.fullmatch(r"([^\W\d]\w{0,29})?", prefix):
            raise InputError(f"PREFIX must be up to 30 letters, digits or underscores, such as po_, not '{prefix}'.")
        return prefix

    def destination(self, name: str) -> str:
        """What the user typed. QGIS's own getters would also make a temporary file and queue it for loading."""
        value = self.parameters.get(name)
        if isinstance(value, QgsProcessingOutputLayerDefinition):
            if value.useRemapping():
                raise InputError(f"{name} cannot be appended to a layer. Save it as a layer of its own.")
            value = value.sink
        if isinstance(value, QgsProperty):
            value = value.valueAsString(self.context.expressionContext())[0]
        return "" if not value or value == "TEMPORARY_OUTPUT" or str(value).startswith("memory:") else str(value)
