"""The plugin's menu."""

from functools import partial
from pathlib import Path
from typing import Any

from qgis.core import QgsApplication, QgsProcessingModelAlgorithm
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QMenu

from ..processing_provider.base import ICON
from ..processing_provider.chains import chain_files
from ..processing_provider.translation import tr
from .example_tools import TOOLS
from .setup import remove_setup, show_setup


class Menu:
    def __init__(self, iface: Any) -> None:
        self.iface = iface
        self.menu = QMenu("Pipe Outlook", iface.mainWindow())
        self.menu.setObjectName("pipe_outlook_menu")
        self.menu.setIcon(QIcon(ICON))
        # Both are made on first use, so that they add nothing to QGIS's start.
        self.inspector: Any = None
        self._example: Any = None

        opening = self.menu.addAction(tr("Open example project") + "…")
        opening.triggered.connect(lambda: self.example().open())
        self.tools = self.menu.addMenu(tr("Run on the example"))
        for tool in TOOLS:
            self.tools.addAction(f"{_title(tool)}…").triggered.connect(partial(self._open_tool, tool))
        self.menu.addSeparator()
        inspecting = self.menu.addAction(tr("Inspector"))
        inspecting.triggered.connect(lambda: self.show_inspector())
        chains = self.menu.addMenu(tr("Open a copy in the model builder"))
        for path in chain_files():
            chains.addAction(_title(path.stem)).triggered.connect(partial(open_copy, path))
        self.menu.addSeparator()
        setting_up = self.menu.addAction(tr("Set up libraries…"))
        setting_up.triggered.connect(lambda: show_setup(iface))
        self.menu.aboutToShow.connect(self._update)
        iface.pluginMenu().addMenu(self.menu)

    def example(self) -> Any:
        from .example import Example

        if self._example is None:
            self._example = Example(self.iface, self.show_inspector)
        return self._example

    def show_inspector(self) -> None:
        from .inspector import Inspector

        if self.inspector is None:
            self.inspector = Inspector(self.iface)
            self.iface.addTabifiedDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.inspector, [], True)
        self.inspector.setUserVisible(True)

    def _open_tool(self, tool: str, _checked: bool = False) -> None:
        self.example().open_tool(tool)

    def _update(self) -> None:
        from .example_project import example_folder

        self.tools.setEnabled(example_folder() is not None)

    def remove(self) -> None:
        remove_setup(self.iface)
        if self.inspector is not None:
            self.inspector.remove()
        if self._example is not None:
            self._example.close()
        self.iface.pluginMenu().removeAction(self.menu.menuAction())
        self.menu.deleteLater()


def _title(tool: str) -> str:
    return str(QgsApplication.processingRegistry().algorithmById(f"pipeoutlook:{tool}").displayName())


def open_copy(path: Path, _checked: bool = False) -> None:
    """The copy has no file, so saving it asks for one and leaves ours as it is."""
    from processing.modeler.ModelerDialog import ModelerDialog

    model = QgsProcessingModelAlgorithm()
    model.fromFile(str(path))
    model.setName(f"{model.name()} (copy)")
    model.setSourceFilePath("")
    dialog = ModelerDialog.create(model)
    dialog.update_model.connect(QgsApplication.processingRegistry().providerById("model").refreshAlgorithms)
    dialog.show()
