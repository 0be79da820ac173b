"""The layer of meters, on its way in and out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from qgis.core import QgsFeature, QgsField, QgsFieldConstraints
from qgis.PyQt.QtCore import QMetaType

from ..modelling.columns import Table
from ..modelling.fields import Field
from ..modelling.fields.meters import METERS
from ..modelling.meters import MeterFields, Profiling
from ..modelling.progress import Progress
from ..modelling.threads import chunks
from .garbage import garbage_collection_paused
from .reading.frames import BATCH, Layer, read_layer
from .run import Run
from .writing.features import qgs_field, qgs_fields, rows_of
from .writing.field_clash import fields_to_keep
from .writing.meter_styles import MeterLook
from .writing.sinks import fill_sink, key_options, style_later, write_table


@dataclass(frozen=True)
class MeterLayer:
    """METERS with its features, the fields to keep and to add, and the position of its id field."""

    layer: Layer
    kept: list[int]
    added: list[Field]
    id_index: int

    @classmethod
    def read(cls, run: Run, fields: MeterFields, progress: Progress) -> "MeterLayer":
        # Rows are added for meters without a location, so the table cannot be copied in bulk.
        source, id_name = replace(run.layers["METERS"], stored=None), fields.meter_id or "meter_id"
        layer = read_layer(source, [id_name, *fields.names()], run.context, progress, keep_features=True)
        table = Table.of(layer.frame, "meters")
        for name in fields.names():
            table.field(name)
        id_name = table.field(id_name)
        # An id field that is named like ours serves as ours.
        added = METERS[1:] if id_name.casefold() == f"{run.prefix()}meter_id".casefold() else METERS
        return cls(layer, fields_to_keep(run, "OUTPUT", "METERS", added), added, source.fields.indexOf(id_name))


def write_meters(run: Run, result: Profiling, meters: MeterLayer | None, progress: Progress) -> None:
    prefix, table = run.prefix(), result.table
    if meters is None:
        named = [replace(field, name=prefix + field.name) for field in METERS]
        write_table(run, "OUTPUT", table.add_prefix(prefix), named, progress)
        return
    source, located = meters.layer.source, len(meters.layer.frame)
    own = [QgsField(source.fields.at(index)) for index in meters.kept]
    place_of_id = meters.kept.index(meters.id_index) if meters.id_index in meters.kept else None
    id_is_text = place_of_id is not None and own[place_of_id].type() == QMetaType.Type.QString
    # Where their id field serves as ours, it must hold any id, with its leading zeros.
    to_text = len(meters.added) < len(METERS) and not id_is_text
    if place_of_id is not None and (id_is_text or to_text):
        own[place_of_id] = QgsField(own[place_of_id].name(), QMetaType.Type.QString)
    for field in own:
        field.setConstraints(QgsFieldConstraints())
    fields = qgs_fields([*own, *(qgs_field(field, prefix) for field in meters.added)])
    values = table[[field.name for field in meters.added]]

    def batches() -> Iterator[list[QgsFeature]]:
        features = (feature for batch in meters.layer.features for feature in batch)
        for part in chunks(len(table), BATCH):
            batch = []
            for row, name, new in zip(
                range(part.start, part.stop), table["meter_id"].iloc[part], rows_of(values.iloc[part]), strict=True
            ):
                feature = next(features) if row < located else QgsFeature()
                old = feature.attributes()
                kept = [old[index] if row < located else None for index in meters.kept]
                if place_of_id is not None and (to_text or (id_is_text and row >= located)):
                    kept[place_of_id] = name
                feature.setAttributes([*kept, *new])
                batch.append(feature)
            yield batch

    place = run.destinations.get("OUTPUT")
    options = key_options(place, meters.layer, fields)
    with garbage_collection_paused():
        fill_sink(run, "OUTPUT", fields, source.wkb_type, source.crs, options, batches(), len(table), progress)
    profiles = enumerate(result.model.profiles if result.model else [], 1)
    labels: dict[int | str, str] = {number: f"{number}: {profile.name}" for number, profile in profiles}
    look = MeterLook("Profiles and alerts", f"{prefix}profile", labels, "No profile", f"{prefix}alerts")
    style_later(run, "OUTPUT", {prefix + field.name: field.alias for field in meters.added}, [look])
