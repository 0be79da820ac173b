"""The entry in the Processing toolbox."""

import importlib
import pkgutil

from qgis.core import QgsApplication, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from ..modelling.version import plugin_version
from . import algorithms, libraries
from .base import ICON, Algorithm
from .chains import Chain, chain_files

ID = "pipeoutlook"


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return ID

    def name(self) -> str:
        return "Pipe Outlook"

    def icon(self) -> QIcon:
        return QIcon(ICON)

    def svgIconPath(self) -> str:
        return ICON

    def versionInfo(self) -> str:
        return plugin_version()

    def loadAlgorithms(self) -> None:
        libraries.activate()
        for found in pkgutil.iter_modules(algorithms.__path__):
            module = importlib.import_module(f".{found.name}", algorithms.__name__)
            for member in vars(module).values():
                if isinstance(member, type) and issubclass(member, Algorithm) and member is not Algorithm:
                    self.addAlgorithm(member())
        # A chain finds its steps in the registry, which lists a provider only after loading it once.
        if QgsApplication.processingRegistry().providerById(self.id()) is self:
            for path in chain_files():
                self.addAlgorithm(Chain(path))
