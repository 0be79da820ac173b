"""What every algorithm does alike: libraries, guarding the inputs, errors, cancelling and styling."""

import html
import importlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputNumber,
    QgsProcessingParameterDefinition,
)
from qgis.PyQt.QtCore import QCoreApplication
from qgis.PyQt.QtGui import QIcon

from ..modelling.errors import Cancelled, InputError
from ..modelling.fields import Field
from ..modelling.files import naming_targets
from .garbage import garbage_collection_paused
from .guard import refuse_layers_being_edited, refuse_overwriting
from .libraries import how_to_install, missing, too_old
from .run import Run
from .translation import tr

ICON = str(Path(__file__).parent.parent / "ui" / "icons" / "pipe_outlook.svg")
# Import names, with the names that pip knows.
TABLES = {"numpy": "numpy", "pandas": "pandas", "shapely": "shapely", "charset_normalizer": "charset-normalizer"}
MODELS = TABLES | {
    "scipy": "scipy",
    "numba": "numba",
    "threadpoolctl": "threadpoolctl",
    "jinja2": "Jinja2",
}


def import_modules(names: Iterable[str]) -> None:
    with garbage_collection_paused():
        for name in names:
            importlib.import_module(name, __package__)


class Algorithm(QgsProcessingAlgorithm):
    """A subclass declares itself in the class attributes, and implements `parameters` and `execute`.

    `modules` are imported on the main thread before a run, since importing in a worker can crash QGIS.
    """

    identifier: ClassVar[str]
    title: ClassVar[str]
    topic: ClassVar[str]
    summary: ClassVar[str]
    keywords: ClassVar[str] = ""
    libraries: ClassVar[dict[str, str]]
    modules: ClassVar[Sequence[str]]
    fields: ClassVar[Sequence[Field]] = ()
    numbers: ClassVar[Sequence[Field]] = ()

    def parameters(self) -> list[QgsProcessingParameterDefinition]:
        raise NotImplementedError

    def execute(self, run: Run) -> None:
        """Read, compute, then write. Outputs are collected by `run`."""
        raise NotImplementedError

    def prepare_run(self, run: Run) -> None:
        """On the main thread, where layers may be asked and modules imported."""

    def name(self) -> str:
        return self.identifier

    def displayName(self) -> str:
        return tr(self.title)

    def group(self) -> str:
        return tr(self.topic)

    def groupId(self) -> str:
        return self.topic.lower().replace(" ", "")

    def tags(self) -> list[str]:
        return self.keywords.split(",")

    def icon(self) -> QIcon:
        return QIcon(ICON)

    def svgIconPath(self) -> str:
        return ICON

    def shortDescription(self) -> str:
        return tr(self.summary).split(". ")[0].rstrip(".") + "."

    def shortHelpString(self) -> str:
        fields = [
            f"<b>{html.escape(field.name)}</b>: {html.escape(tr(field.meaning), quote=False)}" for field in self.fields
        ]
        return "\n".join([html.escape(tr(self.summary), quote=False), *fields])

    def createInstance(self) -> "Algorithm":
        return type(self)()

    def createCustomParametersWidget(self, parent: Any = None) -> Any:
        from .dialog import SuggestingDialog

        return SuggestingDialog(self, parent)

    def initAlgorithm(self, configuration: Any = None) -> None:
        for parameter in self.parameters():
            self.addParameter(parameter)
        for number in self.numbers:
            self.addOutput(QgsProcessingOutputNumber(number.name.upper(), number.alias))

    def canExecute(self) -> tuple[bool, str]:
        if not (names := ", ".join(missing(self.libraries))):
            return True, ""
        problem = QCoreApplication.translate("PipeOutlook", "{tool} needs libraries that this QGIS lacks: {names}.")
        return False, f"{problem.format(tool=self.displayName(), names=names)} {how_to_install()}"

    def prepareAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback | None
    ) -> bool:
        # qgis_process does not ask canExecute. A refusal waits for processAlgorithm, because a script would get an
        # error raised here only as "There were errors executing the algorithm".
        self._refusal = self.canExecute()[1]
        if self._refusal:
            return True
        try:
            self._run = Run(self, parameters, context, feedback or QgsProcessingFeedback())
            refuse_overwriting(self._run.origins, self._run.destinations)
            refuse_layers_being_edited(context.project(), self._run.destinations)
            self._run.warn(too_old(self.libraries))
            import_modules(self.modules)
            self.prepare_run(self._run)
        except InputError as error:
            self._refusal = str(error)
        except ImportError as error:
            # As when an update of QGIS brings a numpy that the numba in the profile does not know.
            problem = QCoreApplication.translate("PipeOutlook", "A library could not be loaded: {error}.")
            self._refusal = f"{problem.format(error=str(error).rstrip('.'))} {how_to_install()}"
        return True

    def processAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback | None
    ) -> dict[str, Any]:
        problem = self._refusal or self._attempt(context, feedback)
        if not problem:
            return self._run.results
        # QGIS never frees an exception, so whatever this frame refers to would stay in memory, with its files open.
        self.__dict__.pop("_run", None)
        self._refusal = problem
        del self, parameters, context, feedback
        raise QgsProcessingException(problem)

    def _attempt(self, context: QgsProcessingContext, feedback: QgsProcessingFeedback | None) -> str:
        """Why the run failed, or an empty text."""
        run = self._run
        try:
            with run.saving(context, feedback or run.feedback):
                self.execute(run)
        except InputError as error:
            return naming_targets(str(error))
        except Cancelled:
            return "Cancelled. Nothing was saved."
        except MemoryError:
            return (
                "The computer ran out of memory. Nothing was saved. Close other programs, or run the tool on a part of "
                "the data."
            )
        except OSError as error:
            return (
                f"A file could not be read or written: {error}. Nothing was saved. Check that there is room on the "
                "disk and in the temporary folder."
            )
        run.feedback.setProgress(100)
        return ""

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback | None
    ) -> dict[str, Any]:
        if self._refusal:
            return {}
        run = self._run
        del self._run
        for finish in run.on_main_thread:
            finish(context)
        return run.results
