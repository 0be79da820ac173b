"""One run of an algorithm: its layers, its outputs, its log and its results."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeedback,
)

from ..modelling.fields import Field
from ..modelling.files import writing
from ..modelling.limits import refuse_too_many_rows
from ..modelling.progress import Progress
from .background import Background
from .guard import Place, place_of_destination, place_of_file
from .reading.sources import Source
from .values import ParameterValues
from .writing.outputs import Outputs

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Run(ParameterValues):
    """Made on the main thread, where it takes from the layers all that the worker thread will need."""

    def __init__(
        self,
        algorithm: QgsProcessingAlgorithm,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> None:
        super().__init__(algorithm, parameters, context)
        self.feedback = feedback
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
                if name != "READINGS":
                    refuse_too_many_rows(source.name, source.count)
                self.layers[name] = source
                self.origins += source.places
                self.warn(source.remarks)
            elif kind == "file" and (path := self.file(name)):
                self.origins.append(place_of_file(path))
            elif kind == "multilayer":
                self.origins += map(place_of_file, self.files(name))
            elif definition.isDestination() and (target := self.destination(name)):
                self.destinations[name] = place_of_destination(target) if kind == "sink" else place_of_file(target)

    @contextmanager
    def saving(self, context: QgsProcessingContext, feedback: QgsProcessingFeedback) -> Iterator[None]:
        """Around the work, in its own thread and context. The outputs are saved only if the block ends well."""
        self.context, self.feedback, self.background = context, feedback, Background(feedback)
        try:
            self.outputs.refuse_blocked(self.destinations.values())
            yield
            self.warn(line for layer in self.layers.values() if layer.tidy for line in layer.tidy.skipped_remarks())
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

        if draft := self.output_file("REPORT"):
            with writing(Path(draft)):
                Path(draft).write_text(self.compute(write_html), encoding="utf-8")
        progress.update(1)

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
