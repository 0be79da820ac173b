"""A plain GeoPackage table, which can be read and copied several times faster than feature by feature in Python.

It serves only a layer that shows its table exactly as stored. Every other layer goes through QGIS's features.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from qgis.core import QgsVectorLayer

from ..modelling.errors import InputError
from .guard import place_of_layer


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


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
            with closing(sqlite3.connect(sqlite_uri(place.store, read_only=True), uri=True)) as database:
                columns = database.execute("SELECT name, pk FROM pragma_table_info(?)", [place.table]).fetchall()
                geometry = geometry_column(database, place.table) if layer.isSpatial() else ""
        except sqlite3.Error:
            return None
        keys = [name for name, is_key in columns if is_key]
        # Views have no key, and joined or virtual fields are not in the table.
        same_fields = {name for name, _ in columns} - {geometry} == set(layer.fields().names())
        return cls(place.store, place.table, keys[0], geometry) if len(keys) == 1 and same_fields else None

    def rows(self, names: Sequence[str]) -> Iterator[tuple[Any, ...]]:
        """The values as they are stored, so that times keep their offsets."""
        # Every name is quoted.
        query = f"SELECT {', '.join(map(quoted, names))} FROM {quoted(self.name)} ORDER BY {quoted(self.key)}"  # nosec B608
        try:
            with closing(sqlite3.connect(sqlite_uri(self.path, read_only=True), uri=True)) as database:
                yield from database.execute(query)
        except sqlite3.Error as error:
            raise InputError(f"'{self.path}' could not be read: {error}") from error


def sqlite_uri(path: str, read_only: bool = False) -> str:
    # SQLite takes no host in a URI, so a network path keeps its leading slashes as part of the path.
    full = Path(path).resolve().as_posix()
    return "file://" + quote(full if full.startswith("/") else f"/{full}", safe="/:") + "?mode=ro" * read_only


def geometry_column(database: sqlite3.Connection, table: str) -> str:
    found = database.execute("SELECT column_name FROM main.gpkg_geometry_columns WHERE table_name = ?", [table])
    return str((found.fetchone() or [""])[0])
