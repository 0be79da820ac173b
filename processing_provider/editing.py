"""Changing a user's own layer, all or nothing, and remembering which of its fields are ours."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsField, QgsTransaction, QgsVectorLayer
from qgis.PyQt import sip

from ..modelling.errors import InputError
from ..modelling.files import replacing
from ..modelling.progress import Progress
from ..modelling.threads import chunks
from .guard import place_of_layer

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


def write_values(
    layer: QgsVectorLayer,
    added: Sequence[QgsField],
    names: Sequence[str],
    ids: Sequence[int],
    rows: Sequence[Sequence[Any]],
    progress: Progress,
) -> None:
    """Add fields, and set the values of `names` for some features. A layer being edited gets one step to undo."""
    for field in added:
        field.setComment(MARK)

    def change(target: QgsVectorLayer, add: Callable[[QgsField], bool], update: Callable[[Changes], bool]) -> None:
        done = all(add(field) for field in added)
        target.updateFields()
        indices = [target.fields().indexOf(name) for name in names]
        done = done and -1 not in indices
        for part in chunks(len(ids), 2000):
            progress.update(part.start / len(ids))
            changes = {
                id_: dict(zip(indices, row, strict=True)) for id_, row in zip(ids[part], rows[part], strict=True)
            }
            if not (done and update(changes)) or target.dataProvider().hasErrors():
                causes = " ".join(target.dataProvider().errors()[:2])
                raise InputError(f"'{layer.name()}' refused the new values, and was left as it was. {causes}")
        progress.update(1)
        if is_shapefile(layer):
            with replacing(_beside(layer, _LIST_SUFFIX)) as draft:
                ours = marked_fields(layer) | {field.name() for field in added}
                draft.write_text("\n".join(sorted(ours)), encoding="utf-8")

    layer.dataProvider().clearErrors()
    if layer.isEditable() or layer.providerType() == "memory":
        with _edit_command(layer):
            change(
                layer,
                layer.addAttribute,
                lambda batch: all(layer.changeAttributeValues(*item) for item in batch.items()),
            )
        return
    if (
        not layer.dataProvider().capabilities() & Qgis.VectorProviderCapability.ChangeAttributeValues
        or layer.readOnly()
    ):
        raise InputError(f"'{layer.name()}' is read-only. Check your rights to it.")
    provider = layer.dataProvider()
    try:
        with _backup(layer) if is_shapefile(layer) else _transaction(layer):
            change(layer, lambda field: provider.addAttributes([field]), provider.changeAttributeValues)
    finally:
        layer.setDataSource(layer.source(), layer.name(), layer.providerType())
        layer.triggerRepaint()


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
    transaction = QgsTransaction.create({layer}) if QgsTransaction.supportsTransaction(layer) else None
    if transaction is None:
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


@contextmanager
def _backup(layer: QgsVectorLayer) -> Iterator[None]:
    """A Shapefile knows no transactions, but only its table changes."""
    table = _beside(layer, ".dbf") if _beside(layer, ".dbf").exists() else _beside(layer, ".DBF")
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copy(table, folder)
        try:
            yield
            layer.dataProvider().reloadData()
        except BaseException:
            layer.dataProvider().reloadData()
            shutil.copyfile(copy, table)
            raise


def _beside(layer: QgsVectorLayer, suffix: str) -> Path:
    return Path(place_of_layer(layer).store).with_suffix(suffix)
