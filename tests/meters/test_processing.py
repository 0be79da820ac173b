"""Profile meters in real QGIS."""

import tempfile

import pytest
from layers import Watcher, colours_in, table_of
from qgis.core import QgsProcessingContext, QgsProcessingException, QgsProcessingUtils, QgsVectorLayer

from pipe_outlook.modelling.fields.meters import METERS
from pipe_outlook.reports.colours import RED
from pipe_outlook.reports.meters.colours import profile_colour
from pipe_outlook.tools.demo import meters as demo
from pipe_outlook.tools.headless import run, run_qgis_process

NAMES = [field.name for field in METERS]


@pytest.fixture
def inputs(meter_town, readings_file):
    return demo.meter_inputs(meter_town) | {"READINGS": None, "READING_FILES": [readings_file]}


@pytest.fixture(scope="module")
def shown(meter_town, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    return demo.show(meter_town, folder)[0], folder


def test_the_demo_maps_profiles_and_alerts_from_a_table_layer(shown, invented, tmp_path):
    layer, folder = shown
    table = table_of(layer)
    assert list(table) == ["fid", "meter_id", "billed", *NAMES[1:]]
    assert table["meter_id"][: len(invented.meters)].tolist() == invented.meters["meter_id"].tolist()
    assert sorted(table["meter_id"]) == invented.truth["meter_id"].tolist()
    assert [feature.geometry().isEmpty() for feature in layer.getFeatures()].count(True) == 1
    assert {RED, *map(profile_colour, range(1, 5))} <= colours_in(layer, tmp_path / "map.png")
    assert "Leaks, by water lost" in (folder / "meters.html").read_text(encoding="utf-8")


def test_qgis_process_applies_saved_profiles_and_exits_cleanly(shown, readings_file, tmp_path):
    layer, folder = shown
    outputs = {"OUTPUT": tmp_path / "meters.csv", "OUTPUT_PROFILES": tmp_path / "weeks.gpkg"}
    given = {"READING_FILES": [readings_file], "UNIT": "l", "MODEL": folder / "meters.pipemodel"}
    results = run_qgis_process("profilemeters", given | outputs)
    applied, learnt = table_of(results["OUTPUT"]).set_index("meter_id"), table_of(layer).set_index("meter_id")
    assert ["meter_id", *applied] == NAMES
    assert applied["prof_name"].fillna("").tolist() == learnt["prof_name"][applied.index].fillna("").tolist()
    assert (results["PROFILES"], results["LEAKS"]) == (4, learnt["leak_lph"].count())
    assert results["STABILITY"] > 0.75
    assert len(table_of(results["OUTPUT_PROFILES"])) == 4 * 168


def test_a_run_on_its_own_output_replaces_its_fields(shown, inputs, tmp_path):
    run("profilemeters", inputs | {"METERS": shown[0].source(), "OUTPUT": str(tmp_path / "again.shp")})
    again, before = table_of(tmp_path / "again.shp"), table_of(shown[0])
    assert list(again) == list(before)
    assert again[["meter_id", "alerts"]].equals(before[["meter_id", "alerts"]])


def test_numeric_ids_and_parcels_on_temporary_layers(inputs, invented, tmp_path):
    context = QgsProcessingContext()

    def step(tool, layer, **more):
        return run(tool, {"INPUT": layer, "OUTPUT": "TEMPORARY_OUTPUT", **more}, context=context)["OUTPUT"]

    parcels = step("native:buffer", inputs["METERS"], DISTANCE=15)
    numbered = step("native:fieldcalculator", parcels, FIELD_NAME="serial", FIELD_TYPE=1, FORMULA="to_int(meter_id)")
    given = inputs | {"METERS": numbered, "METER_ID": "serial", "OUTPUT": "TEMPORARY_OUTPUT"}
    with pytest.raises(QgsProcessingException, match="Set PREFIX"):
        run("profilemeters", given, context=context)
    layer = QgsProcessingUtils.mapLayerFromString(
        run("profilemeters", given | {"PREFIX": "po_"}, context=context)["OUTPUT"], context
    )
    table = table_of(layer)
    assert len(table) == len(invented.truth)
    assert table["po_leak_lph"].count() == (invented.truth["fault"] == "leak").sum()
    assert RED in colours_in(layer, tmp_path / "map.png")


def test_thresholds_are_parameters(inputs, tmp_path):
    output = str(tmp_path / "strict.gpkg")
    run("profilemeters", inputs | {"LEAK_LPH": 25, "OUTPUT": output})
    assert table_of(QgsVectorLayer(output))["leak_lph"].min() >= 24.5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"UNIT": None}, "UNIT|Unit"),
        ({"READING_FILES": None}, "Choose the readings"),
        ({"METERS": None}, "fields of the layer METERS"),
        ({"METER_TYPE": "tariff"}, "no field 'tariff'"),
    ],
)
def test_a_wrong_setting_is_named_and_nothing_is_written(change, message, inputs, tmp_path):
    with pytest.raises(QgsProcessingException, match=message):
        run("profilemeters", inputs | change | {"OUTPUT": str(tmp_path / "out.gpkg")})
    assert not list(tmp_path.iterdir())


def test_the_readings_cannot_be_overwritten(inputs, readings_file):
    with pytest.raises(QgsProcessingException, match="would overwrite an input"):
        run("profilemeters", inputs | {"OUTPUT": readings_file})


@pytest.mark.parametrize("percent", [1, 45, 85])
def test_cancelling_leaves_no_output_and_no_copy_of_the_readings(percent, inputs, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    outputs = {"OUTPUT": str(tmp_path / "out.gpkg"), "REPORT": str(tmp_path / "out.html")}
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run("profilemeters", inputs | outputs, Watcher(percent))
    assert not list(tmp_path.iterdir())
