"""From a utility's exports to readings in parts by meter."""

from .format import ExportFormat
from .loading import open_store
from .store import Part, Store
from .unpacking import Rows

__all__ = ["ExportFormat", "Part", "Rows", "Store", "open_store"]
