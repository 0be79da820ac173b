"""What differs between the supported versions of QGIS."""

from qgis.core import QgsFeature, QgsFeatureSink, QgsGeometry, QgsMapLayer, QgsPointXY, QgsSpatialIndex


def finalize(sink: QgsFeatureSink) -> None:
    if hasattr(sink, "finalize"):
        sink.finalize()


def save_style_in_database(layer: QgsMapLayer, name: str, default: bool) -> str:
    """The error, or an empty text."""
    if hasattr(layer, "saveStyleToDatabaseV2"):
        return str(layer.saveStyleToDatabaseV2(name, "Pipe Outlook", default, "")[1])
    return str(layer.saveStyleToDatabase(name, "Pipe Outlook", default, "") or "")


def nearest_ignores_distance() -> bool:
    """True of some builds, such as conda-forge's QGIS 3.40.3, whose spatial index returns neighbours however far."""
    index = QgsSpatialIndex(QgsSpatialIndex.Flag.FlagStoreFeatureGeometries)
    feature = QgsFeature(1)
    feature.setGeometry(QgsGeometry.fromPointXY(QgsPointXY(0, 0)))
    index.addFeature(feature)
    return bool(index.nearestNeighbor(QgsPointXY(10, 0), 1, 1))
