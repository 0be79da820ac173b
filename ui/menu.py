"""The plugin's menu."""

from functools import partial
from pathlib import Path
from typing import Any

from qgis.core import QgsApplication, QgsProcessingModelAlgorithm
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QMenu

from ..processing_provider.base import ICON
from ..processing_provider.chains import chain_files


class Menu:
    def __init__(self, iface: Any) -> None:
        self.iface = iface
        self.menu = QMenu("Pipe Outlook", iface.mainWindow())
        self.menu.setObjectName("pipe_outlook_menu")
        self.menu.setIcon(QIcon(ICON))
        chains = self.menu.addMenu("Open a copy in the model builder")
        for path in chain_files():
            title = QgsApplication.processingRegistry().algorithmById(f"pipeoutlook:{path.stem}").displayName()
            chains.addAction(title).triggered.connect(partial(open_copy, path))
        iface.pluginMenu().addMenu(self.menu)

    def remove(self) -> None:
        self.iface.pluginMenu().removeAction(self.menu.menuAction())
        self.menu.deleteLater()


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
