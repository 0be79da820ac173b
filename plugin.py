"""What QGIS Desktop and qgis_process load."""

from typing import Any

from qgis.core import QgsApplication

from .processing_provider.provider import Provider
from .processing_provider.translation import install_translator


class PipeOutlookPlugin:
    def __init__(self, iface: Any) -> None:
        self.iface = iface
        self.provider: Provider | None = None
        self.menu: Any = None
        self.translator: Any = None

    def initProcessing(self) -> None:
        if self.provider is None:
            self.translator = install_translator()
            self.provider = Provider()
            QgsApplication.processingRegistry().addProvider(self.provider)
            self.provider.refreshAlgorithms()

    def initGui(self) -> None:
        from .ui.menu import Menu
        from .ui.setup import offer_setup

        self.initProcessing()
        self.menu = Menu(self.iface)
        offer_setup(self.iface)

    def unload(self) -> None:
        if self.menu is not None:
            self.menu.remove()
            self.menu = None
        if self.provider is not None:
            QgsApplication.processingRegistry().removeProvider(self.provider)
            self.provider = None
        if self.translator is not None:
            QgsApplication.removeTranslator(self.translator)
            self.translator = None
