"""Tables and layers as people and their programs save them."""

import csv
import datetime as dt
import io
from pathlib import Path

import openpyxl
import pandas as pd
from openpyxl.utils.datetime import WINDOWS_EPOCH
from osgeo import gdal, ogr, osr
from qgis.core import QgsCoordinateReferenceSystem, QgsVectorLayer

TOWN_CRS = "EPSG:32728"
GERMAN = {"separator": ";", "encoding": "cp1252", "marks": ".,", "dates": ["%d.%m.%Y"]}


def rows_of(frame):
    """Plain values, with None for the missing ones."""
    return [[None if pd.isna(v) else getattr(v, "wkt", v) for v in row] for row in frame.astype(object).to_numpy()]


def save_csv(
    frame, path, separator=",", encoding="utf-8", marks="", dates=("%Y-%m-%d",), missing="", above="", below="", gaps=""
):
    """`marks` stand for thousands and decimals. `gaps` is written after every hundredth row."""

    def spelt(value, row):
        if isinstance(value, dt.date):
            return value.strftime(dates[row % len(dates)])
        if isinstance(value, float) and marks:
            return f"{value:,}".translate(str.maketrans(",.", marks))
        return missing if value is None else value

    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator)
    writer.writerow(frame.columns)
    for number, row in enumerate(rows_of(frame)):
        writer.writerow([spelt(value, number) for value in row])
        text.write(gaps if number % 100 == 0 else "")
    Path(path).write_bytes((above + text.getvalue() + below).encode(encoding))
    return str(path)


def save_xlsx(frame, path, above=(), below=(), indent=0, epoch=WINDOWS_EPOCH, change=lambda value, row: value):
    book = openpyxl.Workbook()
    book.epoch = epoch
    body = [[change(value, number) for value in row] for number, row in enumerate(rows_of(frame))]
    for row in [*above, list(frame.columns), *body[:50], [], *body[50:], *below]:
        book.active.append([None] * indent + list(row))
    book.save(path)
    return str(path)


def save_layer(frame, path, crs=TOWN_CRS, shape=lambda geometry: geometry, domains=None, options=()):
    """By GDAL, in the format of the path's ending. `domains` has the words of some fields, to be stored as 1, 2, 3…"""
    driver = {".gpkg": "GPKG", ".shp": "ESRI Shapefile", ".gdb": "OpenFileGDB"}[Path(path).suffix]
    with gdal.ExceptionMgr(useExceptions=True), ogr.ExceptionMgr(), osr.ExceptionMgr():
        town, system = (_system(name) for name in (TOWN_CRS, crs or TOWN_CRS))
        move = osr.CoordinateTransformation(town, system)
        drawn = [found and shape(ogr.CreateGeometryFromWkb(found.wkb)) for found in frame.get("geometry", [])]
        store = ogr.GetDriverByName(driver).CreateDataSource(str(path))
        kind = drawn[-1].GetGeometryType() if drawn else ogr.wkbNone
        layer = store.CreateLayer("saved", system if crs and drawn else None, kind, list(options))
        frame = frame.drop(columns="geometry", errors="ignore")
        for name, words in (domains or {}).items():
            labels = dict(enumerate(words, 1))
            store.AddFieldDomain(ogr.CreateCodedFieldDomain(name, "", ogr.OFTInteger, ogr.OFSTNone, labels))
            frame[name] = frame[name].map({word: code for code, word in labels.items()}).astype("Int64")
        for name, values in frame.items():
            kinds = {int: ogr.OFTInteger, float: ogr.OFTReal, dt.date: ogr.OFTDate, str: ogr.OFTString}
            field = ogr.FieldDefn(name, kinds[type(values.dropna().astype(object).iloc[0])])
            field.SetDomainName(name if name in (domains or {}) else "")
            layer.CreateField(field)
        layer.StartTransaction()
        for number, row in enumerate(rows_of(frame)):
            feature = ogr.Feature(layer.GetLayerDefn())
            for index, value in enumerate(row):
                if value is not None:
                    feature.SetField(index, str(value) if isinstance(value, dt.date) else value)
            if drawn and drawn[number]:
                drawn[number].Transform(move)
                feature.SetGeometry(drawn[number])
            layer.CreateFeature(feature)
        layer.CommitTransaction()
        del feature, layer, store
    return str(path)


def _system(name):
    system = osr.SpatialReference()
    system.SetFromUserInput(name)
    system.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return system


def save_old_shapefile(frame, path, encoding, language=0):
    """With no .cpg. `language` is the byte by which a dBASE file may name its encoding."""
    # Each accent is saved as a plain letter of the same width, and then put back.
    accents = sorted({letter for letter in frame.to_csv() if not letter.isascii()})
    stand_ins = {letter: "{}|~^`@$"[number] * len(letter.encode(encoding)) for number, letter in enumerate(accents)}
    plain = frame.map(lambda value: value.translate(str.maketrans(stand_ins)) if isinstance(value, str) else value)
    save_layer(plain.astype(frame.dtypes), path)
    table = bytearray(path.with_suffix(".dbf").read_bytes())
    start, table[29] = int.from_bytes(table[8:10], "little"), language
    for letter, stand_in in stand_ins.items():
        table[start:] = table[start:].replace(stand_in.encode(), letter.encode(encoding))
    path.with_suffix(".dbf").write_bytes(table)
    path.with_suffix(".cpg").unlink(missing_ok=True)
    return str(path)


def without_crs(path):
    layer = QgsVectorLayer(path)
    layer.setCrs(QgsCoordinateReferenceSystem())
    return layer
