"""What QGIS Desktop and qgis_process load."""

import sys
from typing import Any

from qgis.core import QgsApplication

from .processing_provider import libraries
from .processing_provider.provider import ID, Provider
from .processing_provider.translation import install_translator, tr


class PipeOutlookPlugin:
    def __init__(self, iface: Any) -> None:
        self.iface = iface
        self.provider: Provider | None = None
        self.menu: Any = None
        self.translator: Any = None

    def initProcessing(self) -> None:
        # A second copy of the plugin, such as a clone beside the zip's, stays idle.
        if QgsApplication.processingRegistry().providerById(ID) is None:
            self.translator = install_translator()
            self.provider = Provider()
            QgsApplication.processingRegistry().addProvider(self.provider)
            self.provider.refreshAlgorithms()

    def initGui(self) -> None:
        from .ui.menu import Menu
        from .ui.setup import offer_setup
        from .ui.unloading import relink_models

        self.initProcessing()
        if self.provider is None:
            self.iface.messageBar().pushWarning("Pipe Outlook", tr("It is installed twice. Disable one of the copies."))
            return
        self.menu = Menu(self.iface)
        offer_setup(self.iface)
        relink_models(ID)

    def unload(self) -> None:
        if self.menu is not None:
            from .ui.unloading import relink_models, stop_runs

            stop_runs(self.provider)
            self.menu.remove()
        if self.provider is not None:
            QgsApplication.processingRegistry().removeProvider(self.provider)
            libraries.deactivate()
        if self.menu is not None:
            relink_models(ID)
        if self.translator is not None:
            QgsApplication.removeTranslator(self.translator)
        self.provider = self.menu = self.translator = None
        # QGIS forgets only the modules that an import statement loaded. The rest would outlive an update.
        for name in [name for name in list(sys.modules) if name.startswith(f"{__package__}.")]:
            vars(sys.modules[__package__]).pop(name.removeprefix(f"{__package__}."), None)
            del sys.modules[name]
