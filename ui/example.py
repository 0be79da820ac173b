"""The example project: the invented town in a folder of the user's choice, and the tools filled in for it."""

import html
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsApplication,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProject,
    QgsSettings,
    QgsVectorLayer,
)
from qgis.gui import QgsFileWidget
from qgis.PyQt.QtCore import QObject, QStandardPaths
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QDialog, QDialogButtonBox, QLabel, QProgressBar, QPushButton, QVBoxLayout

from .example_tools import MAINS, METERS, SEWERS, TOWN, TRAIN, example_parameters, sewer_models
from .setup import show_setup

PROJECT = "Pipe Outlook example.qgz"
PIPES = 3000
_SETTING = "pipe_outlook/example_folder"
# From the top down: the colour, and whether it is shown at first.
_LAYERS = {
    "meters": ("#0a5a96", False),
    "breaks": ("#b2182b", False),
    "mains": ("#8fb8d6", False),
    "sewers": ("#9aa3ab", True),
    "inspections": ("", False),
    "readings": ("", False),
}


def example_folder() -> Path | None:
    """The folder of the open project, if that is the example."""
    project = QgsProject.instance()
    folder, marked = project.readEntry("PipeOutlook", "example")
    return Path(project.readPath(folder)).parent if marked else None


class _Errors(QgsProcessingFeedback):
    def __init__(self) -> None:
        super().__init__()
        self.errors: list[str] = []

    def reportError(self, error: str, fatalError: bool = False) -> None:
        self.errors.append(error)


class Example(QObject):
    def __init__(self, iface: Any, on_opened: Callable[[], None]) -> None:
        super().__init__(iface.mainWindow())
        self.iface, self.on_opened = iface, on_opened
        self.task: QgsProcessingAlgRunnerTask | None = None
        self.dialogs: list[Any] = []

    def open(self) -> None:
        if self.task is not None:
            return
        for tool in ("createexampledata", TRAIN):
            if not QgsApplication.processingRegistry().algorithmById(f"pipeoutlook:{tool}").canExecute()[0]:
                show_setup(self.iface)
                return
        if folder := self._ask_for_folder():
            self._prepare(folder)

    def close(self) -> None:
        if self.task is not None:
            self.task.executed.disconnect()
            self.task.cancel()
            self.task.waitForFinished()
            self._stop_waiting()
        self.deleteLater()

    def open_tool(self, tool: str, _checked: bool = False) -> None:
        import processing

        folder = example_folder()
        if folder is None:
            return
        if not QgsApplication.processingRegistry().algorithmById(f"pipeoutlook:{tool}").canExecute()[0]:
            show_setup(self.iface)
            return
        parameters = example_parameters(tool, folder, partial(_loaded, folder))
        dialog = processing.createAlgorithmDialog(f"pipeoutlook:{tool}", parameters)
        self.dialogs.append(dialog)
        dialog.show()

    def _ask_for_folder(self) -> Path | None:
        dialog = QDialog(self.iface.mainWindow())
        dialog.setWindowTitle(self.tr("Open example project"))
        about = QLabel(
            self.tr(
                "An invented town with sewers, water mains and meters. It opens in place of the present project, and "
                "you are asked about any unsaved changes.\n\nThe town and your results are kept in this folder:"
            )
        )
        about.setWordWrap(True)
        documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
        chooser = QgsFileWidget()
        chooser.setStorageMode(QgsFileWidget.StorageMode.GetDirectory)
        chooser.setFilePath(QgsSettings().value(_SETTING, str(Path(documents) / "Pipe Outlook example")))
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Open | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(dialog.accept)
        buttons.rejected.connect(dialog.reject)
        layout = QVBoxLayout(dialog)
        for widget in (about, chooser, buttons):
            layout.addWidget(widget)
        dialog.setMinimumWidth(dialog.fontMetrics().height() * 30)
        chosen = chooser.filePath().strip() if dialog.exec() else ""
        dialog.deleteLater()
        if not chosen:
            return None
        folder = Path(documents) / Path(chosen).expanduser()
        QgsSettings().setValue(_SETTING, str(folder))
        return folder

    def _prepare(self, folder: Path) -> None:
        """Makes whatever is missing, a step at a time, and then opens the project."""
        if not (folder / TOWN).exists():
            town = {"SIZE": PIPES, "OUTPUT": str(folder / TOWN)}
            self._run("createexampledata", town, self.tr("Inventing the town") + "…", folder)
        elif not all(QgsVectorLayer(_source(folder, name)).isValid() for name in (*_LAYERS, "sewer_truth")):
            problem = self.tr("{file} is not the example town. Choose another folder.")
            self._fail(problem.format(file=folder / TOWN))
        elif not sewer_models(folder):
            parameters = example_parameters(TRAIN, folder, partial(_source, folder))
            self._run(TRAIN, parameters, self.tr("Training the town's sewer model") + "…", folder)
        else:
            self._load(folder)

    def _run(self, tool: str, parameters: dict[str, Any], doing: str, folder: Path) -> None:
        algorithm = QgsApplication.processingRegistry().algorithmById(f"pipeoutlook:{tool}")
        # Without a project, the run loads nothing into the user's.
        self.context, self.feedback = QgsProcessingContext(), _Errors()
        self.waiting, bar = self.iface.messageBar().createMessage("Pipe Outlook", doing), QProgressBar()
        bar.setRange(0, 0)
        self.waiting.layout().addWidget(bar)
        self.iface.messageBar().pushWidget(self.waiting, Qgis.MessageLevel.Info, 0)
        self.task = QgsProcessingAlgRunnerTask(algorithm, parameters, self.context, self.feedback)
        self.task.executed.connect(partial(self._ran, folder))
        QgsApplication.taskManager().addTask(self.task)

    def _ran(self, folder: Path, succeeded: bool, _results: object) -> None:
        self.task = None
        self.context.temporaryLayerStore().removeAllMapLayers()
        self._stop_waiting()
        if succeeded:
            self._prepare(folder)
        elif not self.feedback.isCanceled():
            self._fail(" ".join(self.feedback.errors))

    def _stop_waiting(self) -> None:
        # The user may have closed the message.
        if self.waiting in self.iface.messageBar().items():
            self.iface.messageBar().popWidget(self.waiting)

    def _load(self, folder: Path) -> None:
        # QGIS's own questions about unsaved edits, scratch layers and the project.
        if not self.iface.newProject(True):
            return
        project, path = QgsProject.instance(), folder / PROJECT
        if path.exists():
            opened = self.iface.addProject(str(path))
        else:
            self._add_layers(folder)
            project.setFileName(str(path))
            project.writeEntry("PipeOutlook", "example", project.writePath(str(folder / TOWN)))
            opened = project.write()
        if not opened:
            self._fail(self.tr("{file} could not be opened or saved. {error}").format(file=path, error=project.error()))
            return
        self.on_opened()
        message = self.iface.messageBar().createMessage("Pipe Outlook", self.tr("Try a tool on the invented town:"))
        for tool, text in ((SEWERS, self.tr("Sewers")), (MAINS, self.tr("Water mains")), (METERS, self.tr("Meters"))):
            button = QPushButton(text)
            button.clicked.connect(partial(self.open_tool, tool))
            message.layout().addWidget(button)
        self.iface.messageBar().pushWidget(message, Qgis.MessageLevel.Info, 0)

    def _add_layers(self, folder: Path) -> None:
        project = QgsProject.instance()
        # QGIS's yellow would pass for the class medium.
        project.setSelectionColor(QColor("#ff00ff"))
        group = project.layerTreeRoot().addGroup(self.tr("Invented town"))
        for name, (colour, shown) in _LAYERS.items():
            layer = project.addMapLayer(QgsVectorLayer(_source(folder, name), name), False)
            if colour:
                layer.renderer().symbol().setColor(QColor(colour))
            group.addLayer(layer).setItemVisibilityChecked(shown)
            if shown:
                project.setCrs(layer.crs())
                self.iface.mapCanvas().setExtent(layer.extent().scaled(1.05))
        # Results are added above the current item, and so outside the group.
        self.iface.layerTreeView().setCurrentIndex(self.iface.layerTreeView().rootIndex())

    def _fail(self, problem: str) -> None:
        self.iface.messageBar().pushMessage("Pipe Outlook", html.escape(problem), Qgis.MessageLevel.Critical, 0)


def _source(folder: Path, name: str) -> str:
    return f"{folder / TOWN}|layername={name}"


def _loaded(folder: Path, name: str) -> Any:
    """The project's layer, or the table itself where the user has removed that."""
    for layer in QgsProject.instance().mapLayers().values():
        path, _, table = layer.source().partition("|layername=")
        if table == name and Path(path) == folder / TOWN:
            return layer
    return _source(folder, name)
