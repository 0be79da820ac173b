"""Reading and copying a plain GeoPackage table in bulk, several times faster than feature by feature in Python.

It serves only a layer that shows its table exactly as stored. Every other layer goes through QGIS's features.
"""

import sqlite3
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from qgis.core import QgsProviderRegistry, QgsRectangle, QgsVectorLayer

from ..modelling.errors import InputError
from ..modelling.progress import Progress
from .guard import place_of_layer

# A geometry's WKB follows 8 bytes and an envelope, whose size is in bits 1 to 3 of the fourth byte.
_HEADER_BYTES = [8 + (0, 32, 48, 48, 64, 0, 0, 0)[flags >> 1 & 7] for flags in range(256)]
_STEPS_BETWEEN_CHECKS = 200_000


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def connection_to(path: str) -> Any:
    return QgsProviderRegistry.instance().providerMetadata("ogr").createConnection(path, {})


@dataclass(frozen=True)
class StoredTable:
    """`key` is the column of feature ids. `geometry` is empty for a plain table."""

    path: str
    name: str
    key: str
    geometry: str

    @classmethod
    def behind(cls, layer: QgsVectorLayer) -> "StoredTable | None":
        place = place_of_layer(layer)
        as_stored = not (layer.isEditable() or layer.subsetString() or "|geometrytype=" in layer.source())
        if not (layer.providerType() == "ogr" and place.suffix == ".gpkg" and as_stored):
            return None
        try:
            with closing(sqlite3.connect(_read_only(place.store), uri=True)) as database:
                columns = database.execute("SELECT name, pk FROM pragma_table_info(?)", [place.table]).fetchall()
                geometry = _geometry_column(database, place.table) if layer.isSpatial() else ""
        except sqlite3.Error:
            return None
        keys = [name for name, is_key in columns if is_key]
        # Views have no key, and joined or virtual fields are not in the table.
        same_fields = {name for name, _ in columns} - {geometry} == set(layer.fields().names())
        return cls(place.store, place.table, keys[0], geometry) if len(keys) == 1 and same_fields else None

    def batches(self, names: Sequence[str], with_geometry: bool, size: int) -> Iterator[tuple[Any, list[Any], Any]]:
        """Feature ids, a column for each name, and WKB."""
        selected = ", ".join(map(quoted, [self.key, *names, *([self.geometry] if with_geometry else [])]))
        try:
            with closing(sqlite3.connect(_read_only(self.path), uri=True)) as database:
                # Every name is quoted.
                query = f"SELECT {selected} FROM {quoted(self.name)} ORDER BY {quoted(self.key)}"  # nosec B608
                cursor = database.execute(query)
                while rows := cursor.fetchmany(size):
                    ids, *columns = zip(*rows, strict=True)
                    blobs = columns.pop() if with_geometry else ()
                    yield ids, columns, [blob[_HEADER_BYTES[blob[3]] :] if blob else None for blob in blobs]
        except sqlite3.Error as error:
            raise InputError(f"'{self.path}' could not be read: {error}") from error

    def copy_to(
        self,
        path: str,
        kept: Sequence[str],
        added: Sequence[str],
        rows: Iterable[Sequence[Any]],
        extent: QgsRectangle,
        progress: Progress,
    ) -> int:
        """Fill the empty table of a new GeoPackage, and count its rows.

        Each of `rows` is the added values, then the feature id.
        """
        try:
            with closing(sqlite3.connect(_uri(path), uri=True)) as database, database:
                database.set_progress_handler(progress.is_cancelled, _STEPS_BETWEEN_CHECKS)
                # The file is new, and is thrown away if this fails.
                database.execute("PRAGMA main.synchronous = OFF")
                database.execute("ATTACH ? AS origin", [_read_only(self.path)])
                (table,) = database.execute("SELECT table_name FROM main.gpkg_contents").fetchone()
                targets, sources = [*kept, *added], [f"old.{quoted(name)}" for name in kept]
                sources += ["?"] * len(added)
                if self.geometry:
                    targets.append(_geometry_column(database, table))
                    sources.append(_in_own_crs(database, f"old.{quoted(self.geometry)}"))
                    box = [extent.xMinimum(), extent.yMinimum(), extent.xMaximum(), extent.yMaximum()]
                    database.execute("UPDATE main.gpkg_contents SET min_x = ?, min_y = ?, max_x = ?, max_y = ?", box)
                # Every name is quoted, and the values are bound.
                statement = (
                    f"INSERT INTO main.{quoted(table)} ({', '.join(map(quoted, targets))}) "  # nosec B608
                    f"SELECT {', '.join(sources)} FROM origin.{quoted(self.name)} old WHERE old.{quoted(self.key)} = ?"
                )
                count = database.executemany(statement, rows).rowcount
        except sqlite3.Error as error:
            progress.check()
            raise InputError(f"'{path}' could not be written: {error}") from error
        if self.geometry:
            connection_to(path).createSpatialIndex("", table)
        return count


def _in_own_crs(database: sqlite3.Connection, blob: str) -> str:
    """SQL for a geometry with the new file's number for its CRS, in the byte order that the geometry declares."""
    (number,) = database.execute("SELECT srs_id FROM main.gpkg_geometry_columns").fetchone()
    big, little = (struct.pack(order, number) for order in (">i", "<i"))
    database.create_function("renumbered", 1, lambda old: old and old[:4] + (little if old[3] & 1 else big) + old[8:])
    return f"CASE WHEN substr({blob}, 5, 4) = x'{little.hex()}' THEN {blob} ELSE renumbered({blob}) END"


def _uri(path: str) -> str:
    # SQLite takes no host in a URI, so a network path keeps its leading slashes as part of the path.
    full = Path(path).resolve().as_posix()
    return "file://" + quote(full if full.startswith("/") else f"/{full}", safe="/:")


def _read_only(path: str) -> str:
    return _uri(path) + "?mode=ro"


def _geometry_column(database: sqlite3.Connection, table: str) -> str:
    found = database.execute("SELECT column_name FROM main.gpkg_geometry_columns WHERE table_name = ?", [table])
    return str((found.fetchone() or [""])[0])
