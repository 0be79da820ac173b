"""The format, the kind of geometry and the CRS change no result."""

import pandas as pd
import pytest
import shapely
from osgeo import ogr
from postgis import postgis_server
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsGeometry,
    QgsProcessingException,
    QgsVectorLayer,
    QgsVectorLayerExporter,
)
from saving import GERMAN, TOWN_CRS, save_csv, save_layer, save_xlsx, without_crs

from pipe_outlook.modelling.sewer import ConditionModel
from pipe_outlook.tools.headless import read_frame

FEET = "+proj=utm +zone=28 +south +datum=WGS84 +units=us-ft"


def curved(line):
    return ogr.ForceTo(line, ogr.wkbMultiCurve)


def measured(line):
    line.Set3D(True)
    line.SetMeasured(True)
    return ogr.ForceToMultiLineString(line)


def with_xy(frame, names, path, crs=TOWN_CRS):
    """The points as two columns, in the given CRS."""
    points = [f.geometry().asPoint() for f in QgsVectorLayer(save_layer(frame, path / "xy.gpkg", crs)).getFeatures()]
    return frame.drop(columns="geometry").assign(
        **{names[0]: [p.x() for p in points], names[1]: [p.y() for p in points]}
    )


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("pipes.gdb", {"shape": measured}),
        ("pipes.shp", {"shape": measured, "crs": FEET, "options": ["ENCODING=UTF-8"]}),
        ("pipes.gpkg", {"shape": curved, "crs": FEET}),
    ],
)
def test_a_layer_gives_the_clean_forecast(tables, predict, same_forecast, tmp_path, file, options):
    inspections = save_layer(tables["inspections"], tmp_path / f"inspections{file[5:]}")
    pipes = save_layer(tables["sewers"], tmp_path / file, **options)
    same_forecast(predict(PIPES=pipes, INSPECTIONS=inspections.replace(".shp", ".dbf")), exactly="crs" not in options)


def test_postgis_gives_the_clean_forecast(clean, predict, same_forecast):
    with postgis_server() as connection:
        layers = {}
        for parameter, name, geometry in (("PIPES", "sewers", "(geom)"), ("INSPECTIONS", "inspections", "")):
            layer, source = QgsVectorLayer(clean(name)), f'{connection} key=\'fid\' table="public"."{name}" {geometry}'
            assert not QgsVectorLayerExporter.exportLayer(layer, source, "postgres", layer.crs())[0]
            layers[parameter] = f"postgres://{source}"
        same_forecast(predict(**layers).sort_values("pipe_id", ignore_index=True))


def test_an_arc_in_a_geodatabase_has_its_true_length(qgis, tmp_path):
    arc = ogr.CreateGeometryFromWkt("MULTICURVE(CIRCULARSTRING(500000 7000000, 500050 7000050, 500100 7000000))")
    frame = pd.DataFrame({"id": [1], "geometry": [shapely.Point(0, 0)]})
    path = save_layer(frame, tmp_path / "arc.gdb", shape=lambda _: arc)
    assert read_frame(path)["geometry"].iloc[0].length == pytest.approx(157.08, abs=0.02)


def test_coded_domains_are_categories(tables, train, trained, tmp_path):
    domains = {name: sorted(tables["sewers"][name].dropna().unique()) for name in ("material", "soil", "district")}
    found = train(PIPES=save_layer(tables["sewers"], tmp_path / "coded.gdb", domains=domains))
    coded, worded = (ConditionModel.load(run["OUTPUT_MODEL"]).traits for run in (found, trained))
    assert {t.name: t.is_category for t in coded} == {t.name: t.is_category for t in worded}


@pytest.mark.parametrize("form", ["wkt", "x and y", "degrees", "other CRS"])
def test_breaks_are_placed_from_their_columns(tables, predict_failure, same_failures, tmp_path, form):
    breaks = tables["breaks"]
    saved = {
        "wkt": lambda: save_csv(breaks.rename(columns={"geometry": "WKT"}), tmp_path / "log.csv"),
        "x and y": lambda: save_csv(
            with_xy(breaks, ["Rechtswert", "Hochwert"], tmp_path), tmp_path / "log.csv", **GERMAN
        ),
        "degrees": lambda: save_xlsx(with_xy(breaks, ["Lon", "Lat"], tmp_path, "EPSG:4326"), tmp_path / "log.xlsx"),
        "other CRS": lambda: save_layer(breaks, tmp_path / "log.shp", "EPSG:3857"),
    }
    same_failures(predict_failure(BREAKS=saved[form]()))


def test_mains_in_degrees_need_no_crs(tables, predict_failure, tmp_path):
    mains, breaks = (save_layer(tables[name], tmp_path / f"{name}.gpkg", "EPSG:4326") for name in ("mains", "breaks"))
    found = predict_failure(PIPES=without_crs(mains), BREAKS=without_crs(breaks))
    pd.testing.assert_frame_equal(found, predict_failure(PIPES=mains, BREAKS=breaks))


def test_a_stray_at_the_origin_stretches_no_length(tables, tmp_path):
    layer = QgsVectorLayer(path := save_layer(tables["mains"][:100], tmp_path / "mains.gpkg", "EPSG:4326"))
    assert layer.dataProvider().changeGeometryValues({1: QgsGeometry.fromWkt("LINESTRING(0 0, 0 0)")})
    found, true = (shapely.length(frame["geometry"][1:100].to_numpy()) for frame in (read_frame(path), tables["mains"]))
    assert found == pytest.approx(true, rel=0.001)


def test_coordinates_that_fit_nowhere_are_named(tables, predict_failure, tmp_path):
    with pytest.raises(QgsProcessingException, match="has no CRS"):
        predict_failure(BREAKS=without_crs(save_layer(tables["breaks"], tmp_path / "feet.gpkg", FEET)))
    with pytest.raises(QgsProcessingException, match="feet or in metres"):
        predict_failure(PIPES=without_crs(save_layer(tables["mains"], tmp_path / "feet.shp", FEET)))
    table = save_csv(with_xy(tables["breaks"], "xy", tmp_path, FEET), tmp_path / "log.csv")
    with pytest.raises(QgsProcessingException, match="Create points layer from table"):
        predict_failure(BREAKS=table, BREAK_PIPE_ID=None)
    for parameter, name in (("PIPES", "mains"), ("BREAKS", "breaks")):
        mislabelled = QgsVectorLayer(save_layer(tables[name], tmp_path / f"{name}.gpkg", "EPSG:4326"))
        mislabelled.setCrs(QgsCoordinateReferenceSystem(TOWN_CRS))
        with pytest.raises(QgsProcessingException, match="do not fit its CRS"):
            predict_failure(**{parameter: mislabelled})


@pytest.mark.parametrize(
    ("layer", "inputs"),
    [
        ("valves", {"MEASURE": "count", "DISTANCE": 8.005, "GROUP_BY": "street_id"}),
        ("valves", {"MEASURE": "distance"}),
        ("valves", {"MEASURE": "attribute", "FIELD": "id", "DISTANCE": 8.005}),
        ("land_use", {"MEASURE": "attribute", "FIELD": "land_use"}),
    ],
)
def test_surroundings_depend_on_neither_row_order_nor_crs(tables, clean, result, tmp_path, layer, inputs):
    mains = save_layer(tables["mains"].sample(frac=1, random_state=0), tmp_path / "mains.gpkg", FEET)
    around = save_layer(tables[layer][::-1], tmp_path / "around.gpkg", "EPSG:4326")
    expected, found = (
        result("addsurroundings", INPUT=pipes, FEATURES=features, **inputs).set_index("pipe_id")["nearby"].sort_index()
        for pipes, features in ((clean("mains"), clean(layer)), (mains, around))
    )
    assert expected.nunique() > 2
    pd.testing.assert_series_equal(found, expected, rtol=0.001, atol=0.011)


def test_surroundings_come_from_a_table_of_coordinates(tables, clean, result, tmp_path):
    table = save_csv(with_xy(tables["valves"], ["POINT_X", "POINT_Y"], tmp_path), tmp_path / "valves.csv")
    expected, found = (result("addsurroundings", INPUT=clean("mains"), FEATURES=f) for f in (clean("valves"), table))
    pd.testing.assert_frame_equal(found, expected)
