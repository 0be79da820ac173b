"""Putting an output back as it was when writing it fails or is cancelled."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from qgis.core import QgsProviderConnectionException

from ..modelling.files import unwritable
from .geopackage import connection_to
from .guard import Place

_PARTS = {
    ".shp": (".shp", ".shx", ".dbf", ".prj", ".cpg", ".qix"),
    ".gpkg": (".gpkg", ".gpkg-wal", ".gpkg-shm"),
}


@contextmanager
def undone_on_failure(place: Place | None) -> Iterator[None]:
    """An earlier file is set aside meanwhile. Of a table in a GeoPackage, only the half-written one is removed."""
    if place is None or not place.is_file:
        yield
    elif place.table:
        try:
            yield
        except BaseException:
            with suppress(QgsProviderConnectionException):
                connection_to(place.store).dropVectorTable("", place.table)
            raise
    else:
        with _set_aside(Path(place.store)):
            yield


@contextmanager
def _set_aside(path: Path) -> Iterator[None]:
    parts = {path, *(path.with_suffix(suffix) for suffix in _PARTS.get(path.suffix, ()))}
    moved: list[Path] = []
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        aside = Path(tempfile.mkdtemp(prefix=".earlier-", dir=path.parent))
    except OSError as error:
        raise unwritable(path, error) from error
    try:
        try:
            moved.extend(part.rename(aside / part.name) for part in parts if part.exists())
        except OSError as error:
            raise unwritable(path, error) from error
        try:
            yield
        except BaseException:
            for part in parts:
                shutil.rmtree(part) if part.is_dir() else part.unlink(missing_ok=True)
            raise
    except BaseException:
        for earlier in moved:
            earlier.replace(path.with_name(earlier.name))
        aside.rmdir()
        raise
    shutil.rmtree(aside, ignore_errors=True)
