"""The user's own fields and styles come through every kind of destination."""

import datetime as dt

import pandas as pd
import pytest
import shapely
from layers import Watcher, table_of
from qgis.core import QgsCoordinateReferenceSystem, QgsProcessingException, QgsVectorLayer
from saving import save_layer

from pipe_outlook.tools.headless import run

pytestmark = pytest.mark.usefixtures("qgis")
ROWS = 20


def pipes(**more):
    lines = [shapely.LineString([(500_000 + x * 7 % 20, 9e6), (500_000, 9e6 + 50)]) for x in range(ROWS)]
    own = {"pipe_id": range(5000, 5000 + ROWS), **more, "p_poor": [row / 25 for row in range(ROWS)]}
    return pd.DataFrame(own | {"geometry": lines})


def score(source, output, **more):
    return run("scorerisk", {"INPUT": source, "CONSEQUENCE": "2", "OUTPUT": str(output)} | more)["OUTPUT"]


@pytest.mark.parametrize("field", ["FID", "ogc_fid", "OBJECTID", "geom", "Shape"])
@pytest.mark.parametrize("output", ["a.gpkg", "a.sqlite", "a.gdb", "table"])
def test_a_field_named_like_a_formats_key_shifts_nothing(tmp_path, field, output):
    frame = pipes(**{field: range(1, ROWS + 1)})
    target = f"ogr:dbname='{tmp_path / 'a.gpkg'}' table=\"risk\" (geom)" if output == "table" else tmp_path / output
    saved = table_of(score(save_layer(frame, tmp_path / "pipes.shp"), target))
    # QGIS itself respells this one for SQLite.
    saved = saved.rename(columns={"ogc_fid0": "ogc_fid"})
    for name in ("pipe_id", field, "p_poor"):
        assert saved[name].tolist() == pytest.approx(frame[name].tolist())


def test_a_blank_date_stays_blank_in_a_table(tmp_path):
    source = save_layer(pipes(laid=[dt.date(1960, 1, 2), None] * (ROWS // 2)), tmp_path / "pipes.gpkg")
    saved = score(source, f"ogr:dbname='{tmp_path / 'a.gpkg'}' table=\"risk\" (geom)")
    assert table_of(saved)["laid"].isna().tolist() == [False, True] * (ROWS // 2)


@pytest.mark.parametrize("name", ["2027 risk-plan.gdb", "2027 risk-plan.kml", "a.fgb"])
def test_a_second_run_replaces_the_first_in_order(tmp_path, name):
    source = save_layer(pipes(), tmp_path / "pipes.gpkg")
    score(source, tmp_path / name)
    assert table_of(score(source, tmp_path / name))["pipe_id"].astype(int).tolist() == pipes()["pipe_id"].tolist()


def test_a_format_that_holds_no_fields_is_an_error(tmp_path):
    source = save_layer(pipes(), tmp_path / "pipes.shp")
    with pytest.raises(QgsProcessingException, match=r"a\.dxf' could not be written"):
        score(source, tmp_path / "a.dxf")
    assert {path.stem for path in tmp_path.iterdir()} == {"pipes"}


@pytest.mark.parametrize("ending", ["csv", "xlsx", "geojson"])
def test_the_style_of_a_namesake_is_kept(tmp_path, ending):
    source = save_layer(pipes(), tmp_path / "pipes.gpkg")
    save_layer(pipes(), tmp_path / "own.shp")
    (tmp_path / "own.qml").write_text("<qgis/>")
    score(source, tmp_path / f"own.{ending}")
    assert (tmp_path / "own.qml").read_text() == "<qgis/>"


def test_a_cancelled_write_back_keeps_an_assigned_crs(tmp_path):
    own = QgsVectorLayer(save_layer(pipes(), tmp_path / "pipes.gpkg"))
    results = score(own.source(), tmp_path / "risk.gpkg")
    own.setCrs(QgsCoordinateReferenceSystem("EPSG:32729"))
    writing = {"TARGET": own, "TARGET_ID": "pipe_id", "INPUT": results, "INPUT_ID": "pipe_id"}
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run("writeback", writing, Watcher(95))
    assert own.crs().authid() == "EPSG:32729"
