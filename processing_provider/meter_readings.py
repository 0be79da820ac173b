"""A layer of readings on its way in. This file is loaded with the plugin, so it imports no heavy library."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

from qgis.core import QgsProcessingFeatureSourceDefinition, QgsProcessingUtils, QgsVectorLayer

from .reading.sources import Source
from .run import Run

_MADE_UP_NAME = re.compile(r"field_?\d+", re.IGNORECASE)
_SPLIT_OTHERWISE = re.compile(r"type=(regexp|whitespace)|delimiter=(%20| )")


def file_behind_readings(run: Run) -> str:
    """The CSV file that READINGS shows whole and unchanged, if any. It asks the layer, so call it on the main thread.

    QGIS misreads titles and Windows encodings, drops leading zeros, and is far slower than our reader.
    """
    source, value = run.layers.get("READINGS"), run.parameters.get("READINGS")
    if source is None or not source.is_text_file:
        return ""
    if isinstance(value, QgsProcessingFeatureSourceDefinition):
        if value.selectedFeaturesOnly or value.featureLimit >= 0 or value.filterExpression:
            return ""
        layer = QgsProcessingUtils.mapLayerFromString(
            value.source.valueAsString(run.context.expressionContext())[0], run.context
        )
    else:
        layer = run.algorithm.parameterAsVectorLayer(run.parameters, "READINGS", run.context)
    if not isinstance(layer, QgsVectorLayer) or layer.isEditable() or layer.subsetString():
        return ""
    own_fields = len(layer.fields()) == len(layer.dataProvider().fields())
    path = source.places[0].store
    return path if own_fields and os.path.isfile(path) and not _SPLIT_OTHERWISE.search(layer.source()) else ""


def reading_rows(source: Source) -> Iterator[Sequence[Any]]:
    """The header, and then the features as a stream, so that a large table is never in memory."""
    from .reading.frames import feature_batches

    names = source.fields.names()
    # Where QGIS found no header, the real one is among the features.
    yield ["" if _MADE_UP_NAME.fullmatch(name) else name for name in names]
    if source.stored:
        yield from source.stored.rows(names)
    else:
        for _, columns, _ in feature_batches(source, names, False, None):
            yield from zip(*columns, strict=True)
