"""From a utility's exports to readings in parts by meter."""

from .format import ExportFormat
from .store import Part, Store, open_store
from .unpacking import Rows

__all__ = ["ExportFormat", "Part", "Rows", "Store", "open_store"]
