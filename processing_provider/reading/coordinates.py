"""Where a layer lies, if it does not say so itself: WKT or X and Y in its columns, and a missing CRS."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, product
from statistics import median
from typing import TYPE_CHECKING

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCsException,
    QgsFeature,
    QgsFeatureRequest,
    QgsFields,
    QgsGeometry,
    QgsPointXY,
    QgsProcessingContext,
    QgsRectangle,
    QgsWkbTypes,
)

from ...modelling.errors import InputError
from .table_columns import text_of

if TYPE_CHECKING:
    from .sources import Source

Draw = Callable[[QgsFeature], QgsGeometry]

GLOBE = "EPSG:4326"
_SAMPLE = 200
# No network spans more degrees than this, or fewer metres.
_MOST_DEGREES = 10
_LONGEST_SURE_METRES = 60
# A wrong CRS puts a layer further away than this, in the units of a projected CRS and in degrees.
_NEAR = {False: 50_000, True: 0.5}
_WKT = re.compile(
    r"(srid=(\d+);)?((multi|compound|circular|curve)*(point|linestring|string|curve|polygon|surface)[ zm]*\(.*)",
    re.I | re.S,
)
_X, _Y = (
    re.compile(rf"((point|pos|gps|utm|[ck]oord\w*)[ _.-]?)?({names})([ _.-]?([ck]oord\w*|wert|utm|wgs84))?", re.I)
    for names in ("x|lon|long|lng|longitude|east|easting|rechts|ost", "y|lat|latitude|north|northing|hoch|nord")
)


def looks_like_degrees(extent: QgsRectangle) -> bool:
    small = not extent.isNull() and max(extent.width(), extent.height()) < _MOST_DEGREES
    return small and QgsRectangle(-180, -90, 180, 90).contains(extent)


def located(source: "Source", ground: "Source | None", context: QgsProcessingContext) -> "Source":
    """The source with the geometry and CRS that can be told for certain. `ground` is a layer that it should lie on."""
    if not source.has_geometry and source.tidy:
        source = _with_wkt(source, source.tidy.columns.head)
    if source.stored and source.has_geometry:
        source = _with_true_extent(source)
    if ground and ground.has_geometry and not source.crs.isValid():
        source = _laid_on(source, ground.unfiltered or ground, context)
    if not source.has_geometry or source.crs.isValid() or (ground and not ground.crs.isValid()):
        return source
    if looks_like_degrees(source.extent):
        globe = QgsCoordinateReferenceSystem(GLOBE)
        return replace(source, crs=globe, stored=None).remarking("has no CRS, and was read as longitude and latitude")
    return source if ground else source.remarking("has no CRS, so its coordinates were taken as metres")


def require_metres(source: "Source") -> None:
    """Of a layer without a CRS. Short pipes can hardly be in feet, but long ones may be in either unit."""
    shapes = (feature.geometry() for feature in sample_of(source))
    lengths = [shape.length() for shape in shapes if shape.type() == Qgis.GeometryType.Line]
    if lengths and median(lengths) > _LONGEST_SURE_METRES:
        raise InputError(
            f"'{source.name}' has no CRS, and its lines, about {median(lengths):.0f} long, could be in feet or in "
            "metres. Assign it its CRS. For a table with WKT, do so in Add Delimited Text Layer."
        )


def sample_of(source: "Source") -> list[QgsFeature]:
    return list(islice(source.iterate(QgsFeatureRequest().setLimit(_SAMPLE)), _SAMPLE))


def _with_true_extent(source: "Source") -> "Source":
    """A GeoPackage's extent is only what its writer noted. Where that is far off, a sample's serves."""
    shapes = [feature.geometry() for feature in sample_of(source) if not feature.geometry().isEmpty()]
    if not shapes or any(source.extent.intersects(shape.boundingBox()) for shape in shapes):
        return source
    return replace(source, extent=_extent_of(shapes))


def _extent_of(shapes: list[QgsGeometry]) -> QgsRectangle:
    extent = shapes[0].boundingBox()
    for shape in shapes:
        extent.combineExtentWith(shape.boundingBox())
    return extent


def _with_wkt(source: "Source", head: list[list[str]]) -> "Source":
    for index, name in enumerate(source.fields.names()):
        matches = [_WKT.match(row[index]) for row in head if index < len(row) and row[index]]
        if 2 * sum(map(bool, matches)) > len(matches):
            fields, number = QgsFields(source.fields), next(match[2] for match in matches if match)
            # Those names belong to the geometry itself in an output.
            if name.casefold() in ("geom", "geometry"):
                fields.rename(index, f"{name}_wkt")
            crs = QgsCoordinateReferenceSystem(f"EPSG:{number}" if number else "")
            return _drawn(replace(source, fields=fields, crs=crs), partial(_from_wkt, index), sample_of(source))
    return source


def _from_wkt(index: int, feature: QgsFeature) -> QgsGeometry:
    match = _WKT.match(text_of(feature[index]))
    return QgsGeometry.fromWkt(match[3]) if match else QgsGeometry()


def _from_xy(columns: Sequence[int], feature: QgsFeature) -> QgsGeometry:
    from ...modelling.columns.numbers import read_number

    x, y = (read_number(text_of(feature[index])) for index in columns)
    # Both comparisons fail for NaN, and 0 is how a missing place is often stored.
    return QgsGeometry.fromPointXY(QgsPointXY(x, y)) if abs(x) > 0 and abs(y) > 0 else QgsGeometry()


def _drawn(source: "Source", draw: Draw, sample: list[QgsFeature]) -> "Source":
    """Its extent is that of the sample, which is enough to choose a CRS."""
    shapes = [shape for shape in map(draw, sample) if not shape.isEmpty()]
    if not shapes:
        return source
    kind = shapes[0].wkbType()
    kind = QgsWkbTypes.multiType(kind) if any(shape.isMultipart() for shape in shapes) else kind
    return replace(source, wkb_type=kind, extent=_extent_of(shapes), draw=draw, stored=None)


def _laid_on(source: "Source", ground: "Source", context: QgsProcessingContext) -> "Source":
    """In the ground's CRS or in degrees, whichever puts it on the ground."""
    names = source.fields.names()
    pairs = list(product(*([at for at, name in enumerate(names) if axis.fullmatch(name)] for axis in (_X, _Y))))
    if not (pairs or source.has_geometry):
        return source
    sample = sample_of(source)
    # Surveyors in some countries call the northing X.
    draws = (partial(_from_xy, columns) for pair in pairs for columns in (pair, pair[::-1]))
    for option in [source] if source.has_geometry else (_drawn(source, draw, sample) for draw in draws):
        shapes = list(map(option.draw or QgsFeature.geometry, sample))
        boxes = [shape.boundingBox() for shape in shapes if not shape.isEmpty()]
        for crs, area in _areas(ground, context):
            fits_unit = crs.isGeographic() or not looks_like_degrees(option.extent)
            if fits_unit and 2 * sum(map(area.intersects, boxes)) > len(boxes):
                how = f"has no CRS, and was read in {crs.authid() or 'the same coordinates'} as it then lies on"
                return replace(option, crs=crs, stored=None).remarking(f"{how} '{ground.name}'")
    if source.has_geometry:
        return source
    x, y = (names[index] for index in pairs[0])
    return source.remarking(
        f"has the fields '{x}' and '{y}', which were not used as they do not lie on '{ground.name}'. To use them, run "
        "Create points layer from table with their CRS"
    )


def _areas(
    ground: "Source", context: QgsProcessingContext
) -> Iterator[tuple[QgsCoordinateReferenceSystem, QgsRectangle]]:
    area, globe = ground.body().buffered(_NEAR[ground.crs.isGeographic()]), QgsCoordinateReferenceSystem(GLOBE)
    yield ground.crs, area
    if ground.crs.isValid():
        try:
            yield (
                globe,
                QgsCoordinateTransform(ground.crs, globe, context.transformContext()).transformBoundingBox(area),
            )
        except QgsCsException:
            raise ground.misplaced() from None
