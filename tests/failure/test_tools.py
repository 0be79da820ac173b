import pandas as pd
import pytest
from layers import Watcher, table_of
from qgis.core import QgsFeature, QgsGeometry, QgsProcessingException, QgsRenderContext, QgsVectorLayer

from pipe_outlook.benchmarks import mains as benchmark
from pipe_outlook.tools.demo.mains import learning_inputs
from pipe_outlook.tools.headless import run, run_qgis_process


@pytest.fixture(scope="module")
def first_run(town_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("failure")
    files = {"OUTPUT": "out.gpkg", "OUTPUT_BREAKS": "links.gpkg", "OUTPUT_MODEL": "m.pipemodel", "REPORT": "r.html"}
    return run(
        "predictfailure", learning_inputs(town_file) | {name: str(folder / file) for name, file in files.items()}
    )


def test_outputs_numbers_and_styles(first_run, town_file):
    pipes, links = table_of(first_run["OUTPUT"]), table_of(first_run["OUTPUT_BREAKS"])
    assert pipes["pipe_id"].tolist() == table_of(f"{town_file}|layername=mains")["pipe_id"].tolist()
    assert len(links) == len(table_of(f"{town_file}|layername=breaks"))
    assert first_run["BREAKS_USED"] == (links["link_note"] == "used").sum()
    assert first_run["EXPECTED_BREAKS"] == pytest.approx(pipes["n_fail_1"].sum())
    assert 0.15 < first_run["CAPTURE_10"] < 1
    layer = QgsVectorLayer(first_run["OUTPUT"])
    assert {"Break rate", "Break chance in 1 year", "Break chance in 10 years"} < set(layer.listStylesInDatabase()[2])
    renderer, context = layer.renderer(), QgsRenderContext()
    renderer.startRender(context, layer.fields())
    colours = set()
    for feature in layer.getFeatures():
        context.expressionContext().setFeature(feature)
        colours.add(renderer.symbolForFeature(feature, context).color().name())
    renderer.stopRender(context)
    assert len(colours) == 6


def test_a_saved_model_on_its_own_output_through_qgis_process(first_run, town_file, tmp_path):
    layers = {
        "PIPES": first_run["OUTPUT"],
        "BREAKS": f"{town_file}|layername=breaks",
        "MODEL": first_run["OUTPUT_MODEL"],
    }
    again = table_of(
        run_qgis_process("predictfailure", layers | {"HORIZONS": [5, 20], "OUTPUT": tmp_path / "o.gpkg"})["OUTPUT"]
    )
    assert again.filter(like="p_fail").columns.tolist() == ["p_fail_5", "p_fail_20"]
    pd.testing.assert_series_equal(again["p_fail_5"], table_of(first_run["OUTPUT"])["p_fail_5"])


def test_fields_chosen_beside_a_model_replace_its_own(first_run, town_file, tmp_path):
    inputs = learning_inputs(town_file)
    for layer, old, new in (("PIPES", "material", "stuff"), ("BREAKS", "pipe_id", "main")):
        renaming = {"INPUT": inputs[layer], "FIELD": old, "NEW_NAME": new, "OUTPUT": str(tmp_path / f"{new}.gpkg")}
        inputs[layer] = run("native:renametablefield", renaming)["OUTPUT"]
    chosen = {name: inputs[name] for name in ("PIPES", "BREAKS")} | {"MATERIAL": "stuff", "BREAK_PIPE_ID": "main"}
    results = run("predictfailure", chosen | {"MODEL": first_run["OUTPUT_MODEL"], "OUTPUT": "memory:"})
    assert results["EXPECTED_BREAKS"] == pytest.approx(first_run["EXPECTED_BREAKS"])


def test_breaks_in_another_crs_find_the_same_pipes(first_run, town_file, tmp_path):
    inputs = learning_inputs(town_file)
    for layer, crs in (("PIPES", "EPSG:4326"), ("BREAKS", "EPSG:3857")):
        moving = {"INPUT": inputs[layer], "TARGET_CRS": crs, "OUTPUT": str(tmp_path / f"{layer}.gpkg")}
        inputs[layer] = run("native:reprojectlayer", moving)["OUTPUT"]
    moved = run("predictfailure", inputs | {"OUTPUT": "memory:", "OUTPUT_BREAKS": str(tmp_path / "links.gpkg")})
    ours, theirs = (table_of(results["OUTPUT_BREAKS"])["link_pipe"].fillna("") for results in (moved, first_run))
    assert (ours == theirs).mean() > 0.99


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"INSTALLED": None}, "Choose INSTALLED"),
        ({"BREAK_DATE": None}, "Choose BREAK_DATE"),
        ({"BREAK_DATE": "pipe_id"}, "years or dates"),
        ({"PIPE_ID": None}, "needs PIPE_ID"),
        ({"THRESHOLD": 1}, "between 0 and 1"),
        ({"RECORDS_FROM": 2020, "RECORDS_TO": 2010}, "is after"),
    ],
)
def test_bad_settings_are_explained(town_file, tmp_path, change, message):
    with pytest.raises(QgsProcessingException, match=message):
        run("predictfailure", learning_inputs(town_file) | change | {"OUTPUT": str(tmp_path / "o.gpkg")})
    assert not list(tmp_path.iterdir())


def test_cancelling_leaves_nothing(town_file, tmp_path):
    outputs = {
        "OUTPUT": str(tmp_path / "o.gpkg"),
        "OUTPUT_MODEL": str(tmp_path / "m"),
        "REPORT": str(tmp_path / "r.html"),
    }
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run("predictfailure", learning_inputs(town_file) | outputs, Watcher(40))
    assert not list(tmp_path.iterdir())


def test_kitchener_forward_in_time(qgis, real_data, tmp_path):
    results = benchmark.kitchener_protocol(tmp_path, {})
    assert (results["model"]["area"] > results["past breaks per km"]["area"]).all()
    assert results["model"]["area"].mean() > 0.84
    assert 0.9 < results["model"]["pred_obs"].mean() < 1.1


def test_kitchener_by_location(qgis, real_data, tmp_path):
    right, total = benchmark.matched_by_location(tmp_path)
    assert right / total >= 0.96


def test_kitchener_by_the_published_protocol(qgis, real_data, tmp_path):
    results = run("comparefailuremodels", benchmark.kitchener_inputs() | {"OUTPUT": str(tmp_path / "c.gpkg")})
    assert table_of(results["OUTPUT"]).set_index("method")["paper_auc"]["rusboost"] >= 0.92


def test_kitchener_as_published(qgis, real_data, tmp_path):
    breaks, watcher = QgsVectorLayer(str(real_data / "kitchener" / "Water_Main_Breaks.csv")), Watcher()
    assert breaks.setSubsetString("BREAK_TYPE = 'MAIN' AND STATUS = 'REPAIR COMPLETED'")
    inputs = benchmark.kitchener_inputs() | {
        "PIPES": str(real_data / "kitchener" / "Water_Mains.csv"),
        "BREAKS": breaks,
        "REHABILITATED": "LINED_DATE",
        "PREDICTORS": ["CONDITION_SCORE", "PRESSURE_ZONE"],
        "BREAK_MATERIAL": "ASSET_MATERIAL",
        "BREAK_DIAMETER": "ASSET_SIZE",
        "BREAK_INSTALLED": "ASSET_YEAR_INSTALLED",
    }
    results = run("predictfailure", inputs | {"OUTPUT": str(tmp_path / "o.gpkg")}, watcher)
    log = watcher.textLog()
    assert "Records: 1997 to 2021" in log
    assert "of 2,608 breaks" in log
    assert "'CONDITION_SCORE' looks like a leak" in log
    assert "'PRESSURE_ZONE' looks" not in log
    assert 0.38 < results["CAPTURE_10"] < 0.55


def layer_of(kind, *rows):
    layer = QgsVectorLayer(f"{kind}?crs=EPSG:32633&field=label:string", kind, "memory")
    for label, wkt in rows:
        feature = QgsFeature(layer.fields())
        feature["label"] = label
        feature.setGeometry(QgsGeometry.fromWkt(wkt))
        layer.dataProvider().addFeature(feature)
    return layer


def box(left, right):
    return f"POLYGON(({left} -50, {right} -50, {right} 50, {left} 50, {left} -50))"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"MEASURE": "count"}, [2, 1, 0, None]),
        ({"MEASURE": "count", "GROUP_BY": "label"}, [2, 2, 0, None]),
        ({"MEASURE": "distance"}, [3, 3, 200, None]),
        ({"MEASURE": "attribute", "FIELD": "label"}, ["clay", "sand", None, None]),
        ({"MEASURE": "attribute", "FIELD": "label", "DISTANCE": 150}, ["clay", "sand", "sand", None]),
    ],
)
def test_surroundings(qgis, tmp_path, settings, expected):
    lines = [
        (street, f"LINESTRING({500_000 + x} 0, {500_100 + x} 0)") for street, x in (("a", 0), ("a", 100), ("b", 300))
    ]
    features = layer_of("Point", ("", "POINT(500050 8)"), ("", "POINT(500100 3)"))
    if "FIELD" in settings:
        features = layer_of(
            "Polygon", ("clay", box(499_000, 500_030)), ("clay", box(500_030, 500_060)), ("sand", box(500_060, 500_200))
        )
    moving = {"INPUT": features, "TARGET_CRS": "EPSG:4326", "OUTPUT": str(tmp_path / "f.gpkg")}
    layers = {
        "INPUT": layer_of("LineString", *lines, (None, "")),
        "FEATURES": run("native:reprojectlayer", moving)["OUTPUT"],
    }
    found = table_of(
        run("addsurroundings", layers | settings | {"NAME": "x", "OUTPUT": str(tmp_path / "o.gpkg")})["OUTPUT"]
    )
    assert [None if pd.isna(value) else value for value in found["x"]] == pytest.approx(expected, abs=0.05)


def test_a_section_counts_each_feature_once_however_large(town_file, tmp_path, monkeypatch):
    monkeypatch.setattr("pipe_outlook.modelling.surroundings._ROWS_PER_QUERY", 7)
    layers = {"INPUT": f"{town_file}|layername=mains", "FEATURES": f"{town_file}|layername=valves"}
    found = table_of(
        run(
            "addsurroundings", layers | {"GROUP_BY": "road_class", "DISTANCE": 5000, "OUTPUT": str(tmp_path / "o.gpkg")}
        )["OUTPUT"]
    )
    assert set(found["nearby"]) == {len(table_of(layers["FEATURES"]))}
    with pytest.raises(QgsProcessingException, match="is taken"):
        run("addsurroundings", layers | {"NAME": "Soil", "OUTPUT": "memory:"})
