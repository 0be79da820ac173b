"""The steps from the menu to the example project: a folder, the town, its model, and the tools to try."""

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
)
from qgis.gui import QgsFileWidget
from qgis.PyQt.QtCore import QObject, QStandardPaths
from qgis.PyQt.QtWidgets import QDialog, QDialogButtonBox, QLabel, QProgressBar, QPushButton, QVBoxLayout, QWidget

from .example_project import PROJECT, example_folder, is_town, loaded, open_project, source
from .example_tools import MAINS, METERS, SEWERS, TOWN, TRAIN, example_parameters, sewer_models
from .setup import show_setup, withdraw_message

PIPES = 3000
_SETTING, _MESSAGE = "pipe_outlook/example_folder", "pipe_outlook_example"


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
        """Once any task has been stopped."""
        self._withdraw()
        self.deleteLater()

    def open_tool(self, tool: str, _checked: bool = False) -> None:
        import processing

        folder = example_folder()
        if folder is None:
            self._withdraw()
            self._fail(self.tr("The example project is no longer open. Choose Open example project in the menu."))
            return
        if not QgsApplication.processingRegistry().algorithmById(f"pipeoutlook:{tool}").canExecute()[0]:
            show_setup(self.iface)
            return
        parameters = example_parameters(tool, folder, partial(loaded, folder))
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
        elif not is_town(folder):
            problem = self.tr("{file} is not the example town. Choose another folder.")
            self._fail(problem.format(file=folder / TOWN))
        elif not sewer_models(folder):
            parameters = example_parameters(TRAIN, folder, partial(source, folder))
            self._run(TRAIN, parameters, self.tr("Training the town's sewer model") + "…", folder)
        else:
            self._load(folder)

    def _run(self, tool: str, parameters: dict[str, Any], doing: str, folder: Path) -> None:
        algorithm = QgsApplication.processingRegistry().algorithmById(f"pipeoutlook:{tool}")
        # Without a project, the run loads nothing into the user's.
        self.context, self.feedback = QgsProcessingContext(), _Errors()
        self._say(doing, QProgressBar(minimum=0, maximum=0))
        self.task = QgsProcessingAlgRunnerTask(algorithm, parameters, self.context, self.feedback)
        self.task.executed.connect(partial(self._ran, folder))
        QgsApplication.taskManager().addTask(self.task)

    def _ran(self, folder: Path, succeeded: bool, _results: object) -> None:
        self.task = None
        self.context.temporaryLayerStore().removeAllMapLayers()
        self._withdraw()
        if self.feedback.isCanceled():
            return
        if succeeded:
            self._prepare(folder)
        else:
            self._fail(" ".join(self.feedback.errors))

    def _say(self, text: str, *widgets: QWidget) -> None:
        self._withdraw()
        message = self.iface.messageBar().createMessage("Pipe Outlook", text)
        message.setObjectName(_MESSAGE)
        for widget in widgets:
            message.layout().addWidget(widget)
        self.iface.messageBar().pushWidget(message, Qgis.MessageLevel.Info, 0)

    def _withdraw(self) -> None:
        withdraw_message(self.iface, _MESSAGE)

    def _load(self, folder: Path) -> None:
        # QGIS's own questions about unsaved edits, scratch layers and the project.
        if not self.iface.newProject(True):
            return
        if not open_project(self.iface, folder):
            problem = self.tr("{file} could not be opened or saved. {error}")
            self._fail(problem.format(file=folder / PROJECT, error=QgsProject.instance().error()))
            return
        self.on_opened()
        buttons = [QPushButton(text) for text in (self.tr("Sewers"), self.tr("Water mains"), self.tr("Meters"))]
        for button, tool in zip(buttons, (SEWERS, MAINS, METERS), strict=True):
            button.clicked.connect(partial(self.open_tool, tool))
        self._say(self.tr("Try a tool on the invented town:"), *buttons)

    def _fail(self, problem: str) -> None:
        self.iface.messageBar().pushMessage("Pipe Outlook", html.escape(problem), Qgis.MessageLevel.Critical, 0)
