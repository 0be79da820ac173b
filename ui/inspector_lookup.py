"""Getting one feature's page without holding up QGIS."""

import importlib
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from qgis.core import QgsProject, QgsProviderRegistry, QgsVectorLayer
from qgis.PyQt.QtCore import QObject, QTimer, pyqtSignal

from ..modelling.fields.ownership import prefixes
from ..processing_provider.writing.curve_store import SUFFIX, curve_files
from .inspector_pages import TOPICS, Page, Topic

if TYPE_CHECKING:
    from ..modelling.curves.curve_file import Arrays, Values

_CURVES = f"{__name__.rsplit('.', 2)[0]}.modelling.curves"
# What the sewer curves import takes over a second at once. Between these steps, QGIS can answer the user.
_STEPS = {"scipy": ("scipy.special", "scipy.linalg", "scipy.sparse", "scipy.spatial", "scipy.optimize")}


@dataclass(frozen=True)
class Result:
    """One tool's fields in a layer."""

    topic: Topic
    prefix: str


@dataclass(frozen=True)
class Answer:
    """`problem` says why there is no chart, where there should be one."""

    page: Page | None
    problem: str = ""


def results_in(layer: QgsVectorLayer) -> list[Result]:
    names = layer.fields().names()
    return [Result(topic, prefix) for topic in TOPICS for prefix in prefixes(names, topic.fields)]


def file_of(layer: Any) -> str:
    return str(QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source()).get("path") or "")


def find_page(
    paths: Sequence[Path], module: ModuleType, topic: Topic, values: "Values"
) -> tuple[Page | None, list[Path]]:
    """The page with its curve, and the files that could not be read. A curve that cannot be drawn is damaged too."""
    from ..modelling.curves.curve_file import search

    def find(arrays: "Arrays", values: "Values") -> Page | None:
        curve = module.find(arrays, values)
        return None if curve is None else topic.page(values, curve)

    return search(paths, module.KIND, find, values)


class Lookup(QObject):
    """Answers the latest question only. Libraries load on the main thread, as importing in another can crash QGIS."""

    answered = pyqtSignal(object)
    _searched = pyqtSignal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.worker = ThreadPoolExecutor(1)
        self.pending: Future[Any] | None = None
        self.timer = QTimer(self)
        self.timer.setSingleShot(True)
        self.timer.timeout.connect(self._step)
        self._searched.connect(self._finish)

    def ask(self, layer: QgsVectorLayer, result: Result, attributes: dict[str, object]) -> None:
        self.cancel()
        self.result, self.attributes = result, attributes
        others = [
            file_of(other) for other in QgsProject.instance().mapLayers().values() if isinstance(other, QgsVectorLayer)
        ]
        self.files = file_of(layer), others
        self.modules = [step for name in result.topic.libraries for step in (name, *_STEPS.get(name, ()))]
        self.modules.append(f"{_CURVES}.{result.topic.module}")
        self.timer.start(0)

    def cancel(self) -> None:
        self.timer.stop()
        pending, self.pending = self.pending, None
        if pending:
            pending.cancel()

    def close(self) -> None:
        self.cancel()
        self.worker.shutdown(cancel_futures=True)

    def _step(self) -> None:
        name = self.modules.pop(0)
        try:
            module = importlib.import_module(name)
        except ImportError as error:
            problem = self.tr("There is no curve, as this QGIS lacks the Python library {name} ({error}).")
            self._answer(None, problem.format(name=(error.name or name).split(".")[0], error=error))
            return
        except Exception as error:
            # A library that does not suit this QGIS's numpy can raise anything.
            problem = self.tr("There is no curve, as {name} could not be loaded ({error}).")
            self._answer(None, problem.format(name=name, error=error))
            return
        if self.modules:
            self.timer.start(0)
            return
        from ..modelling.curves.curve_file import Values

        values, files, topic = Values(self.attributes, self.result.prefix), self.files, self.result.topic
        if not values.text(module.NEEDS):
            self._answer(None, "")
            return
        self.pending = self.worker.submit(lambda: find_page(curve_files(*files), module, topic, values))
        self.pending.add_done_callback(self._searched.emit)

    def _finish(self, search: Future[Any]) -> None:
        if search is self.pending:
            self.pending = None
            if error := search.exception():
                self._answer(None, self.tr("The curve could not be worked out: {error}").format(error=error))
            else:
                page, unreadable = search.result()
                self._answer(page, "" if page else self._why_none(unreadable))

    def _why_none(self, unreadable: Sequence[Path]) -> str:
        own = Path(self.files[0])
        for path in unreadable:
            if own.name and path.name.startswith(own.name):
                damaged = self.tr(
                    "There is no curve, as {file} is damaged or from another version. Run the tool again."
                )
                return damaged.format(file=path.name)
        return self.tr(
            "There is no curve that agrees with this feature. Either its fields were changed, or the {suffix} file "
            "that was saved with the prediction has been moved or replaced. Put that file beside this layer's, or run "
            "the tool again."
        ).format(suffix=SUFFIX)

    def _answer(self, page: Page | None, problem: str) -> None:
        """Without a page, it shows the fields alone."""
        try:
            from ..modelling.curves.curve_file import Values
        except ImportError:
            self.answered.emit(Answer(None, problem))
        else:
            page = page or self.result.topic.page(Values(self.attributes, self.result.prefix), None)
            self.answered.emit(Answer(page, problem))
