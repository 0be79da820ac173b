"""One run of an algorithm: its parameter values without their quirks, its log and its results."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
    QgsProperty,
)

from ..modelling.errors import InputError
from ..modelling.fields import Field
from ..modelling.files import replacing
from ..modelling.limits import refuse_too_many_rows
from ..modelling.progress import Progress
from .guard import Place, place_of_destination, place_of_file
from .sources import Source


class Run:
    """Made on the main thread, where it takes from the layers all that the worker thread will need."""

    def __init__(
        self,
        algorithm: QgsProcessingAlgorithm,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> None:
        self.algorithm, self.parameters, self.context, self.feedback = algorithm, parameters, context, feedback
        self.results: dict[str, Any] = {}
        self.on_main_thread: list[Callable[[QgsProcessingContext], None]] = []
        self.layers: dict[str, Source] = {}
        self.origins: list[Place] = []
        self.destinations: dict[str, Place] = {}
        for definition in algorithm.parameterDefinitions():
            name, kind = definition.name(), definition.type()
            if kind == "source" and (source := Source.open(algorithm, parameters, name, context)):
                if name != "READINGS":
                    refuse_too_many_rows(source.name, source.count)
                self.layers[name] = source
                self.origins += source.places
                self.warn(source.remarks)
            elif kind == "file" and (path := self.file(name)):
                self.origins.append(place_of_file(path))
            elif kind == "multilayer":
                self.origins += map(place_of_file, self.files(name))
            elif definition.isDestination() and (target := self._destination(name)):
                self.destinations[name] = place_of_destination(target) if kind == "sink" else place_of_file(target)

    def _destination(self, name: str) -> str:
        """What the user typed. QGIS's own getters would also make a temporary file and queue it for loading."""
        value = self.parameters.get(name)
        if isinstance(value, QgsProcessingOutputLayerDefinition):
            value = value.sink
        if isinstance(value, QgsProperty):
            value = value.valueAsString(self.context.expressionContext())[0]
        return "" if not value or value == "TEMPORARY_OUTPUT" or str(value).startswith("memory:") else str(value)

    @property
    def progress(self) -> Progress:
        feedback = self.feedback
        return Progress(
            lambda fraction: feedback.setProgress(100 * fraction), feedback.setProgressText, feedback.isCanceled
        )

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

    def output_file(self, name: str) -> str:
        """The path to write, which also becomes a result; empty where an optional file is not wanted."""
        if name not in self.results:
            self.results[name] = self.algorithm.parameterAsFileOutput(self.parameters, name, self.context) or None
        return self.results[name] or ""

    @contextmanager
    def reporting(self, write_html: Callable[[], str], progress: Progress) -> Iterator[None]:
        """Around the writing of the other outputs: the report takes its place only once they have."""
        path = self.output_file("REPORT")
        page = write_html() if path else ""
        progress.update(1)
        if not path:
            yield
            return
        with replacing(path) as draft:
            draft.write_text(page, encoding="utf-8")
            yield

    def give_numbers(self, numbers: Iterable[Field], values: Mapping[str, float]) -> None:
        for number in numbers:
            value = values[number.name]
            self.results[number.name.upper()] = None if math.isnan(value) else number.kind(value)

    def inform(self, lines: Iterable[object], heading: str = "") -> None:
        for line in lines:
            self.feedback.pushInfo(f"{heading}{line}")

    def warn(self, lines: Iterable[object]) -> None:
        for line in lines:
            self.feedback.pushWarning(str(line))
