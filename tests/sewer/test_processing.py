"""The sewer tools in real QGIS, and through them what all tools share: reading, writing, guarding and styling."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from layers import Watcher, table_of
from qgis.core import (
    QgsField,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingUtils,
    QgsProject,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QMetaType

from pipe_outlook.tools.demo.sewers import training_inputs
from pipe_outlook.tools.headless import run


@pytest.fixture(scope="module")
def model(town_file, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "sewers.pipemodel"
    run("trainconditionmodel", training_inputs(town_file) | {"OUTPUT_MODEL": str(path)})
    return path


@pytest.fixture
def predict(town_file, model, tmp_path):
    def call(feedback=None, context=None, **changes):
        inputs = {name: training_inputs(town_file)[name] for name in ("PIPES", "INSPECTIONS")}
        inputs |= {"MODEL": str(model), "YEAR": 2026, "OUTPUT": str(tmp_path / "out.gpkg")}
        return run("predictsewercondition", inputs | changes, feedback, context)["OUTPUT"]

    return call


@pytest.fixture
def sewers(town_file):
    return f"{town_file}|layername=sewers"


@pytest.fixture
def project(qgis):
    context = QgsProcessingContext()
    context.setProject(QgsProject.instance())
    yield context
    QgsProject.instance().clear()


def native(algorithm, layer, output, **inputs):
    return run(f"native:{algorithm}", {"INPUT": layer, "OUTPUT": str(output), **inputs})["OUTPUT"]


def test_the_output_is_the_input_with_the_new_fields_aliases_and_styles(predict, sewers):
    layer, source = QgsVectorLayer(predict()), QgsVectorLayer(sewers)
    table, before = table_of(layer), table_of(source)
    pd.testing.assert_frame_equal(table[before.columns], before)
    assert list(table.columns[len(before.columns) :]) == [
        *("cond_class", "cond_name", "cond_p1", "cond_p2", "cond_p3", "p_poor", "cond_5", "cond_10", "p_poor_5"),
        *("p_poor_10", "poor_year", "last_class", "last_insp", "cond_age", "base_year", "cond_why", "cond_note"),
    ]
    assert [f.geometry().asWkb() for f in layer.getFeatures()] == [f.geometry().asWkb() for f in source.getFeatures()]
    assert (layer.crs(), layer.extent(), layer.featureCount()) == (source.crs(), source.extent(), 1500)
    assert layer.hasSpatialIndex() == source.hasSpatialIndex()
    assert layer.fields().field("p_poor_10").alias() == "Chance of poor in 2036"
    labels = [category.label() for category in layer.renderer().categories()]
    assert labels == ["Good in 2026", "Medium in 2026", "Poor in 2026", "No forecast"]
    assert sorted(layer.listStylesInDatabase()[2]) == [f"Condition in {year}" for year in (2026, 2031, 2036)]


@pytest.mark.parametrize("output", ["out.shp", "out.geojson", "TEMPORARY_OUTPUT", "table"])
def test_other_destinations_get_the_same_values_and_a_style(predict, town_file, tmp_path, output):
    expected, context = table_of(predict()), QgsProcessingContext()
    if output == "table":
        own = shutil.copy(town_file, tmp_path / "own.gpkg")
        found = predict(PIPES=f"{own}|layername=sewers", OUTPUT=f"ogr:dbname='{own}' table=\"result\" (geom)")
        assert QgsVectorLayer(f"{own}|layername=sewers").featureCount() == 1500
    else:
        found = predict(context=context, OUTPUT=output if output.isupper() else str(tmp_path / output))
    layer = QgsProcessingUtils.mapLayerFromString(found, context) if output.isupper() else QgsVectorLayer(found)
    pd.testing.assert_frame_equal(table_of(layer).loc[:, "cond_class":], expected.loc[:, "cond_class":])
    assert layer.renderer().classAttribute() == "cond_class"
    assert layer.fields().field("cond_why").alias() == "Main reasons"


@pytest.mark.parametrize(
    ("algorithm", "file", "inputs"),
    [
        ("savefeatures", "pipes.shp", {}),
        ("promotetomulti", "multi.gpkg", {}),
        ("setmvalue", "measured.gpkg", {}),
        ("setzvalue", "3d.gpkg", {}),
        ("converttocurves", "curved.gpkg", {}),
        ("reprojectlayer", "degrees.gpkg", {"TARGET_CRS": "EPSG:4326"}),
        ("reprojectlayer", "mercator.gpkg", {"TARGET_CRS": "EPSG:3857"}),
        (
            "reprojectlayer",
            "feet.gpkg",
            {"TARGET_CRS": "PROJ:+proj=tmerc +lat_0=-27 +lon_0=-15 +datum=WGS84 +units=ft"},
        ),
    ],
)
def test_the_format_geometry_type_and_crs_change_nothing(predict, sewers, tmp_path, algorithm, file, inputs):
    expected, changed = table_of(predict())["p_poor"], native(algorithm, sewers, tmp_path / file, **inputs)
    output = QgsVectorLayer(predict(PIPES=changed, OUTPUT=str(tmp_path / "second.gpkg")))
    assert np.nanquantile(abs(table_of(output)["p_poor"] - expected), 0.95) < 0.002
    assert output.crs() == QgsVectorLayer(changed).crs()


def test_selections_unsaved_edits_and_virtual_fields_count(predict, sewers, project):
    layer = QgsProject.instance().addMapLayer(QgsVectorLayer(sewers))
    layer.selectByIds([3, 4, 5])
    selected = QgsProcessingFeatureSourceDefinition(layer.id(), selectedFeaturesOnly=True)
    assert sorted(table_of(predict(context=project, PIPES=selected, INSPECTIONS=None))["fid"]) == [3, 4, 5]
    layer.addExpressionField("'x'", QgsField("virtual", QMetaType.Type.QString))
    layer.startEditing()
    layer.changeAttributeValue(1, layer.fields().indexOf("retired"), 2001)
    first = table_of(predict(context=project, PIPES=layer.id())).iloc[0]
    layer.rollBack()
    assert "retired" in first["cond_note"]
    assert first["virtual"] == "x"


def test_a_second_run_replaces_its_own_fields(predict, tmp_path):
    again = table_of(predict(PIPES=predict(), HORIZONS="20", OUTPUT=str(tmp_path / "again.gpkg")))
    assert list(again.filter(regex=r"^(cond|p_poor)_\d").columns) == ["cond_20", "p_poor_20"]
    assert not again.filter(regex="cond_class.").columns.size


@pytest.mark.parametrize("name", ["P_POOR", "cond_5"])
def test_a_clash_with_a_users_field_points_to_prefix(predict, sewers, tmp_path, name):
    own = native("addfieldtoattributestable", sewers, tmp_path / "own.gpkg", FIELD_NAME=name)
    with pytest.raises(QgsProcessingException, match=f"{name}.*PREFIX"):
        predict(PIPES=own)
    assert not (tmp_path / "out.gpkg").exists()
    layer = QgsVectorLayer(predict(PIPES=own, PREFIX="po_"))
    assert {name, "po_p_poor"} <= set(layer.fields().names())
    assert layer.renderer().classAttribute() == "po_cond_class"


def test_repeated_fid_values_lose_no_rows(predict, sewers, tmp_path):
    repeated = native("fieldcalculator", sewers, tmp_path / "pipes.shp", FIELD_NAME="fid", FORMULA="7")
    assert table_of(predict(PIPES=repeated))["fid"].tolist() == [7] * 1500


def test_an_output_may_destroy_no_input_and_no_other_layer(predict, town_file, model, tmp_path):
    own, other = (shutil.copy(town_file, tmp_path / name) for name in ("own.gpkg", "other.gpkg"))
    before = model.read_bytes()
    for change, message in [
        ({"OUTPUT": str(own)}, "overwrite an input"),
        ({"OUTPUT": str(tmp_path / "." / "own")}, "overwrite an input"),
        ({"OUTPUT": f"ogr:dbname='{own}' table=\"SEWERS\" (geom)"}, "overwrite an input"),
        ({"OUTPUT": str(other)}, "would be lost"),
        ({"REPORT": str(model)}, "overwrite an input"),
        ({"REPORT": str(tmp_path / "out.gpkg")}, "both"),
    ]:
        with pytest.raises(QgsProcessingException, match=message):
            predict(PIPES=f"{own}|layername=sewers", **change)
    assert model.read_bytes() == before
    assert [len(table_of(f"{path}|layername=sewers")) for path in (own, other)] == [1500, 1500]


def test_the_example_replaces_an_example_but_never_real_sewers(town_file, tmp_path):
    own = shutil.copy(town_file, tmp_path / "own.gpkg")
    run("createexampledata", {"SIZE": 200, "OUTPUT": str(own)})
    assert QgsVectorLayer(f"{own}|layername=sewers").featureCount() == 200
    real = native("savefeatures", f"{own}|layername=sewers", tmp_path / "sewers.gpkg")
    with pytest.raises(QgsProcessingException, match="would be lost"):
        run("createexampledata", {"SIZE": 200, "OUTPUT": real.partition("|")[0]})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"PREDICTORS": ["depht"]}, "no field 'depht'"),
        ({"CLASSES": "4,5|3|1,2"}, "reversed"),
        ({"INSPECTION_PIPE_ID": "grade"}, "matches no id"),
        ({"PIPE_ID": None}, "PIPE_ID"),
        ({"METHOD": "forest", "CLASS_WEIGHTS": "1,2"}, "3 numbers"),
    ],
)
def test_bad_training_input_leaves_nothing_and_no_traceback(town_file, tmp_path, change, message):
    outputs = {"OUTPUT_MODEL": str(tmp_path / "model"), "REPORT": str(tmp_path / "report.html")}
    with pytest.raises(QgsProcessingException, match=message) as raised:
        run("trainconditionmodel", training_inputs(town_file) | outputs | change)
    assert "Traceback" not in str(raised.value)
    assert not list(tmp_path.iterdir())


def test_a_file_that_is_no_model_is_refused(predict, town_file, tmp_path):
    with pytest.raises(QgsProcessingException, match="no Pipe Outlook model"):
        predict(MODEL=str(town_file))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("percent", [1, 30, 60, 95])
def test_cancelled_training_keeps_the_earlier_model_and_report(town_file, tmp_path, percent):
    outputs = {"OUTPUT_MODEL": tmp_path / "model", "REPORT": tmp_path / "report.html"}
    for path in outputs.values():
        path.write_text("earlier")
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run(
            "trainconditionmodel",
            training_inputs(town_file) | {k: str(v) for k, v in outputs.items()},
            Watcher(percent),
        )
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"] * 2


@pytest.mark.parametrize("file", ["out.gpkg", "out.shp"])
@pytest.mark.parametrize("percent", [10, 50, 99])
def test_a_cancelled_prediction_leaves_no_output(predict, tmp_path, file, percent):
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        predict(Watcher(percent), OUTPUT=str(tmp_path / file), REPORT=str(tmp_path / "report.html"))
    assert not list(tmp_path.iterdir())


def test_training_shows_progress_logs_its_counts_and_gives_its_numbers(town_file, tmp_path):
    watcher = Watcher()
    inputs = training_inputs(town_file) | {"CLASSES": ["1,2,3", "4,5"], "OUTPUT_MODEL": str(tmp_path / "ü b" / "model")}
    results = run("trainconditionmodel", inputs, watcher)
    assert watcher.shown == sorted(watcher.shown)
    assert len(watcher.shown) > 10
    assert "× no grade (such as S0" in watcher.textLog()
    assert results["AUC_POOR"] > 0.75
    assert results["K8"] is None
    assert results["K_PIPE"] > results["K_NETWORK"] > 0


def test_grades_on_the_pipes_need_no_id_and_a_filter_hides_some(town_file, sewers, tmp_path, predict):
    join = {"FIELD": "pipe_id", "INPUT_2": f"{town_file}|layername=inspections", "FIELD_2": "pipe_id"}
    graded = native(
        "joinattributestable", sewers, tmp_path / "graded.gpkg", FIELDS_TO_COPY=["inspected", "grade"], **join
    )
    model, watcher = str(tmp_path / "model"), Watcher()
    inputs = {"PIPES": graded, "INSPECTIONS": f"{graded}|subset=fid > 1000", "PIPE_ID": None, "OUTPUT_MODEL": model}
    run("trainconditionmodel", training_inputs(town_file) | inputs, watcher)
    assert int(watcher.textLog().partition(" of 1,500 rows")[0].split()[-1]) < 300
    assert table_of(predict(PIPES=graded, INSPECTIONS=None, MODEL=model))["last_class"].count() > 500


def test_the_comparison_is_a_table_with_a_row_per_method(town_file, tmp_path):
    outputs = {"OUTPUT": str(tmp_path / "methods.gpkg"), "REPORT": str(tmp_path / "report.html"), "TREES": 20}
    table = table_of(run("compareconditionmodels", training_inputs(town_file) | outputs)["OUTPUT"])
    assert table["method"].tolist() == ["boosted", "forest", "gompitz"]
    assert table[["auc_poor", "k_network", "k_pipe", *(f"k{n}" for n in range(1, 13))]].notna().all(axis=None)


def test_a_bulk_copy_is_a_sound_geopackage_whatever_the_field_names(predict, sewers, tmp_path):
    odd = native("addfieldtoattributestable", sewers, tmp_path / "it's 100% #1?.gpkg", FIELD_NAME='a"; DROP --')
    with closing(sqlite3.connect(predict(PIPES=odd))) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute('SELECT count(*), count("a""; DROP --") FROM out').fetchone() == (1500, 0)
        assert database.execute("SELECT count(*) FROM rtree_out_geom").fetchone() == (1500,)


@pytest.mark.parametrize("file", ["out.gpkg", "out.shp"])
def test_cancelling_while_writing_keeps_the_earlier_output(predict, tmp_path, file):
    predict(OUTPUT=str(tmp_path / file), HORIZONS="7")
    before = sorted(tmp_path.iterdir())
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        predict(Watcher(99), OUTPUT=str(tmp_path / file))
    assert sorted(tmp_path.iterdir()) == before
    assert table_of(tmp_path / file)["cond_7"].count() > 1400


def test_a_users_field_that_looks_like_a_horizon_survives_a_second_run(predict, sewers, tmp_path):
    own = native("addfieldtoattributestable", sewers, tmp_path / "own.gpkg", FIELD_NAME="cond_19")
    assert "cond_19" in table_of(predict(PIPES=predict(PIPES=own), OUTPUT=str(tmp_path / "again.gpkg")))


def test_a_report_replaces_no_geopackage_and_a_blocked_output_is_named(predict, town_file, tmp_path):
    other = shutil.copy(town_file, tmp_path / "other.gpkg")
    with pytest.raises(QgsProcessingException, match="would be lost"):
        predict(REPORT=str(other))
    with pytest.raises(QgsProcessingException, match=r"^'.*could not be written"):
        predict(OUTPUT=str(other / "below" / "out.gpkg"))
