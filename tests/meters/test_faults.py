"""Cancelling, a full disk, odd paths, runs side by side, and readings that are a layer."""

import resource
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor

import duckdb
import numpy as np
import pandas as pd
import pytest
from layers import table_of
from postgis import postgis_server
from qgis.core import QgsVectorLayer, QgsVectorLayerExporter

from pipe_outlook.modelling.errors import Cancelled, InputError
from pipe_outlook.modelling.meters import ExportFormat, profile_meters
from pipe_outlook.modelling.meters.exports import spool
from pipe_outlook.modelling.progress import Progress
from pipe_outlook.tools.headless import run

LITRES = ExportFormat("l")
TIMES = pd.date_range("2025-06-02", periods=100, freq="h")
IDS, VALUE = ["007", "<b>'é\"; --"], "reading'); <i>"
READINGS = pd.DataFrame({"meter": np.repeat(IDS, 100), "time": [*TIMES, *TIMES], VALUE: np.arange(200) ** 2 / 8})
DAILY = [297, 897]
KINDS = ["csv", "xlsx", "parquet", "text.parquet", "zip"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files") / "l'eau à [1] {x} *?"
    folder.mkdir()
    paths = {kind: folder / f"a [b]*'é.{kind}" for kind in KINDS}
    READINGS.to_csv(paths["csv"], index=False)
    READINGS.to_excel(paths["xlsx"], index=False)
    table = duckdb.connect().from_df(READINGS.astype({"meter": object}))
    table.write_parquet(str(paths["parquet"]))
    table.select("COLUMNS(*)::VARCHAR").write_parquet(str(paths["text.parquet"]))
    # The pattern in the name would match this too.
    (folder / "a b1'é.parquet").write_text("junk")
    with zipfile.ZipFile(paths["zip"], "w") as archive:
        for kind in KINDS[:3]:
            archive.write(paths[kind], f"../é/a.{kind}")
    return paths


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "temp [é] 'x'"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setattr(spool, "MEMORY_BYTES", 0)
    return folder


def test_runs_side_by_side_on_odd_paths_agree_and_leave_nothing(files, scratch):
    with ThreadPoolExecutor(2) as pool:
        for result in pool.map(lambda path: profile_meters([path], LITRES), files.values()):
            assert result.table[["meter_id", "daily_l"]].to_numpy().T.tolist() == [IDS, DAILY]
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("kind", ["text.parquet", "zip"])
def test_cancelling_at_any_check_leaves_nothing(kind, files, scratch):
    def cancelled_after(allowed):
        checks = iter(range(allowed))
        try:
            profile_meters([files[kind]], LITRES, progress=Progress(is_cancelled=lambda: next(checks, None) is None))
        except Cancelled:
            return True
        return False

    allowed = 0
    while cancelled_after(allowed):
        assert not list(scratch.iterdir())
        allowed += 1 + allowed // 3
    assert allowed > 5


@pytest.mark.parametrize("kind", KINDS)
def test_a_temporary_file_that_cannot_grow_is_named_as_the_cause(kind, files, scratch):
    profile_meters([files[kind]], LITRES)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(InputError, match=r"temporary file could not be written.*Free some space"):
            profile_meters([files[kind]], LITRES)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(scratch.iterdir())


def assert_profiled(layer, folder):
    outputs = {"OUTPUT": str(folder / "out.gpkg"), "REPORT": str(folder / "out.html")}
    run("profilemeters", {"READINGS": layer, "UNIT": "l"} | outputs)
    assert table_of(outputs["OUTPUT"])[["meter_id", "daily_l"]].to_numpy().T.tolist() == [IDS, DAILY]
    assert not any(tag in (folder / "out.html").read_text(encoding="utf-8") for tag in ("<b>'", "; <i>"))


@pytest.fixture
def geopackage(qgis, tmp_path):
    READINGS.to_csv(tmp_path / "typed.csv", index=False)
    (tmp_path / "typed.csvt").write_text("String,DateTime,Real")
    run("native:savefeatures", {"INPUT": str(tmp_path / "typed.csv"), "OUTPUT": str(tmp_path / "readings.gpkg")})
    return str(tmp_path / "readings.gpkg")


def test_readings_may_be_a_layer_of_any_file(geopackage, tmp_path):
    german = READINGS.assign(time=READINGS["time"].dt.strftime("%d.%m.%Y %H:%M"))
    rows = "Zählerstände\n\n" + german.to_csv(index=False, sep=";", decimal=",")
    (tmp_path / "german.csv").write_text(rows, encoding="cp1252")
    READINGS.to_excel(tmp_path / "book.xlsx", index=False, startrow=2)
    delimited = QgsVectorLayer((tmp_path / "typed.csv").as_uri() + "?geomType=none", "text", "delimitedtext")
    filtered = QgsVectorLayer(geopackage)
    filtered.setSubsetString("fid > 0")
    for layer in (geopackage, filtered, delimited, str(tmp_path / "german.csv"), str(tmp_path / "book.xlsx")):
        assert_profiled(layer, tmp_path)


def test_readings_may_be_in_postgis(geopackage, tmp_path):
    with postgis_server() as connection:
        source, layer = f'{connection} key=\'fid\' table="public"."readings"', QgsVectorLayer(geopackage)
        assert not QgsVectorLayerExporter.exportLayer(layer, source, "postgres", layer.crs())[0]
        assert_profiled(QgsVectorLayer(source, "readings", "postgres"), tmp_path)
