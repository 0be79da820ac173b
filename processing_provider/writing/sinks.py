"""From results to layers. Each is written as a draft, which the run saves in the end."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsDataSourceUri,
    QgsFeature,
    QgsFeatureRequest,
    QgsField,
    QgsFields,
    QgsProcessingContext,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingUtils,
    QgsProviderConnectionException,
)
from qgis.PyQt.QtCore import QMetaType

from ...modelling.errors import InputError
from ...modelling.fields import Field
from ...modelling.files import require_room, unwritable
from ...modelling.geometry import GEOMETRY
from ...modelling.progress import Progress
from ..garbage import garbage_collection_paused
from ..guard import Place
from ..reading.frames import Layer, in_batches
from ..reading.shapes import geometry_of
from ..reading.sources import Source
from ..run import Run
from .bulk_copy import copy_table
from .features import new_features, qgs_field, qgs_fields, rows_of
from .field_clash import refuse_clash
from .styles import Look, dress
from .writers import Compute, Content, checking_gdal, write_file, write_sink

_OWN_NAMES = {
    ".gpkg": {"FID": "fid", "GEOMETRY_NAME": "geom"},
    ".sqlite": {"FID": "ogc_fid", "GEOMETRY_NAME": "geometry"},
    ".gdb": {"FID": "objectid", "GEOMETRY_NAME": "shape"},
}
_SHEETS = (".csv", ".xlsx", ".ods")
_MAPS = (".shp", ".gpkg", ".sqlite", ".geojson", ".fgb", ".tab", ".kml", ".gml")


def write_layer(
    run: Run,
    name: str,
    layer: Layer,
    kept: list[int],
    table: pd.DataFrame,
    added: Sequence[Field],
    looks: Sequence[Look],
    progress: Progress,
) -> None:
    """The layer's features in their order, with the `kept` fields and the `added` ones from `table`."""
    source, prefix = layer.source, run.prefix()
    refuse_clash(run, next(key for key, found in run.layers.items() if found is source), kept, added)
    fields = qgs_fields([*map(source.fields.at, kept), *(qgs_field(field, prefix) for field in added)])
    table = table[[field.name for field in added]]
    place = run.destinations.get(name)
    options = key_options(place, layer, fields)
    if source.stored and place and place.suffix == ".gpkg":
        stored, names = source.stored, fields.names()

        def copy(draft: str) -> None:
            new = table.set_axis(layer.frame.index).set_axis(names[len(kept) :], axis=1)
            if copy_table(stored, draft, names[: len(kept)], new, source.extent, progress) != len(table):
                raise _changed(source)
            progress.update(1)

        fill_sink(
            run, name, fields, source.wkb_type, source.crs, [*options, "SPATIAL_INDEX=NO"], iter(()), 0, progress, copy
        )
    else:
        batches = layer.features or in_batches(source.iterate(QgsFeatureRequest()))
        extended = _extended(layer, batches, kept, table)
        with garbage_collection_paused():
            fill_sink(run, name, fields, source.wkb_type, source.crs, options, extended, len(table), progress)
    style_later(run, name, {prefix + field.name: field.alias for field in added}, looks)


def _extended(
    layer: Layer, batches: Iterable[list[QgsFeature]], kept: list[int], table: pd.DataFrame
) -> Iterator[list[QgsFeature]]:
    """The next batch gets its new values in a second thread while QGIS writes this one."""
    keeps_all, done = len(kept) == layer.source.fields.count(), 0

    def extend(batch: list[QgsFeature], part: slice) -> list[QgsFeature]:
        if [feature.id() for feature in batch] != layer.frame.index[part].tolist():
            raise _changed(layer.source)
        for feature, new in zip(batch, rows_of(table.iloc[part]), strict=True):
            old = feature.attributes()
            feature.setAttributes([*(old if keeps_all else map(old.__getitem__, kept)), *new])
        return batch

    with ThreadPoolExecutor(1) as helper:
        pending = []
        for batch in batches:
            pending.append(helper.submit(extend, batch.copy(), slice(done, done := done + len(batch))))
            # Frees the features as they are written.
            batch.clear()
            if len(pending) > 1:
                yield pending.pop(0).result()
        yield from (last.result() for last in pending)
    if done != len(table):
        raise _changed(layer.source)


def _changed(source: Source) -> InputError:
    return InputError(f"'{source.name}' changed while the tool was running. Run it again.")


def write_table(run: Run, name: str, table: pd.DataFrame, declared: Sequence[Field], progress: Progress) -> None:
    fields = qgs_fields(qgs_field(field, "") for field in declared)
    batches = new_features(table[[field.name for field in declared]])
    fill_sink(
        run, name, fields, Qgis.WkbType.NoGeometry, QgsCoordinateReferenceSystem(), [], batches, len(table), progress
    )
    style_later(run, name, {field.name: field.alias for field in declared}, [])


def add_to_geopackage(
    run: Run, path: Path, name: str, frame: pd.DataFrame, crs: str, progress: Progress, compute: Compute | None = None
) -> None:
    """A frame as a new layer, with field types that follow its columns'."""
    types = {"i": QMetaType.Type.Int, "f": QMetaType.Type.Double, "M": QMetaType.Type.QDate}
    columns = frame.dtypes.drop(GEOMETRY, errors="ignore")
    fields = qgs_fields(
        QgsField(column, types.get(dtype.kind, QMetaType.Type.QString)) for column, dtype in columns.items()
    )
    wkb_type = geometry_of(frame[GEOMETRY].iloc[0].wkb).wkbType() if GEOMETRY in frame else Qgis.WkbType.NoGeometry
    content = Content(fields, wkb_type, QgsCoordinateReferenceSystem(crs), [], new_features(frame), len(frame))
    write_file(run, path, name, content, progress, compute)


def key_options(place: Place | None, layer: Layer, fields: QgsFields) -> list[str]:
    """A database file has its own names for its key and geometry. Each gets another where a field has that name.

    A GeoPackage's key may be the field fid, if that loses and reorders no rows. It must come first: QGIS would write
    the first field into it and shift the others.
    """
    names = [name.casefold() for name in fields.names()]
    own = _OWN_NAMES.get(place.suffix if place else "", {})
    taken = {option: name for option, name in own.items() if name in names}
    if taken.get("FID") == "fid" == names[0]:
        values = layer.frame.get(fields.names()[0])
        if (
            values is not None
            and values.dtype.kind == "i"
            and not values.hasnans
            and (values.diff().iloc[1:] > 0).all()
        ):
            del taken["FID"]
    return [
        f"{option}=" + next(name for number in itertools.count(1) if (name := f"{stem}_{number}") not in names)
        for option, stem in taken.items()
    ]


def fill_sink(
    run: Run,
    name: str,
    fields: QgsFields,
    wkb_type: Qgis.WkbType,
    crs: QgsCoordinateReferenceSystem,
    layer_options: list[str],
    batches: Iterator[list[QgsFeature]],
    count: int,
    progress: Progress,
    afterwards: Callable[[str], None] | None = None,
) -> None:
    """`afterwards` completes the closed draft file, as a call for `Run.compute`."""
    progress.check()
    content = Content(fields, wkb_type, crs, layer_options, batches, count)
    place, value = run.destinations.get(name), run.parameters.get(name)
    chosen = value if isinstance(value, QgsProcessingOutputLayerDefinition) else QgsProcessingOutputLayerDefinition()
    if place and place.is_file:
        draft = run.outputs.layer(place)
        write_file(
            run, draft, place.table, content, progress, run.compute, chosen.createOptions.get("fileEncoding") or ""
        )
        if afterwards:
            run.compute(_complete, draft, afterwards)
        destination = _source_of(run, name, place, draft)
    elif place and place.provider == "postgres":
        table = run.outputs.postgis_table(QgsDataSourceUri(place.address))
        write_sink(run, name, f"postgres://{table.uri(False)}", content, progress)
        destination = f"postgres://{place.address}"
    else:
        if destination := write_sink(run, name, value, content, progress):
            run.results[name] = destination
        return
    run.results[name] = destination
    if chosen.destinationProject:
        title = chosen.destinationName or run.algorithm.parameterDefinition(name).description()
        details = QgsProcessingContext.LayerDetails(
            title, chosen.destinationProject, name, QgsProcessingUtils.LayerHint.Vector
        )
        run.once_saved.append(partial(run.context.addLayerToLoadOnCompletion, destination, details))


def _complete(draft: Path, afterwards: Callable[[str], None]) -> None:
    try:
        with checking_gdal(draft):
            afterwards(str(draft))
    except QgsProviderConnectionException as error:
        raise unwritable(draft, error) from error
    require_room(draft)


def _source_of(run: Run, name: str, place: Place, draft: Path) -> str:
    """By which QGIS will open the saved layer."""
    if place.table and place.is_container:
        return f"{place.address}|layername={place.table}"
    if place.suffix != ".shp" or draft.exists():
        return place.address
    # GDAL spells a Shapefile's endings in lower case.
    path = Path(place.store).with_suffix(".shp" if draft.with_suffix(".shp").exists() else ".dbf")
    if path.suffix == ".dbf":
        run.inform([f"{name} has no geometry, so it is saved as the table '{path}'."])
    return str(path)


def _spares_qml(run: Run, place: Place) -> bool:
    """A .qml is named after its file, so it could be the style of a layer with another ending."""
    path = Path(place.store)
    if place.suffix in _SHEETS:
        return True
    if any(origin.is_file and Path(origin.store).with_suffix("") == path.with_suffix("") for origin in run.origins):
        return True
    namesakes = (path.with_suffix(ending) for ending in _MAPS if ending != place.suffix)
    return path.with_suffix(".qml").exists() and any(map(Path.exists, namesakes))


def style_later(run: Run, name: str, aliases: dict[str, str], looks: Sequence[Look]) -> None:
    if name not in run.results:
        return
    place = run.destinations.get(name)
    spare_qml = bool(place and place.is_file and _spares_qml(run, place))
    if place and place.is_file and place.suffix != ".gpkg" and not spare_qml:
        # The earlier style goes with the earlier layer.
        run.outputs.files.outdate(Path(place.store), Path(place.store).with_suffix(".qml"))
    run.on_main_thread.append(partial(dress, run.results[name], aliases, looks, spare_qml, run.feedback))
