"""A layer's map, with its title and legend, as a PNG."""

from collections.abc import Sequence
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsLayoutExporter,
    QgsLayoutItemLabel,
    QgsLayoutItemLegend,
    QgsLayoutItemMap,
    QgsLayoutSize,
    QgsPrintLayout,
    QgsProject,
    QgsTextFormat,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QRectF


def render_map(layer: QgsVectorLayer, title: str, path: Path, beneath: Sequence[QgsVectorLayer] = ()) -> None:
    layout = QgsPrintLayout(QgsProject.instance())
    layout.initializeDefaults()
    layout.pageCollection().page(0).setPageSize(QgsLayoutSize(300, 240, Qgis.LayoutUnit.Millimeters))

    view = QgsLayoutItemMap(layout)
    view.attemptSetSceneRect(QRectF(4, 16, 236, 220))
    view.setCrs(layer.crs())
    view.setLayers([layer, *beneath])
    view.zoomToExtent(layer.extent().buffered(layer.extent().width() / 50))

    heading, text = QgsLayoutItemLabel(layout), QgsTextFormat()
    text.setSize(18)
    heading.setTextFormat(text)
    heading.setText(title)
    heading.attemptSetSceneRect(QRectF(6, 5, 288, 10))

    legend = QgsLayoutItemLegend(layout)
    legend.setAutoUpdateModel(False)
    legend.model().rootGroup().clear()
    legend.model().rootGroup().addLayer(layer)
    legend.attemptSetSceneRect(QRectF(240, 18, 58, 60))

    for item in (view, heading, legend):
        layout.addLayoutItem(item)
    if not QgsLayoutExporter(layout).renderPageToImage(0, dpi=130).save(str(path)):
        raise OSError(f"could not write {path}")
