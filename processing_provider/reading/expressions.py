"""A number for each feature, from a QGIS expression."""

from typing import Any

import numpy as np
import pandas as pd
from qgis.core import (
    Qgis,
    QgsCoordinateTransform,
    QgsDistanceArea,
    QgsExpression,
    QgsFeatureRequest,
    QgsProcessingContext,
)

from ...modelling.arrays import Floats
from ...modelling.columns import Table, read_numbers
from ...modelling.errors import InputError, listed
from ...modelling.progress import Progress
from ..compat import nearest_ignores_distance
from ..run import Run
from .frames import Layer, in_batches, plain_values
from .sources import Source
from .text_numbers import numbers_stored_as_text

_SCALE_TOLERANCE = 0.003
_IN_LAYER_UNITS = {"length", "length3D", "distance", "buffer", "area", "perimeter", "overlay_nearest"}


def evaluate(run: Run, name: str, layer: Layer, progress: Progress) -> Floats | None:
    """In the order of the layer's frame, with NaN for NULL; None if the parameter is empty. $length is in metres."""
    text, source = run.text(name), layer.source
    if not text.strip():
        return None
    expression = QgsExpression(QgsExpression.quotedColumnRef(text) if text in source.fields.names() else text)
    if expression.hasParserError():
        raise InputError(f"{name} is no valid expression: {expression.parserErrorString().strip()}")
    columns = expression.referencedColumns()
    unknown = [c for c in sorted(columns - {QgsFeatureRequest.ALL_ATTRIBUTES}) if source.fields.lookupField(c) < 0]
    if unknown:
        raise InputError(f"{name} uses the field {listed(unknown)}, which '{source.name}' does not have.")
    if "overlay_nearest" in expression.referencedFunctions() and nearest_ignores_distance():
        raise InputError(
            f"{name} uses overlay_nearest, which ignores max_distance in this build of QGIS. Use a field from Add "
            "surroundings, or update QGIS."
        )
    ruler = QgsDistanceArea()
    ruler.setSourceCrs(source.crs, run.context.transformContext())
    if not _in_true_metres(source, run.context):
        ruler.setEllipsoid("EPSG:7030")
        if expression.needsGeometry() and (measures := sorted(expression.referencedFunctions() & _IN_LAYER_UNITS)):
            raise InputError(
                f"{name} uses {listed(measures)}, which would measure in the units of {source.crs.authid()}, and those "
                "are no true metres. Use $length, or a field from Add surroundings, or reproject the layer."
            )
    expression.setGeomCalculator(ruler)
    if source.crs.isValid():
        expression.setDistanceUnits(Qgis.DistanceUnit.Meters)
    context = run.algorithm.createExpressionContext(run.parameters, run.context, source.features)
    context.setFields(source.fields)
    expression.prepare(context)

    request = QgsFeatureRequest()
    if not expression.needsGeometry():
        request.setFlags(Qgis.FeatureRequestFlag.NoGeometry)
    request.setSubsetOfAttributes(columns, source.fields)
    numbers = numbers_stored_as_text(expression, source, run.context, progress.muted())
    ids, values = list[int](), list[Any]()
    for batch in in_batches(source.iterate(request)):
        results = []
        for feature in batch:
            for index, by_id in numbers.items():
                feature.setAttribute(index, by_id.get(feature.id()))
            context.setFeature(feature)
            results.append(expression.evaluate(context))
            if expression.hasEvalError():
                raise InputError(f"{name} fails for feature {feature.id()}: {expression.evalErrorString()}")
        values += plain_values(results)
        ids += [feature.id() for feature in batch]
        progress.update(min(len(ids) / max(len(layer.frame), 1), 1))
    series = pd.Series(values, index=np.array(ids, dtype=np.int64), dtype=object).infer_objects()
    series = series if series.index.equals(layer.frame.index) else series.reindex(layer.frame.index)
    return read_numbers(Table(series.to_frame(name), source.name).column(name))


def _in_true_metres(source: Source, context: QgsProcessingContext) -> bool:
    """Not so in degrees, in feet, or in a CRS such as Web Mercator that stretches its metres."""
    metric = source.metric_crs(context)
    if metric == source.crs or source.crs.isGeographic():
        return bool(metric == source.crs)
    to_metres, centre = QgsCoordinateTransform(source.crs, metric, context.transformContext()), source.body().center()
    start, *ends = (to_metres.transform(centre.x() + x, centre.y() + y) for x, y in ((0, 0), (100, 0), (0, 100)))
    return all(abs(start.distance(end) / 100 - 1) < _SCALE_TOLERANCE for end in ends)
