"""Replacing tables in a GeoPackage, SpatiaLite or PostGIS database, in one transaction."""

import sqlite3
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from osgeo import gdal, ogr
from qgis.core import (
    QgsDataSourceUri,
    QgsProviderConnectionException,
    QgsProviderRegistry,
    QgsTransaction,
)
from qgis.PyQt import sip

from ...modelling.files import unwritable
from ...modelling.progress import Progress
from ..geopackage import quoted

SQLITE_SUFFIXES = (".gpkg", ".sqlite", ".db")


def refuse_locked(path: Path) -> None:
    """Another program may be in the middle of changing it."""
    try:
        with closing(sqlite3.connect(path, timeout=1)) as database:
            database.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        raise unwritable(path, error) from error
    except sqlite3.DatabaseError:
        return


@contextmanager
def tables_replaced(path: Path, drafts: Mapping[str, Path], progress: Progress) -> Iterator[None]:
    """Copies each draft file's table into the database, and commits once the block has ended well."""
    # An index that is built in a second thread needs a file which cannot be let go of inside a transaction.
    one_thread = gdal.config_option("OGR_GPKG_ALLOW_THREADED_RTREE", "NO")
    # The Arrow copy takes fields named ogc_fid or wkb_geometry for its own, and can crash an older GDAL.
    by_feature = gdal.config_option("OGR2OGR_USE_ARROW_API", "NO")
    with one_thread, by_feature, gdal.ExceptionMgr(), ogr.ExceptionMgr(), ExitStack() as undo:
        try:
            if path.exists():
                database = gdal.OpenEx(str(path), gdal.OF_VECTOR | gdal.OF_UPDATE)
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                undo.callback(path.unlink, missing_ok=True)
                driver = gdal.IdentifyDriver(str(next(iter(drafts.values()))))
                database = driver.Create(str(path), 0, 0, 0, gdal.GDT_Unknown)
            undo.callback(_quietly, database.Close)
            database.StartTransaction()
            undo.callback(_quietly, database.RollbackTransaction)
            for table, draft in drafts.items():
                # With -gt 0 it opens no transaction of its own.
                options = ["-overwrite", "-preserve_fid", "-gt", "0", "-lco", "LAUNDER=NO", "-nln", table, table]
                gdal.VectorTranslate(
                    database, str(draft), options=options, callback=lambda *_: not progress.is_cancelled()
                )
                # Builds the spatial index now, inside the transaction.
                database.GetLayerByName(table).SyncToDisk()
            progress.check()
            yield
            database.CommitTransaction()
        except (RuntimeError, OSError) as error:
            progress.check()
            raise unwritable(path, error) from error
        undo.pop_all()
        _quietly(database.Close)


def _quietly(step: Callable[[], object]) -> None:
    with suppress(RuntimeError):
        step()


class PostgisDrafts:
    """Tables that are written under another name, and renamed in the end."""

    def __init__(self, connection: str) -> None:
        self._connection = connection
        self._drafts: dict[tuple[str, str], str] = {}

    def of(self, target: QgsDataSourceUri) -> QgsDataSourceUri:
        draft = QgsDataSourceUri(target)
        draft.setTable(f"po_draft_{uuid.uuid4().hex[:8]}")
        self._drafts[target.schema(), target.table()] = draft.table()
        return draft

    @contextmanager
    def in_place(self) -> Iterator[None]:
        transaction = QgsTransaction.create(self._connection, "postgres")
        tables = ", ".join(table for _, table in self._drafts)

        def require(done: bool, problem: str) -> None:
            if not done:
                raise unwritable(tables, problem)

        try:
            require(*transaction.begin(0))
            require(*transaction.executeSql("SET LOCAL lock_timeout = '1s'"))
            for (schema, table), draft in self._drafts.items():
                require(*transaction.executeSql(f"DROP TABLE IF EXISTS {_qualified(schema, table)}"))
                require(*transaction.executeSql(f"ALTER TABLE {_qualified(schema, draft)} RENAME TO {quoted(table)}"))
            yield
            require(*transaction.commit())
            self._drafts.clear()
        finally:
            transaction.rollback()
            sip.delete(transaction)

    def discard(self) -> None:
        while self._drafts:
            (schema, _), draft = self._drafts.popitem()
            with suppress(QgsProviderConnectionException):
                server = QgsProviderRegistry.instance().providerMetadata("postgres")
                server.createConnection(self._connection, {}).executeSql(
                    f"DROP TABLE IF EXISTS {_qualified(schema, draft)}"
                )


def _qualified(schema: str, table: str) -> str:
    return f"{quoted(schema)}.{quoted(table)}" if schema else quoted(table)
