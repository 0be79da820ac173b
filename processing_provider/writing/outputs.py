"""A run's outputs: each is written as a draft, and they take their places together once all are complete."""

import os
import shutil
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from qgis.core import QgsDataSourceUri

from ...modelling.files import Drafts, is_held_open, unwritable, writing
from ...modelling.progress import Progress
from ..guard import Place
from .databases import SQLITE_SUFFIXES, PostgisDrafts, refuse_locked, tables_replaced

# What would describe the earlier file, if it stayed beside the new one.
_OTHER_ENDINGS = {
    ".shp": (".shp", ".shx", ".dbf", ".prj", ".qpj", ".cpg", ".qix", ".sbn", ".sbx"),
    ".csv": (".csvt",),
}
_JOURNALS = ("-wal", "-shm", "-journal")


class Outputs:
    def __init__(self) -> None:
        self.files = Drafts()
        self._places: list[Place] = []
        self._tables: dict[Path, dict[str, Path]] = {}
        self._servers: dict[str, PostgisDrafts] = {}

    def refuse_blocked(self, places: Iterable[Place]) -> None:
        """Called before the work too, so that none is wasted."""
        for place in places:
            if not place.is_file:
                continue
            path = Path(place.store)
            if path.is_char_device():
                raise unwritable(path, "it is no file")
            self.files.scratch(path).parent.rmdir()
            if not path.is_file():
                continue
            if not os.access(path, os.W_OK):
                raise unwritable(path, "it is read-only")
            if place.suffix in SQLITE_SUFFIXES:
                refuse_locked(path)
            if not _stays(place) and is_held_open(path):
                raise unwritable(path, "it is open")

    def file(self, place: Place) -> Path:
        """The draft of a whole file."""
        self._places.append(place)
        path = Path(place.store)
        outdated = [path.with_suffix(ending) for ending in _OTHER_ENDINGS.get(place.suffix, ())]
        outdated += [Path(f"{path}{ending}") for ending in _JOURNALS if place.suffix in SQLITE_SUFFIXES]
        self.files.outdate(path, *outdated)
        return self.files.of(path)

    def layer(self, place: Place) -> Path:
        """The file to write a layer into. It exists already where it has other layers."""
        path = Path(place.store)
        if _stays(place):
            self._places.append(place)
            draft = self._tables.setdefault(path, {})[place.table or path.stem] = self.files.scratch(path)
            return draft
        draft = self.file(place)
        if place.table and place.is_container and path.exists() and not draft.exists():
            with writing(path):
                shutil.copytree(path, draft) if path.is_dir() else shutil.copyfile(path, draft)
        return draft

    def postgis_table(self, target: QgsDataSourceUri) -> QgsDataSourceUri:
        connection = target.connectionInfo(False)
        return self._servers.setdefault(connection, PostgisDrafts(connection)).of(target)

    def save(self, progress: Progress) -> None:
        """Transactions are prepared first and committed last, since only the renaming of files can be undone."""
        self.refuse_blocked(self._places)
        with ExitStack() as files, ExitStack() as transactions:
            for path, drafts in self._tables.items():
                transactions.enter_context(tables_replaced(path, drafts, progress))
            for server in self._servers.values():
                transactions.enter_context(server.in_place())
            files.enter_context(self.files.in_place())

    def discard(self) -> None:
        self.files.discard()
        for server in self._servers.values():
            server.discard()


def _stays(place: Place) -> bool:
    """Whether the file stays and only its table is replaced, as a GeoPackage that is in use must."""
    if not (place.is_layer and place.suffix in SQLITE_SUFFIXES):
        return False
    return bool(place.table) or is_held_open(Path(place.store)) or Path(f"{place.store}-wal").exists()
