"""What differs between the supported versions of QGIS."""

from qgis.core import QgsFeatureSink, QgsMapLayer


def finalize(sink: QgsFeatureSink) -> None:
    if hasattr(sink, "finalize"):
        sink.finalize()


def save_style_in_database(layer: QgsMapLayer, name: str, default: bool) -> str:
    """The error, or an empty text."""
    if hasattr(layer, "saveStyleToDatabaseV2"):
        return str(layer.saveStyleToDatabaseV2(name, "Pipe Outlook", default, "")[1])
    return str(layer.saveStyleToDatabase(name, "Pipe Outlook", default, "") or "")
