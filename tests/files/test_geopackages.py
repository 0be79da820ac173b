"""GeoPackages as other programs leave them. Each is read in bulk, and must be read as QGIS shows it."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import shapely
from qgis.core import Qgis, QgsFeatureRequest, QgsVectorLayer

from pipe_outlook.tools.headless import read_frame, run


@pytest.fixture
def changed(town_file, tmp_path):
    """A copy of the town after some SQL, run without GDAL's triggers."""

    def call(script, source=town_file):
        path = shutil.copy(source, tmp_path / "changed.gpkg")
        with closing(sqlite3.connect(path)) as database:
            for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
                database.execute(f'DROP TRIGGER "{name}"')
            database.executescript(script)
        return f"{path}|layername=sewers"

    return call


def with_distance(layer, town_file, tmp_path):
    inputs = {"INPUT": layer, "FEATURES": f"{town_file}|layername=valves", "MEASURE": "distance", "NAME": "valve"}
    return run("addsurroundings", inputs | {"OUTPUT": str(tmp_path / "out.gpkg")})["OUTPUT"]


@pytest.mark.parametrize("kind", ["DATE", "DATETIME"])
def test_a_blank_date_is_no_date(changed, kind):
    cases = "CASE fid % 4 WHEN 0 THEN '' WHEN 1 THEN '0000-00-00' WHEN 2 THEN '1965-02-03' END"
    days = read_frame(changed(f"ALTER TABLE sewers ADD closed {kind}; UPDATE sewers SET closed = {cases}"))["closed"]
    assert days.dropna().str[:4].value_counts().drop("0000", errors="ignore").to_dict() == {"1965": 375}


def test_a_stale_count_repeats_no_row_and_a_stale_index_is_not_copied(changed, town_file, tmp_path):
    output = with_distance(changed("DELETE FROM sewers WHERE fid % 10 = 1"), town_file, tmp_path)
    assert read_frame(output)["pipe_id"].nunique() == QgsVectorLayer(output).featureCount() == 1350
    with closing(sqlite3.connect(output)) as database:
        assert database.execute("SELECT count(*), rtreecheck('rtree_out_geom') FROM rtree_out_geom").fetchone() == (
            1350,
            "ok",
        )


def test_a_copied_index_finds_what_the_inputs_does_and_follows_edits(town_file, tmp_path):
    sewers = f"{town_file}|layername=sewers"
    layers = [QgsVectorLayer(path) for path in (sewers, with_distance(sewers, town_file, tmp_path))]
    area = QgsFeatureRequest(layers[0].extent().scaled(0.2))
    before, after = ({feature["pipe_id"] for feature in layer.getFeatures(area)} for layer in layers)
    assert before == after != set()
    far = next(feature for feature in layers[1].getFeatures() if feature["pipe_id"] not in after)
    assert layers[1].dataProvider().changeGeometryValues({far.id(): next(layers[1].getFeatures(area)).geometry()})
    assert far["pipe_id"] in {feature["pipe_id"] for feature in layers[1].getFeatures(area)}


def test_a_wrong_stored_extent_changes_no_length(changed, town_file, tmp_path):
    sewers = f"{town_file}|layername=sewers"
    moved = {"INPUT": sewers, "TARGET_CRS": "EPSG:4326", "OUTPUT": str(tmp_path / "sewers.gpkg")}
    script = "UPDATE gpkg_contents SET min_x = 0, min_y = 0, max_x = 0, max_y = 0"
    layers = sewers, changed(script, run("native:reprojectlayer", moved)["OUTPUT"])
    np.testing.assert_allclose(*(shapely.length(read_frame(layer)["geometry"]) for layer in layers), atol=1e-6)


def test_a_field_may_be_named_as_the_outputs_geometry(changed, town_file, tmp_path):
    renaming = "UPDATE gpkg_geometry_columns SET column_name = 'Line' WHERE table_name = 'sewers'"
    layer = changed(
        f"ALTER TABLE sewers RENAME geom TO Line; {renaming}; ALTER TABLE sewers ADD geom TEXT DEFAULT 'round'"
    )
    found = read_frame(with_distance(layer, town_file, tmp_path))
    assert set(found["geom"]) == {"round"}
    assert found["geometry"].notna().all()


def test_bulk_reading_equals_reading_feature_by_feature(changed):
    layer = changed(
        "ALTER TABLE sewers ADD big INTEGER; ALTER TABLE sewers ADD flag BOOLEAN; ALTER TABLE sewers ADD note TEXT;"
        "UPDATE sewers SET big = 9007199254740993 + fid, flag = fid % 3 = 0, note = 'ä' || fid WHERE fid % 2;"
        "UPDATE sewers SET geom = NULL WHERE fid = 7; CREATE INDEX by_material ON sewers (material)"
    )
    pd.testing.assert_frame_equal(read_frame(layer), read_frame(f"{layer}|subset=fid > 0"))


def test_tables_may_have_accents(town_file, tmp_path):
    inputs, path = {"LIKELIHOOD": "slope", "LIKELIHOOD_BOUNDS": "1,2,3,4", "CONSEQUENCE": "2"}, tmp_path / "Kanäle.gpkg"
    first = run("scorerisk", inputs | {"INPUT": f"{town_file}|layername=sewers", "OUTPUT": str(path)})["OUTPUT"]
    tables = {name: f"ogr:dbname='{path}' table=\"{name} é\" (geom)" for name in ("OUTPUT", "OUTPUT_MATRIX")}
    for _ in range(2):
        second = run("scorerisk", inputs | tables | {"INPUT": f"{first}|layername=Kanäle", "CONSEQUENCE": "4"})[
            "OUTPUT"
        ]
    run(
        "writeback",
        {
            "TARGET": f"{first}|layername=Kanäle",
            "INPUT": second,
            "TARGET_ID": "pipe_id",
            "INPUT_ID": "pipe_id",
            "OVERWRITE": True,
        },
    )
    assert set(read_frame(f"{first}|layername=Kanäle")["risk_cof"]) == {4}
    assert QgsVectorLayer(second).hasSpatialIndex() == Qgis.SpatialIndexPresence.Present
