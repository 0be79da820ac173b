"""Users' text stays text in spreadsheets and in SQL."""

import csv
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from layers import table_of
from qgis.core import QgsVectorFileWriter, QgsVectorLayer

from pipe_outlook.modelling.formulas import csv_text, original_text
from pipe_outlook.tools.headless import run

FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "-2+3", "\t=1", "\r=1", " =1"]
PLAIN = ["-12", "-1,5", "+3.5e-2", "-1 234,5", "-", "'t Hof", "of:=1+1"]
FIELD = '=it\'s "odd" --'


@pytest.fixture(scope="module")
def awkward(tools, tmp_path_factory):
    """Predicted sewers whose ids look like formulas, with a field of awkward texts."""
    path = str(tmp_path_factory.mktemp("text") / "awkward.gpkg")
    adding = {"INPUT": tools["scorerisk"]["INPUT"], "FIELD_NAME": FIELD, "FIELD_TYPE": 2, "FIELD_LENGTH": 30}
    layer, texts = (
        QgsVectorLayer(run("native:addfieldtoattributestable", adding | {"OUTPUT": path})["OUTPUT"]),
        [*FORMULAS, *PLAIN],
    )
    id_index, index = map(layer.fields().indexOf, ("pipe_id", FIELD))
    assert layer.dataProvider().changeAttributeValues(
        {f.id(): {id_index: f"-{f['pipe_id']}", index: texts[(f.id() - 1) % len(texts)]} for f in layer.getFeatures()}
    )
    return path


def scored(layer, output):
    return run("scorerisk", {"INPUT": layer, "CONSEQUENCE": "3", "OUTPUT": str(output)})["OUTPUT"]


@given(st.text("=+-@\t\r 1,.eA'", max_size=6))
def test_escaping_is_done_once_and_can_be_undone(text):
    assert csv_text(csv_text(text)) == csv_text(text)
    assert original_text(csv_text(text)) == original_text(text)


def test_a_csv_has_no_formula_and_no_damaged_number(awkward, tmp_path):
    with open(scored(awkward, tmp_path / "risk.csv"), newline="", encoding="utf-8-sig") as file:
        found = [row[f"'{FIELD}"] for row in csv.DictReader(file)]
    assert found[: len(FORMULAS + PLAIN)] == [*(f"'{text}" for text in FORMULAS), *PLAIN]


def test_spreadsheets_have_no_formula(awkward, tmp_path):
    sheet = openpyxl.load_workbook(scored(awkward, tmp_path / "risk.xlsx")).active
    (column,) = (cells for cells in sheet.columns if cells[0].value == FIELD)
    assert {cell.data_type for cell in column} == {"s"}
    assert column[1].value == "=1+1"
    with zipfile.ZipFile(scored(awkward, tmp_path / "risk.ods")) as archive:
        assert b"table:formula" not in archive.read("content.xml")


def test_a_csv_is_written_back_by_its_ids_with_its_texts_restored(awkward, tmp_path):
    own = run("native:retainfields", {"INPUT": awkward, "FIELDS": ["pipe_id"], "OUTPUT": str(tmp_path / "own.gpkg")})
    writing = {"TARGET": own["OUTPUT"], "INPUT": scored(awkward, tmp_path / "risk.csv"), "FIELDS": ["risk_class"]}
    assert run("writeback", writing)["UPDATED"] == 700


def test_a_csv_still_matches_its_inspections(awkward, tools, tmp_path):
    inputs = tools["trainconditionmodel"]
    renaming = {"INPUT": inputs["INSPECTIONS"], "FIELD_NAME": "pipe_id", "FORMULA": "'-' || pipe_id"}
    inspections = run("native:fieldcalculator", renaming | {"OUTPUT": str(tmp_path / "inspections.gpkg")})["OUTPUT"]
    layers = {"PIPES": scored(awkward, tmp_path / "risk.csv"), "INSPECTIONS": inspections, "PREFIX": "po_"}
    result = run("predictsewercondition", tools["predictsewercondition"] | layers | {"OUTPUT": str(tmp_path / "p")})
    assert table_of(result["OUTPUT"])["po_last_class"].count() == table_of(awkward)["last_class"].count()


def test_quotes_in_names_and_values_stay_text_in_a_geopackage(awkward, tmp_path):
    path, name = tmp_path / "own.gpkg", "it's; DROP --"
    saving = {"INPUT": awkward, "FIELDS": ["pipe_id"], "OUTPUT": f"ogr:dbname='{path}' table=\"{name}\" (geom)"}
    own = run("native:retainfields", saving)["OUTPUT"]
    results = scored(awkward, f"ogr:dbname='{path}' table=\"Åse's\" (geom)")
    run("writeback", {"TARGET": own, "INPUT": results, "FIELDS": [FIELD]})
    assert table_of(own)[FIELD].equals(table_of(awkward)[FIELD])


def test_a_shapefile_in_the_project_shows_what_was_written_back_in_its_own_encoding(tools, in_project, tmp_path):
    predicted, path = tools["scorerisk"]["INPUT"], str(tmp_path / "Åse's #1.shp")
    source = QgsVectorLayer(predicted)
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName, options.fileEncoding = "ESRI Shapefile", "windows-1252"
    options.attributes = [source.fields().indexOf("pipe_id")]
    QgsVectorFileWriter.writeAsVectorFormatV3(source, path, in_project.transformContext(), options)
    shown = in_project.project().addMapLayer(QgsVectorLayer(path))
    assert len(table_of(shown)) == 700
    naming = {"INPUT": predicted, "FIELD_NAME": "street", "FIELD_TYPE": 2, "FORMULA": "'Mühlenweg'"}
    results = run("native:fieldcalculator", naming | {"OUTPUT": str(tmp_path / "results.gpkg")})["OUTPUT"]
    run("writeback", {"TARGET": shown.id(), "INPUT": results, "FIELDS": ["street"]}, context=in_project)
    assert set(table_of(shown)["street"]) == {"Mühlenweg"}
    assert "Mühlenweg".encode("cp1252") in (tmp_path / "Åse's #1.dbf").read_bytes()
