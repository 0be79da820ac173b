"""Reading a plain GeoPackage table column by column, through GDAL's Arrow stream."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from osgeo import gdal, gdal_array, ogr  # noqa: F401 (the stream would import gdal_array in the worker thread)

from ...modelling.arrays import Ints, Texts
from ...modelling.errors import InputError
from ..geopackage import StoredTable, quoted

_DATES = (ogr.OFTDate, ogr.OFTDateTime)
# Before 3.11.4, GDAL's threaded reader can hand over a batch that it is still filling (OSGeo/gdal#12934).
_THREADS_ARE_SAFE = int(gdal.VersionInfo()) >= 3_11_04_00


class Coded(NamedTuple):
    """A batch's distinct texts, and each row's position among them; -1 where it is empty."""

    codes: Ints
    distinct: Texts


def stored_batches(
    stored: StoredTable, names: Sequence[str], with_geometry: bool
) -> Iterator[tuple[Any, list[Any], Any]]:
    """Feature ids, an array for each name, and WKB."""
    try:
        with gdal.ExceptionMgr(), ogr.ExceptionMgr(), gdal.OpenEx(stored.path, gdal.OF_VECTOR, ["GPKG"]) as dataset:
            layer = dataset.GetLayerByName(stored.name)
            unwanted = [field.GetName() for field in layer.schema if field.GetName() not in names]
            layer.SetIgnoredFields(unwanted if with_geometry else [*unwanted, "OGR_GEOMETRY"])
            # Without a filter, GDAL trusts the stored count of rows, and repeats some where that is stale.
            layer.SetAttributeFilter(f"{quoted(stored.key)} >= {np.iinfo(np.int64).min + 1}")
            # GDAL's fastest way reads a blank date as 1970.
            has_dates = any(field.GetType() in _DATES and not field.IsIgnored() for field in layer.schema)
            with (
                gdal.config_option("OGR_GPKG_STREAM_BASE_IMPL", "NO" if _THREADS_ARE_SAFE and not has_dates else "YES"),
                # Times stay as written, and are not moved to UTC.
                layer.GetArrowStreamAsNumPy(["TIMEZONE=unknown"]) as stream,
            ):
                for batch in stream:
                    wkb = batch[stored.geometry].tolist() if with_geometry else []
                    yield batch[stored.key].copy(), [_column(batch[name]) for name in names], wkb
    except RuntimeError as error:
        raise InputError(f"'{stored.path}' could not be read: {error}") from error


def _column(masked: Any) -> Any:
    values, empty = np.ma.getdata(masked), np.ma.getmaskarray(masked)
    if values.dtype.kind in "iub":
        return pd.arrays.IntegerArray(values.astype(np.int64), empty.copy())
    if values.dtype.kind == "f":
        return np.where(empty, np.nan, values.astype(float))
    codes = np.full(len(values), -1)
    if values.dtype.kind == "M":
        codes[~empty], stamps = pd.factorize(values[~empty].view(np.int64))
        texts = stamps.view(values.dtype).astype(str).tolist()
    else:
        codes[~empty], distinct = pd.factorize(values[~empty].astype(object))
        texts = [text.decode(errors="backslashreplace") if type(text) is bytes else str(text) for text in distinct]
    return Coded(codes, np.array(texts, dtype=object))
