"""Pipe Outlook: condition forecasts for water utilities, as a QGIS plugin and a Python package."""

from typing import Any


def classFactory(iface: Any) -> Any:
    """QGIS's entry point. The import waits until here so that the package works without QGIS."""
    from .plugin import PipeOutlookPlugin

    return PipeOutlookPlugin(iface)
