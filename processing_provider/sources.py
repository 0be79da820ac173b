"""An input layer as the worker thread may use it: its features, and what was asked of it beforehand."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCsException,
    QgsDistanceArea,
    QgsFeatureIterator,
    QgsFeatureRequest,
    QgsFields,
    QgsPointXY,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeatureSource,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingUtils,
    QgsRectangle,
    QgsVectorLayer,
)

from ..modelling.errors import InputError
from .geopackage import StoredTable
from .guard import Place, place_of_layer

_SCALE_TOLERANCE = 0.002


@dataclass(frozen=True)
class Source:
    """`places` are the layer's own, then those of the layers joined to it. `stored` allows bulk access.

    `unfiltered` is the whole of a pipe layer of which a filter or selection shows a part.
    """

    features: QgsProcessingFeatureSource
    name: str
    fields: QgsFields
    wkb_type: Qgis.WkbType
    crs: QgsCoordinateReferenceSystem
    extent: QgsRectangle
    count: int
    places: list[Place]
    stored: StoredTable | None
    unfiltered: "Source | None" = None

    @classmethod
    def open(
        cls, algorithm: QgsProcessingAlgorithm, parameters: dict[str, Any], name: str, context: QgsProcessingContext
    ) -> "Source | None":
        source = algorithm.parameterAsSource(parameters, name, context)
        value = parameters.get(name)
        if source is None:
            if value or not algorithm.parameterDefinition(name).flags() & Qgis.ProcessingParameterFlag.Optional:
                raise InputError(algorithm.invalidSourceError(parameters, name))
            return None
        if isinstance(value, QgsProcessingFeatureSourceDefinition):
            layer = QgsProcessingUtils.mapLayerFromString(
                value.source.valueAsString(context.expressionContext())[0], context
            )
        else:
            layer = algorithm.parameterAsVectorLayer(parameters, name, context)
        joined = [join.joinLayer() for join in layer.vectorJoins()] if isinstance(layer, QgsVectorLayer) else []
        places = [place_of_layer(found) for found in (layer, *joined) if found is not None]
        whole = not isinstance(value, QgsProcessingFeatureSourceDefinition) or not (
            value.selectedFeaturesOnly or value.featureLimit >= 0 or value.filterExpression
        )
        stored = StoredTable.behind(layer) if whole and isinstance(layer, QgsVectorLayer) else None
        # A layer opened by its path is named after the file, which may hold several.
        title, table = source.sourceName(), places[0].table if places else ""
        title = table if table and title == Path(places[0].store).stem else title
        described = source.fields(), source.wkbType(), source.sourceCrs(), source.sourceExtent()
        unfiltered = None
        if name == "PIPES" and isinstance(layer, QgsVectorLayer) and (layer.subsetString() or not whole):
            unfiltered = cls.open(algorithm, {name: _without_filter(layer, context)}, name, context)
        return cls(source, title, *described, source.featureCount(), places, stored, unfiltered)

    @property
    def has_geometry(self) -> bool:
        return bool(self.wkb_type != Qgis.WkbType.NoGeometry)

    @property
    def is_text_file(self) -> bool:
        return bool(self.places) and self.places[0].suffix in (".csv", ".tsv", ".txt")

    def is_same_layer(self, other: "Source") -> bool:
        return bool(self.places) and self.places[:1] == other.places[:1]

    def iterate(self, request: QgsFeatureRequest) -> QgsFeatureIterator:
        # A pipe with a broken line is still a pipe.
        return self.features.getFeatures(request, Qgis.ProcessingFeatureSourceFlag.SkipGeometryValidityChecks)

    def metric_crs(self, context: QgsProcessingContext) -> QgsCoordinateReferenceSystem:
        """The layer's CRS if its unit is a true metre here; otherwise one centred on the layer."""
        if not self.has_geometry or not self.crs.isValid() or self.extent.isNull():
            return self.crs
        centre, globe = self.extent.center(), QgsCoordinateReferenceSystem("EPSG:4326")
        ruler = QgsDistanceArea()
        ruler.setSourceCrs(self.crs, context.transformContext())
        ruler.setEllipsoid("EPSG:7030")
        try:
            place = QgsCoordinateTransform(self.crs, globe, context.transformContext()).transform(centre)
            if not self.crs.isGeographic():
                steps = [QgsPointXY(centre.x() + 100, centre.y()), QgsPointXY(centre.x(), centre.y() + 100)]
                if all(math.isclose(ruler.measureLine(centre, step), 100, rel_tol=_SCALE_TOLERANCE) for step in steps):
                    return self.crs
        except QgsCsException:
            place = None
        if place is None or abs(place.y()) > 90 or abs(place.x()) > 360:
            raise self.misplaced()
        return QgsCoordinateReferenceSystem.fromProj(
            f"+proj=tmerc +lat_0={place.y():.3f} +lon_0={place.x():.3f} +datum=WGS84 +units=m"
        )

    def misplaced(self) -> InputError:
        return InputError(
            f"The coordinates of '{self.name}' do not fit its CRS, {self.crs.authid()}. "
            "Assign the right CRS to the layer, or correct the features that lie far from the others."
        )


def _without_filter(layer: QgsVectorLayer, context: QgsProcessingContext) -> QgsVectorLayer:
    if not layer.subsetString():
        return layer
    whole = layer.clone()
    whole.setSubsetString("")
    return context.temporaryLayerStore().addMapLayer(whole)
