"""An input layer as the worker thread may use it: its features, and what was asked of it beforehand."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCsException,
    QgsFeature,
    QgsFeatureRequest,
    QgsFields,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeatureSource,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingUtils,
    QgsRectangle,
    QgsVectorLayer,
)

from ...modelling.errors import InputError
from ..geopackage import StoredTable
from ..guard import Place, place_of_layer
from .coordinates import GLOBE, Draw, located, looks_like_degrees, require_metres, sample_of
from .real_names import use_real_names
from .table_columns import without_filter
from .tidy_table import TidyTable

_FEW_FEATURES = 10
# Inputs that are laid over another.
_GROUNDS = {"BREAKS": "PIPES", "FEATURES": "INPUT"}


@dataclass(frozen=True)
class Source:
    """`places` are the layer's own, then those of the layers joined to it. `stored` allows bulk access.

    `unfiltered` is the whole of a pipe layer of which a filter or selection shows a part. `tidy` and `draw` mend the
    features as they are read, and `remarks` tell the user so. `count` may be an estimate.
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
    tidy: TidyTable | None = None
    draw: Draw | None = None
    remarks: tuple[str, ...] = ()

    @classmethod
    def open(
        cls, algorithm: QgsProcessingAlgorithm, parameters: dict[str, Any], name: str, context: QgsProcessingContext
    ) -> "Source | None":
        """Where QGIS shows other field names than the table's own, they are also replaced in `parameters`."""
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
            whole = not (value.selectedFeaturesOnly or value.featureLimit >= 0 or value.filterExpression)
        else:
            layer, whole = algorithm.parameterAsVectorLayer(parameters, name, context), True
        # Meter readings have layouts, and a reader, of their own.
        found = cls._of(source, layer if isinstance(layer, QgsVectorLayer) else None, whole, name != "READINGS")
        if found.tidy:
            use_real_names(algorithm, parameters, name, found.tidy.renamed, context)
        ground = None
        if name in _GROUNDS and not found.crs.isValid():
            ground = cls.open(algorithm, dict(parameters), _GROUNDS[name], context)
        if name == "PIPES" and isinstance(layer, QgsVectorLayer) and (layer.subsetString() or not whole):
            copy = context.temporaryLayerStore().addMapLayer(without_filter(layer)) if layer.subsetString() else layer
            found = replace(found, unfiltered=cls.open(algorithm, {name: copy}, name, context))
        # Of inspections, only the rows are used.
        return found if name == "INSPECTIONS" else located(found, ground, context)

    @classmethod
    def _of(
        cls, source: QgsProcessingFeatureSource, layer: QgsVectorLayer | None, whole: bool, tidied: bool
    ) -> "Source":
        layers = [] if layer is None else [layer, *(join.joinLayer() for join in layer.vectorJoins())]
        places = [place_of_layer(found) for found in layers if found is not None]
        tidy = TidyTable.behind(layer, whole) if tidied and layer is not None else None
        stored = StoredTable.behind(layer) if whole and layer is not None and not tidy else None
        # A layer opened by its path is named after the file, which may hold several.
        title, table = source.sourceName(), places[0].table if places else ""
        title = table if table and title == Path(places[0].store).stem else title
        count = tidy.columns.count if tidy and tidy.file_suffices and tidy.columns.count else source.featureCount()
        described = (tidy.fields if tidy else source.fields()), source.wkbType(), source.sourceCrs()
        found = cls(source, title, *described, source.sourceExtent(), count, places, stored, tidy=tidy)
        return found.remarking(*tidy.columns.remarks) if tidy else found

    def remarking(self, *facts: str) -> "Source":
        return replace(self, remarks=(*self.remarks, *(f"'{self.name}' {fact}." for fact in facts)))

    @property
    def has_geometry(self) -> bool:
        return bool(self.wkb_type != Qgis.WkbType.NoGeometry)

    @property
    def is_text_file(self) -> bool:
        return bool(self.places) and self.places[0].suffix in (".csv", ".tsv", ".txt")

    def is_same_layer(self, other: "Source") -> bool:
        return bool(self.places) and self.places[:1] == other.places[:1]

    def coded_fields(self) -> list[str]:
        """Number fields whose values stand for words, as with a geodatabase's coded-value domains."""
        coded = []
        for field in self.fields:
            widget = field.editorWidgetSetup()
            entries = widget.config().get("map") or [] if field.isNumeric() and widget.type() == "ValueMap" else []
            labels = [label for entry in ([entries] if isinstance(entries, dict) else entries) for label in entry]
            if 2 * sum(bool(re.search(r"\d", label)) for label in labels) < len(labels):
                coded.append(field.name())
        return coded

    def iterate(self, request: QgsFeatureRequest) -> Iterator[QgsFeature]:
        """`request` may leave out fields and geometry to save time, but must not filter."""
        draw = None if request.flags() & Qgis.FeatureRequestFlag.NoGeometry else self.draw
        asked = QgsFeatureRequest() if self.tidy or draw else request
        # A pipe with a broken line is still a pipe.
        shown = partial(self.features.getFeatures, asked, Qgis.ProcessingFeatureSourceFlag.SkipGeometryValidityChecks)
        features = self.tidy.features(shown) if self.tidy else shown()
        return map(partial(_with_geometry, draw), features) if draw else features

    def body(self) -> QgsRectangle:
        """The extent or, where strays such as a feature at 0, 0 stretch it beyond any network's, that of a sample."""
        if max(self.extent.width(), self.extent.height()) < (3 if self.crs.isGeographic() else 300_000):
            return self.extent
        centres = [f.geometry().boundingBox().center() for f in sample_of(self) if not f.geometry().isEmpty()]
        if not centres:
            return self.extent
        xs, ys, strays = sorted(p.x() for p in centres), sorted(p.y() for p in centres), len(centres) // 4
        return QgsRectangle(xs[strays], ys[strays], xs[-1 - strays], ys[-1 - strays])

    def require_fitting_crs(self) -> None:
        """Degrees under a projected CRS are what Add Delimited Text Layer makes if its CRS is left as it is."""
        projected = self.has_geometry and self.crs.isValid() and not self.crs.isGeographic()
        if projected and self.count >= _FEW_FEATURES and looks_like_degrees(self.extent):
            raise self.misplaced()

    def metric_crs(self, context: QgsProcessingContext) -> QgsCoordinateReferenceSystem:
        """The UTM zone of the layer's centre. Being the same whatever the layer's CRS, it gives the same results."""
        if not self.has_geometry or self.extent.isNull():
            return self.crs
        if not self.crs.isValid():
            require_metres(self)
            return self.crs
        self.require_fitting_crs()
        to_globe = QgsCoordinateTransform(self.crs, QgsCoordinateReferenceSystem(GLOBE), context.transformContext())
        if not to_globe.isValid():
            if self.crs.mapUnits() != Qgis.DistanceUnit.Meters:
                raise InputError(
                    f"'{self.name}' is in a local grid that is tied to no place on Earth and is not in metres. "
                    "Assign it its true CRS, or scale it to metres with Affine transform and remove the CRS."
                )
            return self.crs
        try:
            place = to_globe.transform(self.body().center())
        except QgsCsException:
            raise self.misplaced() from None
        if abs(place.y()) > 90 or abs(place.x()) > 360:
            raise self.misplaced()
        zone = int((place.x() + 180) % 360 // 6) + 1
        return QgsCoordinateReferenceSystem(f"EPSG:{(32600 if place.y() >= 0 else 32700) + zone}")

    def misplaced(self) -> InputError:
        return InputError(
            f"The coordinates of '{self.name}' do not fit its CRS, {self.crs.authid()}. "
            "Assign the right CRS to the layer, or correct the features that lie far from the others."
        )


def _with_geometry(draw: Draw, feature: QgsFeature) -> QgsFeature:
    feature.setGeometry(draw(feature))
    return feature
