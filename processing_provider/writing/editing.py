"""Changing a user's own layer, all or nothing, and remembering which of its fields are ours."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from qgis.core import Qgis, QgsField, QgsTransaction, QgsVectorLayer
from qgis.PyQt import sip

from ...modelling.errors import InputError
from ...modelling.files import Drafts, require_room, writing
from ...modelling.progress import Progress
from ...modelling.threads import chunks
from ..guard import place_of_layer
from .databases import SQLITE_SUFFIXES, refuse_locked
from .features import rows_of
from .writers import checking_gdal

# The comment on a field that was added here. A Shapefile has no comments, and gets a list beside it instead.
MARK = "Written by Pipe Outlook"
_LIST_SUFFIX = ".pipeoutlook"
Changes = dict[int, dict[int, Any]]


def is_shapefile(layer: QgsVectorLayer) -> bool:
    return place_of_layer(layer).suffix in (".shp", ".dbf")


def marked_fields(layer: QgsVectorLayer) -> set[str]:
    marked = {field.name() for field in layer.fields() if field.comment() == MARK}
    if is_shapefile(layer) and (path := _beside(layer, _LIST_SUFFIX)).exists():
        marked.update(path.read_text(encoding="utf-8").splitlines())
    return marked


def write_values(layer: QgsVectorLayer, added: Sequence[QgsField], values: pd.DataFrame, progress: Progress) -> None:
    """Add fields, and set `values`, whose index is the feature id. A layer being edited gets one step to undo."""
    for field in added:
        field.setComment(MARK)

    def change(target: QgsVectorLayer, add: Callable[[QgsField], bool], update: Callable[[Changes], bool]) -> None:
        done = True
        for field in added:
            progress.check()
            done = done and add(field)
        target.updateFields()
        indices = [target.fields().indexOf(name) for name in values.columns]
        done = done and -1 not in indices
        for part in chunks(len(values), 2000):
            progress.update(part.start / len(values))
            rows = zip(values.index[part].tolist(), rows_of(values.iloc[part]), strict=True)
            changes = {id_: dict(zip(indices, row, strict=True)) for id_, row in rows}
            if not (done and update(changes)) or target.dataProvider().hasErrors():
                causes = " ".join(target.dataProvider().errors()[:2])
                raise InputError(f"'{layer.name()}' refused the new values, and was left as it was. {causes}")
        progress.update(1)

    def store(target: QgsVectorLayer) -> None:
        provider = target.dataProvider()
        change(target, lambda field: provider.addAttributes([field]), provider.changeAttributeValues)

    layer.dataProvider().clearErrors()
    if layer.isEditable() or layer.providerType() == "memory":
        with _edit_command(layer), _listing(layer, added):
            change(
                layer,
                layer.addAttribute,
                lambda batch: all(layer.changeAttributeValues(*item) for item in batch.items()),
            )
        return
    place = place_of_layer(layer)
    if place.suffix in SQLITE_SUFFIXES:
        refuse_locked(Path(place.store))
    if (
        not layer.dataProvider().capabilities() & Qgis.VectorProviderCapability.ChangeAttributeValues
        or layer.readOnly()
    ):
        raise InputError(f"'{layer.name()}' is read-only. Check your rights to it.")
    if is_shapefile(layer):
        with _copy_of_table(layer, added) as copy:
            store(copy)
    else:
        crs = layer.crs()
        try:
            with _transaction(layer):
                store(layer)
        except BaseException:
            # The provider still lists the fields that were rolled back.
            layer.setDataSource(layer.source(), layer.name(), layer.providerType())
            layer.setCrs(crs)
            raise
    layer.reload()
    layer.updateFields()
    layer.triggerRepaint()


@contextmanager
def _listing(layer: QgsVectorLayer, added: Sequence[QgsField]) -> Iterator[None]:
    """Adds to a Shapefile's list of our fields, unless the block fails."""
    drafts = Drafts()
    try:
        if is_shapefile(layer):
            ours, path = marked_fields(layer) | {field.name() for field in added}, _beside(layer, _LIST_SUFFIX)
            with writing(path):
                drafts.of(path).write_text("\n".join(sorted(ours)), encoding="utf-8")
        with drafts.in_place():
            yield
    finally:
        drafts.discard()


@contextmanager
def _edit_command(layer: QgsVectorLayer) -> Iterator[None]:
    own_session = not layer.isEditable() and layer.startEditing()
    layer.beginEditCommand("Write Pipe Outlook results")
    try:
        yield
    except BaseException:
        layer.destroyEditCommand()
        if own_session:
            layer.rollBack()
        raise
    layer.endEditCommand()
    if own_session and not layer.commitChanges():
        causes = " ".join(layer.commitErrors())
        layer.rollBack()
        raise InputError(f"'{layer.name()}' refused the new values. {causes}")


@contextmanager
def _transaction(layer: QgsVectorLayer) -> Iterator[None]:
    # A GeoPackage offers a transaction only once it is open for writing.
    provider = layer.dataProvider()
    provider.enterUpdateMode()
    transaction = QgsTransaction.create({layer}) if QgsTransaction.supportsTransaction(layer) else None
    if transaction is None:
        provider.leaveUpdateMode()
        raise InputError(
            f"'{layer.name()}' cannot be changed all or nothing as it is. Start editing it, run this tool, then save."
        )
    try:
        begun, problem = transaction.begin(0)
        if not begun:
            raise InputError(f"'{layer.name()}' could not be opened for writing: {problem}")
        try:
            yield
            saved, problem = transaction.commit()
            if not saved:
                raise InputError(f"'{layer.name()}' could not be saved, and was left as it was: {problem}")
        except BaseException:
            transaction.rollback()
            raise
    finally:
        sip.delete(transaction)
        provider.leaveUpdateMode()


@contextmanager
def _copy_of_table(layer: QgsVectorLayer, added: Sequence[QgsField]) -> Iterator[QgsVectorLayer]:
    """A Shapefile knows no transactions, so a copy of its table is changed, and stored once it is complete."""
    table, drafts = _beside(layer, ".dbf"), Drafts()
    try:
        draft = drafts.scratch(table)
        with writing(table):
            for part in filter(Path.exists, (table, _beside(layer, ".cpg"))):
                shutil.copyfile(part, draft.with_name(part.name))
        copy = QgsVectorLayer(str(draft))
        with checking_gdal(table):
            try:
                copy.setProviderEncoding(layer.dataProvider().encoding())
                copy.dataProvider().enterUpdateMode()
                yield copy
            finally:
                sip.delete(copy)
        require_room(draft)
        with _listing(layer, added), writing(table):
            _overwrite(table, draft)
    finally:
        drafts.discard()


def _overwrite(path: Path, longer: Path) -> None:
    """In place, since Windows renames no file that QGIS shows. The end comes first, as only it can fill the disk."""
    size = path.stat().st_size
    with longer.open("rb") as new:
        try:
            with path.open("ab") as old:
                new.seek(size)
                shutil.copyfileobj(new, old)
        except OSError:
            os.truncate(path, size)
            raise
        with path.open("r+b") as old:
            new.seek(0)
            shutil.copyfileobj(new, old)


def _beside(layer: QgsVectorLayer, suffix: str) -> Path:
    path = Path(place_of_layer(layer).store)
    upper = path.with_suffix(suffix.upper())
    return upper if upper.exists() else path.with_suffix(suffix)
