"""Copying a plain GeoPackage table into a new GeoPackage with more fields, in SQL."""

import sqlite3
import struct
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import numpy as np
import pandas as pd
from osgeo import gdal, ogr
from qgis.core import QgsRectangle

from ...modelling.files import unwritable
from ...modelling.progress import Progress
from ...modelling.threads import chunks
from ..geopackage import StoredTable, geometry_column, quoted, sqlite_uri

# Several rows in one statement take a third of the time.
_ROWS_PER_STATEMENT, _ROWS_PER_BATCH = 50, 10_000
_STEPS_BETWEEN_CHECKS = 200_000
_INDEX_PARTS = ("node", "parent", "rowid")


def copy_table(
    stored: StoredTable, path: str, kept: Sequence[str], added: pd.DataFrame, extent: QgsRectangle, progress: Progress
) -> int:
    """Fill the empty table of the GeoPackage at `path`, index it, and count its rows.

    `added` has the new fields, by feature id.
    """
    try:
        with closing(sqlite3.connect(sqlite_uri(path), uri=True)) as database:
            database.set_progress_handler(progress.is_cancelled, _STEPS_BETWEEN_CHECKS)
            # The file is new, and is thrown away if this fails.
            database.execute("PRAGMA main.synchronous = OFF")
            ((table,),) = database.execute("SELECT table_name FROM gpkg_contents").fetchall()
            database.execute("ATTACH ? AS origin", [sqlite_uri(stored.path, read_only=True)])
            same_index = _index_fits(database, stored, table, kept)
            if same_index:
                _create_index(path)
            with database, _without_triggers(database, table):
                count = _insert(database, stored, table, kept, added, progress)
                database.execute("UPDATE main.gpkg_ogr_contents SET feature_count = ?", [count])
                if stored.geometry:
                    box = [extent.xMinimum(), extent.yMinimum(), extent.xMaximum(), extent.yMaximum()]
                    database.execute("UPDATE main.gpkg_contents SET min_x = ?, min_y = ?, max_x = ?, max_y = ?", box)
                if same_index:
                    _copy_index(database, stored, table)
        if stored.geometry and not same_index:
            _create_index(path)
    except sqlite3.Error as error:
        progress.check()
        raise unwritable(path, error) from error
    return count


def _insert(
    database: sqlite3.Connection,
    stored: StoredTable,
    table: str,
    kept: Sequence[str],
    added: pd.DataFrame,
    progress: Progress,
) -> int:
    width, count = 1 + added.shape[1], 0
    targets = [*kept, *added.columns]
    sources = [*(f"old.{quoted(name)}" for name in kept), *(f"new.column{place + 1}" for place in range(1, width))]
    if stored.geometry:
        targets.append(geometry_column(database, table))
        sources.append(_in_own_crs(database, f"old.{quoted(stored.geometry)}"))
    # Every name is quoted, and the values are bound.
    start = f"INSERT INTO main.{quoted(table)} ({', '.join(map(quoted, targets))}) SELECT {', '.join(sources)}"  # nosec B608
    end = f"CROSS JOIN origin.{quoted(stored.name)} old ON old.{quoted(stored.key)} = new.column1"
    row = f"({','.join('?' * width)})"
    for part in chunks(len(added), _ROWS_PER_BATCH):
        progress.update(part.start / max(len(added), 1))
        values = _flat_values(added.iloc[part])
        for first in range(0, len(values), _ROWS_PER_STATEMENT * width):
            some = values[first : first + _ROWS_PER_STATEMENT * width]
            rows = ",".join([row] * (len(some) // width))
            count += database.execute(f"{start} FROM (VALUES {rows}) new {end}", some).rowcount
    return count


def _flat_values(added: pd.DataFrame) -> list[Any]:
    """Row by row, the feature id and the values. SQLite takes NaN as NULL, and Python binds it faster than None."""
    width = 1 + added.shape[1]
    values: list[Any] = [None] * (len(added) * width)
    values[::width] = added.index.tolist()
    for place, (_, column) in enumerate(added.items(), 1):
        values[place::width] = column.to_numpy(
            float if column.dtype.kind in "iuf" else object, na_value=np.nan
        ).tolist()
    return values


@contextmanager
def _without_triggers(database: sqlite3.Connection, table: str) -> Iterator[None]:
    """They keep the count and the index, row by row, with functions that only GDAL has."""
    query = "SELECT name, sql FROM main.sqlite_master WHERE type = 'trigger' AND tbl_name = ?"
    triggers = database.execute(query, [table]).fetchall()
    for name, _ in triggers:
        database.execute(f"DROP TRIGGER main.{quoted(name)}")
    yield
    for _, definition in triggers:
        database.execute(definition)


def _index_fits(database: sqlite3.Connection, stored: StoredTable, table: str, kept: Sequence[str]) -> bool:
    """Whether the features keep their ids, and the input's spatial index has an entry for each that is drawn."""
    key = database.execute("SELECT name FROM pragma_table_info(?, 'main') WHERE pk", [table]).fetchall()
    entries = f"rtree_{stored.name}_{stored.geometry}_rowid"
    indexed = database.execute("SELECT 1 FROM origin.sqlite_master WHERE name = ?", [entries]).fetchall()
    if not (indexed and key == [(stored.key,)] and stored.key in kept):
        return False
    # Every name is quoted.
    drawn = f"SELECT count(*), total({quoted(stored.key)}) FROM origin.{quoted(stored.name)}"  # nosec B608
    drawn += f" WHERE typeof({quoted(stored.geometry)}) = 'blob'"
    listed = f"SELECT count(*), total(rowid) FROM origin.{quoted(entries)}"  # nosec B608
    return database.execute(drawn).fetchall() == database.execute(listed).fetchall()


def _create_index(path: str) -> None:
    """GDAL's own complaints go to the caller's `checking_gdal`."""
    query = "SELECT CreateSpatialIndex(table_name, column_name) FROM gpkg_geometry_columns"
    with gdal.ExceptionMgr(False), ogr.ExceptionMgr(False):
        dataset = gdal.OpenEx(path, gdal.OF_VECTOR | gdal.OF_UPDATE)
        if dataset is None:
            raise unwritable(path, "it could not be opened again")
        with dataset:
            dataset.ReleaseResultSet(dataset.ExecuteSQL(query))


def _copy_index(database: sqlite3.Connection, stored: StoredTable, table: str) -> None:
    for part in _INDEX_PARTS:
        old = quoted(f"rtree_{stored.name}_{stored.geometry}_{part}")
        new = quoted(f"rtree_{table}_{geometry_column(database, table)}_{part}")
        # Both names are quoted.
        database.execute(f"DELETE FROM main.{new}")  # nosec B608
        database.execute(f"INSERT INTO main.{new} SELECT * FROM origin.{old}")  # nosec B608


def _in_own_crs(database: sqlite3.Connection, blob: str) -> str:
    """SQL for a geometry with the new file's number for its CRS, in the byte order that the geometry declares."""
    ((number,),) = database.execute("SELECT srs_id FROM main.gpkg_geometry_columns").fetchall()
    big, little = (struct.pack(order, number) for order in (">i", "<i"))
    database.create_function("renumbered", 1, lambda old: old and old[:4] + (little if old[3] & 1 else big) + old[8:])
    return f"CASE WHEN substr({blob}, 5, 4) = x'{little.hex()}' THEN {blob} ELSE renumbered({blob}) END"
