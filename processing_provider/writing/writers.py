"""Pouring features into a draft, and making sure that all of them arrived."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from osgeo import gdal
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsFeatureSink,
    QgsFields,
    QgsProcessingOutputLayerDefinition,
    QgsVectorFileWriter,
)
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QMetaType

from ...modelling.errors import InputError
from ...modelling.files import require_room, unwritable
from ...modelling.formulas import csv_text, ods_text
from ...modelling.progress import Progress
from ..compat import finalize
from ..run import Run

Compute = Callable[[Callable[[], None]], None]
_AS_TEXT = {"CSV": csv_text, "ODS": ods_text}
# SQLite would respell the names of tables and fields. FlatGeobuf's index reorders rows, and refuses undrawn ones.
_OPTIONS = {"SQLite": ["LAUNDER=NO"], "FlatGeobuf": ["SPATIAL_INDEX=NO"]}
_SHEET_ROWS = 2**20 - 1


@dataclass(frozen=True)
class Content:
    """A layer to be written, with `count` features in its `batches`."""

    fields: QgsFields
    wkb_type: Qgis.WkbType
    crs: QgsCoordinateReferenceSystem
    layer_options: list[str]
    batches: Iterable[list[QgsFeature]]
    count: int


def write_file(
    run: Run, draft: Path, table: str, content: Content, progress: Progress, compute: Compute | None, encoding: str = ""
) -> None:
    """The format follows the file's ending. If the file exists, the layer is added to it. `compute` closes it."""
    options, fields, batches = QgsVectorFileWriter.SaveVectorOptions(), content.fields, content.batches
    options.driverName = driver = QgsVectorFileWriter.driverForExtension(draft.suffix.lower())
    options.layerName = table or draft.stem
    options.fileEncoding = "UTF-8" if encoding.lower() in ("", "system") else encoding
    options.datasourceOptions = QgsVectorFileWriter.defaultDatasetOptions(driver)
    listed = [*QgsVectorFileWriter.defaultLayerOptions(driver), *_OPTIONS.get(driver, ()), *content.layer_options]
    options.layerOptions = list({option.partition("=")[0]: option for option in listed}.values())
    if draft.exists():
        options.actionOnExistingFile = QgsVectorFileWriter.ActionOnExistingFile.CreateOrOverwriteLayer
    if driver in ("XLSX", "ODS") and content.count > _SHEET_ROWS:
        raise InputError(f"A spreadsheet holds {_SHEET_ROWS:,} rows, not {content.count:,}. Save to a GeoPackage.")
    if as_text := _AS_TEXT.get(driver):
        fields, batches = _renamed(fields, as_text), map(partial(_without_formulas, fields, as_text), batches)
    writer = None

    def close() -> None:
        # A file is complete only once its writer is destroyed, which builds the index or the whole spreadsheet.
        with checking_gdal(draft):
            if writer is not None:
                sip.delete(writer)
        require_room(draft)

    try:
        with checking_gdal(draft):
            writer = QgsVectorFileWriter.create(
                str(draft), fields, content.wkb_type, content.crs, run.context.transformContext(), options
            )
        if writer.hasError() != QgsVectorFileWriter.WriterError.NoError:
            raise unwritable(draft, writer.errorMessage())
        with checking_gdal(draft):
            _pour(writer, draft, batches, content.count, progress)
    finally:
        compute(close) if compute else close()


def write_sink(
    run: Run, name: str, value: str | QgsProcessingOutputLayerDefinition | None, content: Content, progress: Progress
) -> str:
    """To a temporary layer or a server. Gives the layer's id or source, or nothing where none is wanted."""
    sink, destination = run.algorithm.parameterAsSink(
        run.parameters | {name: value}, name, run.context, content.fields, content.wkb_type, content.crs
    )
    if sink is None:
        if run.algorithm.parameterDefinition(name).flags() & Qgis.ProcessingParameterFlag.Optional:
            return ""
        raise InputError(run.algorithm.invalidSinkError(run.parameters, name))
    try:
        _pour(sink, name, content.batches, content.count, progress)
        finalize(sink)
    finally:
        sip.delete(sink)
    return str(destination)


def _pour(
    sink: QgsFeatureSink, target: Path | str, batches: Iterable[list[QgsFeature]], count: int, progress: Progress
) -> None:
    written = 0
    for batch in batches:
        if not sink.addFeatures(batch, QgsFeatureSink.Flag.FastInsert):
            raise unwritable(target, sink.lastError())
        written += len(batch)
        progress.update(written / max(count, 1))
    if not sink.flushBuffer():
        raise unwritable(target, sink.lastError())


@contextmanager
def checking_gdal(path: Path) -> Iterator[None]:
    """QGIS only logs some of the failures that GDAL meets in this thread."""
    failures: list[str] = []
    gdal.PushErrorHandler(lambda level, _, text: failures.append(text) if level >= gdal.CE_Failure else None)
    try:
        yield
    finally:
        gdal.PopErrorHandler()
    # Where SQLite knows the capitals of accents, GDAL says this of such a table's constraints, and goes on.
    if failures := [text for text in failures if not text.startswith("Cannot find table")]:
        raise unwritable(path, failures[0])


def _renamed(fields: QgsFields, as_text: Callable[[str], str]) -> QgsFields:
    renamed = QgsFields(fields)
    for index, name in enumerate(fields.names()):
        renamed.rename(index, as_text(name))
    return renamed


def _without_formulas(fields: QgsFields, as_text: Callable[[str], str], batch: list[QgsFeature]) -> list[QgsFeature]:
    texts = [index for index, field in enumerate(fields) if field.type() == QMetaType.Type.QString]
    for feature in batch:
        for index in texts:
            if isinstance(value := feature.attribute(index), str) and (text := as_text(value)) != value:
                feature.setAttribute(index, text)
    return batch
