"""From a utility's exports to readings in parts by meter."""

from .format import ExportFormat
from .sheets import Rows
from .store import Part, Store, open_store

__all__ = ["ExportFormat", "Part", "Rows", "Store", "open_store"]
