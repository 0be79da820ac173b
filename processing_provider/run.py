"""One run of an algorithm: its parameter values without their quirks, its log and its results."""

import math
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
    QgsProperty,
)

from ..modelling.errors import InputError
from ..modelling.fields import Field
from ..modelling.files import writing
from ..modelling.progress import Progress
from .background import Background
from .guard import Place, place_of_destination, place_of_file
from .outputs import Outputs
from .sources import Source

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
# matplotlib is not made for two threads at once.
_DRAWING = threading.Lock()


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
        self.outputs, self.background = Outputs(), Background(feedback)
        self.once_saved: list[Callable[[], None]] = []
        self.on_main_thread: list[Callable[[QgsProcessingContext], None]] = []
        self.layers: dict[str, Source] = {}
        self.origins: list[Place] = []
        self.destinations: dict[str, Place] = {}
        for definition in algorithm.parameterDefinitions():
            name, kind = definition.name(), definition.type()
            if kind == "source" and (source := Source.open(algorithm, parameters, name, context)):
                self.layers[name] = source
                self.origins += source.places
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
            if value.useRemapping():
                raise InputError(f"{name} cannot be appended to a layer. Save it as a layer of its own.")
            value = value.sink
        if isinstance(value, QgsProperty):
            value = value.valueAsString(self.context.expressionContext())[0]
        return "" if not value or value == "TEMPORARY_OUTPUT" or str(value).startswith("memory:") else str(value)

    @contextmanager
    def saving(self, context: QgsProcessingContext, feedback: QgsProcessingFeedback) -> Iterator[None]:
        """Around the work, in its own thread and context. The outputs are saved only if the block ends well."""
        self.context, self.feedback, self.background = context, feedback, Background(feedback)
        try:
            self.outputs.refuse_blocked(self.destinations.values())
            yield
            # A tool without outputs has changed its layer by now, so it is too late to cancel.
            if self.algorithm.destinationParameterDefinitions():
                self.progress.check()
                self.outputs.save(self.progress)
            for step in self.once_saved:
                step()
        finally:
            self.background.end(self.outputs.discard)
            self.layers.clear()

    @property
    def progress(self) -> Progress:
        return self.background.progress

    def compute(
        self, work: Callable[Arguments, Result], /, *arguments: Arguments.args, **named: Arguments.kwargs
    ) -> Result:
        """A call that cancelling does not wait for. It may outlive the run, so it must use neither it nor layers."""
        return self.background.wait_for(partial(work, *arguments, **named))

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
        return {pair[0]: pair[1] for pair in pairs}

    def prefix(self) -> str:
        prefix = self.text("PREFIX").strip()
        if not re.fullmatch(r"([^\W\d]\w{0,29})?", prefix):
            raise InputError(f"PREFIX must be up to 30 letters, digits or underscores, such as po_, not '{prefix}'.")
        return prefix

    def output_path(self, name: str) -> str:
        """Where a file will be, which also becomes a result; empty where an optional file is not wanted."""
        if name not in self.results:
            self.results[name] = self.algorithm.parameterAsFileOutput(self.parameters, name, self.context) or None
        return self.results[name] or ""

    def output_file(self, name: str) -> str:
        """The draft to write for `output_path`."""
        path = self.output_path(name)
        return path and str(self.outputs.file(place_of_file(path)))

    def report(self, write_html: Callable[[], str], progress: Progress) -> None:
        """`write_html` is a call for `compute`."""

        def draw() -> str:
            with _DRAWING:
                return write_html()

        if draft := self.output_file("REPORT"):
            with writing(Path(draft)):
                Path(draft).write_text(self.compute(draw), encoding="utf-8")
        progress.update(1)

    @contextmanager
    def reporting(self, write_html: Callable[[], str], progress: Progress) -> Iterator[None]:
        self.report(write_html, progress)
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
