"""CSV files, sheets and Shapefiles as people save them give the results of a clean GeoPackage."""

import datetime as dt

import openpyxl
import pandas as pd
import pytest
from layers import Watcher
from openpyxl.utils.datetime import MAC_EPOCH
from qgis.core import QgsFeature, QgsField, QgsProcessingException, QgsProcessingFeatureSourceDefinition, QgsVectorLayer
from qgis.PyQt.QtCore import QMetaType, QUrl
from saving import GERMAN, save_csv, save_old_shapefile, save_xlsx

from pipe_outlook.processing_provider.reading.tidy_table import TidyTable
from pipe_outlook.tools.demo.planning import CONSEQUENCE, COST

PADDED_TITLE = "Kanäle" + ";" * 16 + "\r\n" + ";" * 16 + "\r\n"
CSV = {
    "plain": {},
    "German": GERMAN | {"missing": "k.A.", "above": "sep=;\r\n", "below": "Summe;;612.000\r\n"},
    "Unicode text": {"separator": "\t", "encoding": "utf-16", "above": "Export of 2 January 2026\r\n\r\n"},
    "titled": {"encoding": "utf-8-sig", "above": "\r\nSewers, north\r\n", "gaps": "\r\n,,\r\n", "missing": "n/a"},
    "mixed dates": {
        "dates": ["%d/%m/%Y", "%Y-%m-%d 00:00", "%d %b %Y", "%d.%m.%y"],
        "below": "\r\n(1500 rows affected)",
    },
}


def as_typed(value, row):
    """Every third number and date is text."""
    if row % 3 or not isinstance(value, int | float | dt.date):
        return value
    return f"{value:%d.%m.%Y}" if isinstance(value, dt.date) else str(value).replace(".", ",")


XLSX = {
    "from a Mac": {"epoch": MAC_EPOCH},
    "titled": {"above": [["Kanäle"], ["As of", dt.date(2026, 1, 2)], []], "below": [["Total", None, 5]], "indent": 1},
    "partly text, from a Mac": {"change": as_typed, "epoch": MAC_EPOCH},
    "all text": {"change": lambda value, row: as_typed(value, 0)},
}


@pytest.mark.parametrize(
    ("save", "ending", "options"),
    [
        *(pytest.param(save_csv, "csv", options, id=f"csv {name}") for name, options in CSV.items()),
        *(pytest.param(save_xlsx, "xlsx", options, id=f"xlsx {name}") for name, options in XLSX.items()),
    ],
)
def test_a_saved_table_gives_the_clean_forecast(tables, predict, same_forecast, tmp_path, save, ending, options):
    pipes, inspections = (
        save(
            tables[name].rename(columns=lambda field: f" {field.upper()}".replace("ROAD_", "ROAD ")),
            tmp_path / f"{name}.{ending}",
            **options,
        )
        for name in ("sewers", "inspections")
    )
    found = predict(PIPES=pipes, INSPECTIONS=inspections, OUTPUT=str(tmp_path / "out.gpkg"))
    same_forecast(found.replace(["n/a", "k.A."], None))


@pytest.mark.parametrize(("encoding", "language"), [("cp1252", 0), ("utf-8", 0x57), ("cp1252", 0x57), ("utf-8", 0)])
def test_a_shapefile_without_a_cpg_keeps_its_accents(tables, predict, same_forecast, tmp_path, encoding, language):
    same_forecast(predict(PIPES=save_old_shapefile(tables["sewers"], tmp_path / "old.shp", encoding, language)))


def test_a_delimited_text_layer_with_a_title_and_the_wrong_encoding(tables, predict, same_forecast, tmp_path):
    path = save_csv(tables["sewers"], tmp_path / "pipes.csv", **GERMAN, above=PADDED_TITLE)
    source = f"{QUrl.fromLocalFile(path).toString()}?encoding=UTF-8&delimiter=;&geomType=none"
    same_forecast(predict(PIPES=QgsVectorLayer(source, "pipes", "delimitedtext")))


def test_a_chosen_encoding_is_kept(result, tmp_path):
    frame = pd.DataFrame({"street": ["Łódź", "Żeliwna"], "p_poor": 0.1, "length": 5})
    layer = QgsVectorLayer(save_csv(frame, tmp_path / "pipes.csv", encoding="cp1250"))
    layer.setProviderEncoding("windows-1250")
    assert result("scorerisk", INPUT=layer, CONSEQUENCE="2", LENGTH="length")["street"].tolist() == ["Łódź", "Żeliwna"]


def test_a_model_trained_by_the_names_that_qgis_shows_is_the_clean_one(
    tables, train, trained, predict, same_forecast, tmp_path
):
    pipes = save_csv(tables["sewers"], tmp_path / "pipes.csv", **GERMAN, above=PADDED_TITLE)
    inspections = save_xlsx(tables["inspections"], tmp_path / "cctv.xlsx", above=[["CCTV"]])
    title, *shown = QgsVectorLayer(pipes).fields().names()
    names = {"PIPE_ID": title, "INSTALLED": "field_2", "PREDICTORS": shown[3:12], "GRADE": "Field3"}
    found = train(PIPES=pipes, INSPECTIONS=inspections, **names)
    assert found["AUC_POOR"] == trained["AUC_POOR"]
    same_forecast(predict(MODEL=found["OUTPUT_MODEL"]))


def test_the_plans_from_a_saved_forecast_are_the_clean_ones(tables, predict, result, trained, clean, tmp_path):
    forecast = predict(OUTPUT=(stored := str(tmp_path / "forecast.gpkg"))).drop(columns="fid")
    forecast = forecast.convert_dtypes().assign(geometry=tables["sewers"]["geometry"])
    saved = save_csv(forecast, tmp_path / "forecast.csv", **GERMAN, above="Kanäle" + ";" * forecast.shape[1] + "\r\n")
    shown = CONSEQUENCE.replace('"diameter"', "field_4").replace("road_class", "field_12")
    renewing = {"MODEL": trained["OUTPUT_MODEL"], "INSPECTIONS": clean("inspections"), "COST": COST, "BUDGETS": "5e5"}
    for tool, layer, inputs, field in [
        ("scorerisk", "INPUT", {}, "risk_class"),
        ("planinspections", "INPUT", {"KM_PER_YEAR": 3}, "insp_year"),
        ("planrenewals", "PIPES", renewing | {"YEARS": 3}, "renew_year"),
    ]:
        expected = result(tool, **inputs, **{layer: stored}, CONSEQUENCE=CONSEQUENCE)[field]
        assert expected.nunique() > 1
        pd.testing.assert_series_equal(result(tool, **inputs, **{layer: saved}, CONSEQUENCE=shown)[field], expected)


@pytest.fixture
def few():
    streets = [f"Mühle {number}" for number in range(8)]
    return pd.DataFrame({"id": [f"00{n}" for n in range(8)], "street": streets, "p_poor": 0.25, "length": range(1, 9)})


@pytest.fixture
def risk(result):
    return lambda layer, **more: result("scorerisk", **{"INPUT": layer, "CONSEQUENCE": "2", "LENGTH": "length"} | more)


@pytest.mark.parametrize(
    "save",
    [
        lambda frame, path: save_csv(frame, f"{path}.csv", **GERMAN, gaps="\r\n;;;\r\n"),
        lambda frame, path: save_csv(frame, f"{path}.csv", **GERMAN, above="Title;;;\r\n\r\n"),
        lambda frame, path: save_csv(frame, f"{path}.csv", **GERMAN, above=";;;\r\n2026;;;\r\n"),
        lambda frame, path: save_xlsx(frame, f"{path}.xlsx", above=[["Title"], []]),
        lambda frame, path: save_old_shapefile(frame, path.with_suffix(".shp"), "cp1252")[:-3] + "dbf",
    ],
)
def test_selections_filters_edits_and_virtual_fields_count(few, risk, load, tmp_path, save):
    layer = load(QgsVectorLayer(save(few, tmp_path / "few")))
    ids = {feature[0]: feature.id() for feature in layer.getFeatures()}
    layer.selectByIds([ids["005"], ids["002"]])
    selected = risk(QgsProcessingFeatureSourceDefinition(layer.id(), True))
    assert sorted(selected["street"]) == ["Mühle 2", "Mühle 5"]

    assert layer.setSubsetString(f"\"{layer.fields().at(0).name()}\" IN ('003', '007')")
    assert risk(layer)["street"].tolist() == ["Mühle 3", "Mühle 7"]
    layer.setSubsetString("")

    layer.addExpressionField("1 + 2", QgsField("harm", QMetaType.Type.Int))
    assert layer.startEditing()
    layer.changeAttributeValue(ids["001"], 1, "Straße")
    layer.deleteFeature(ids["000"])
    added = QgsFeature(layer.fields())
    added.setAttributes(["009", "Neu", "0.5", "4", None])
    layer.addFeature(added)
    edited = risk(layer, CONSEQUENCE="harm").sort_values("id")
    layer.rollBack()
    assert edited["street"].tolist() == ["Straße", *few["street"][2:], "Neu"]
    assert set(edited["risk_cof"]) == {3}


def test_a_selection_is_followed_where_qgis_shows_one_column(few, risk, load, tmp_path):
    layer = load(QgsVectorLayer(save_csv(few, tmp_path / "few.csv", above="Title\r\n\r\n")))
    layer.selectByExpression("Title = '004'")
    assert risk(QgsProcessingFeatureSourceDefinition(layer.id(), True))["street"].tolist() == ["Mühle 4"]


def test_a_sheet_below_a_title_keeps_numbers_as_numbers_and_codes_as_text(few, risk, tmp_path):
    found = risk(save_xlsx(few, tmp_path / "few.xlsx", above=[["Title"]], below=[[None, None, None, 36]]))
    pd.testing.assert_frame_equal(found[few.columns], few, check_dtype=False)


def test_a_table_without_a_header_loses_no_row(few, risk, tmp_path):
    few.to_csv(tmp_path / "few.csv", header=False, index=False)
    assert len(risk(str(tmp_path / "few.csv"), LIKELIHOOD="field_3", LENGTH="field_4")) == 8


def test_a_row_with_too_many_cells_is_named(few, risk, tmp_path):
    with pytest.raises(QgsProcessingException, match=r"Row 10 of 'few\.csv' has more cells"):
        risk(save_csv(few, tmp_path / "few.csv", below="008,Mill Lane, north,0.25,9"))


def test_a_cover_sheet_is_named(few, risk, tmp_path):
    book = openpyxl.load_workbook(path := save_xlsx(few, tmp_path / "few.xlsx"))
    book.create_sheet("Read me", 0).append(["Exported for the council"])
    book.save(path)
    with pytest.raises(QgsProcessingException, match=r"few\.xlsx\|layername=Sheet"):
        risk(path)
    assert len(risk(f"{path}|layername=Sheet")) == 8


def test_numbers_stored_as_text_are_numbers_in_an_expression(few, risk, tmp_path):
    path = save_csv(few.assign(a=["1,5", "n/a"] * 4, b="2"), tmp_path / "few.csv", **GERMAN)
    found = risk(path, CONSEQUENCE="if(id = '007', 5, coalesce(a, 1) + b)")
    assert (4 * found["risk"]).tolist() == [3.5, 3, 3.5, 3, 3.5, 3, 3.5, 5]


def test_an_accent_far_down_settles_the_encoding(qgis, tmp_path):
    (path := tmp_path / "a.csv").write_text("id;street\n" + "17;Main Street\n" * 80_000 + "18;Grès\n", "cp1252")
    assert list(TidyTable.behind(QgsVectorLayer(str(path))).columns.reread())[-1][1] == ["18", "Grès"]


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_skipped_rows_are_counted_once_however_often_they_are_read(qgis, few, tmp_path, ending):
    below = [["Sum 12", None, None, 4], ["Total", None, None, 40], ["Exported for the council"]]
    frame = pd.DataFrame([*few.to_numpy().tolist(), *below], columns=few.columns)
    layer = QgsVectorLayer({"csv": save_csv, "xlsx": save_xlsx}[ending](frame, tmp_path / f"few.{ending}"), "few")
    table = TidyTable.behind(layer)
    for _ in range(2):
        assert [feature[0] for feature in table.features(layer.getFeatures)] == [*few["id"], "Sum 12"]
    assert table.skipped_remarks() == [
        "Left out of 'few' as totals, units, headers or notes: 2 rows, 'Total', 'Exported for the council'."
    ]


def test_the_log_says_how_a_file_was_read(few, risk, tmp_path):
    risk(save_csv(few, tmp_path / "few.csv", **GERMAN, above="Title\r\n"), feedback=(watcher := Watcher()))
    assert "'few' was read in the encoding cp1252.\n'few' has its field names in row 2." in watcher.textLog()


@pytest.mark.parametrize(
    "test", ["size = 'DN 150'", "size LIKE 'DN 15%'", "size IN ('DN 150')", "NOT right(size, 3) <> 150", "size < 200"]
)
def test_a_text_that_holds_numbers_can_still_be_compared_as_text(few, risk, tmp_path, test):
    path = save_csv(few.assign(size=["DN 150", "DN 300"] * 4), tmp_path / "few.csv")
    assert (4 * risk(path, CONSEQUENCE=f"CASE WHEN {test} THEN 5 ELSE 1 END")["risk"]).tolist() == [5, 1] * 4
