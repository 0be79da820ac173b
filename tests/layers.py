"""Looking at what a run wrote and said."""

import pandas as pd
from qgis.core import QgsProcessingFeedback, QgsVectorLayer
from qgis.PyQt.QtCore import QVariant
from qgis.PyQt.QtGui import QImage

from pipe_outlook.tools.maps import render_map


def table_of(layer):
    layer = layer if isinstance(layer, QgsVectorLayer) else QgsVectorLayer(str(layer))
    assert layer.isValid()
    rows = [[None if isinstance(v, QVariant) else v for v in feature.attributes()] for feature in layer.getFeatures()]
    return pd.DataFrame(rows, columns=layer.fields().names())


class Watcher(QgsProcessingFeedback):
    """Keeps the progress that it is shown, and cancels once that passes `cancel_at` per cent."""

    def __init__(self, cancel_at=None):
        super().__init__()
        self.cancel_at, self.shown = cancel_at, []
        self.progressChanged.connect(self._note)

    def _note(self, percent):
        self.shown.append(percent)
        if self.cancel_at is not None and percent >= self.cancel_at:
            self.cancel()


def colours_in(layer, path):
    """The colours on a layer's rendered map, its legend aside."""
    render_map(layer, "", path)
    image = QImage(str(path))
    spots = ((x, y) for x in range(0, image.width() * 3 // 4, 3) for y in range(0, image.height(), 3))
    return {f"#{image.pixel(x, y) & 0xFFFFFF:06x}" for x, y in spots}
