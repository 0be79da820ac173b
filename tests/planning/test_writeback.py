"""Writing results into a GeoPackage, a Shapefile and a real PostGIS table."""

import uuid

import numpy as np
import pandas as pd
import pytest
from layers import Watcher, table_of
from postgis import postgis_server
from qgis.core import (
    QgsField,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProject,
    QgsProviderRegistry,
    QgsVectorLayer,
    QgsVectorLayerExporter,
)
from qgis.PyQt.QtCore import QMetaType

from pipe_outlook.tools.headless import run, run_qgis_process


@pytest.fixture(scope="module")
def postgis(qgis):
    with postgis_server() as connection:
        yield connection


class Target:
    """A user's own copy of the sewers, in reverse order."""

    def __init__(self, kind, sewers, folder, request):
        reordered = {"INPUT": sewers, "EXPRESSION": "pipe_id", "ASCENDING": False, "OUTPUT": str(folder / "sorted.shp")}
        dropped = {"INPUT": run("native:orderbyexpression", reordered)["OUTPUT"], "COLUMN": ["fid"]}
        self.source = run(
            "native:deletecolumn", dropped | {"OUTPUT": str(folder / f"own.{kind.replace('postgis', 'gpkg')}")}
        )["OUTPUT"]
        self.provider, self.parameter = "ogr", self.source
        if kind == "postgis":
            layer, self.table = self.open(), f"t{uuid.uuid4().hex}"
            self.source = f'{request.getfixturevalue("postgis")} key=\'id\' table="public"."{self.table}" (geom)'
            assert not QgsVectorLayerExporter.exportLayer(layer, self.source, "postgres", layer.crs())[0]
            self.provider, self.parameter = "postgres", f"postgres://{self.source}"

    def open(self):
        return QgsVectorLayer(self.source, "own", self.provider)

    def read(self):
        return table_of(self.open()).sort_values("pipe_id", ignore_index=True)

    def change(self, fields=(), values=None):
        layer = self.open()
        provider = layer.dataProvider()
        assert provider.addAttributes(list(fields))
        layer.updateFields()
        for name, value in (values or {}).items():
            assert provider.changeAttributeValues({2: {layer.fields().indexOf(name): value}})


@pytest.fixture(params=["gpkg", "shp", "postgis"])
def target(request, sewer_layers, tmp_path):
    return Target(request.param, sewer_layers["PIPES"], tmp_path, request)


@pytest.fixture
def write(target, predicted):
    def call(feedback=None, context=None, **changes):
        inputs = {"TARGET": target.parameter, "TARGET_ID": "pipe_id", "INPUT": predicted, "INPUT_ID": "pipe_id"}
        return run("writeback", inputs | changes, feedback, context)

    return call


def test_results_arrive_by_id_and_nothing_else_changes(target, write, predicted):
    before, results = target.read(), table_of(predicted).loc[:, "cond_class":]
    assert write()["UPDATED"] == 1500
    after = target.read()
    pd.testing.assert_frame_equal(after[before.columns], before)
    pd.testing.assert_frame_equal(after.drop(columns=before.columns), results, atol=1e-7)


def test_next_year_updates_our_fields_and_empties_stale_horizons(target, write, sewer_layers, tmp_path):
    write()
    later = run(
        "predictsewercondition", sewer_layers | {"YEAR": 2027, "HORIZONS": "10", "OUTPUT": str(tmp_path / "l.gpkg")}
    )
    write(INPUT=later["OUTPUT"])
    after = target.read()
    np.testing.assert_allclose(after["p_poor_10"], table_of(later["OUTPUT"])["p_poor_10"], atol=1e-7)
    assert after["p_poor_5"].isna().all()


def test_a_single_field_can_be_written_again(target, write):
    for _ in range(2):
        write(FIELDS=["p_poor"])
    assert list(target.read().filter(regex="poor|cond").columns) == ["p_poor"]


def test_a_users_field_of_the_same_name_is_overwritten_only_when_told(target, write):
    target.change([QgsField("P_POOR", QMetaType.Type.Double, "numeric", 12, 6)], {"P_POOR": 77.0})
    before = target.read()
    with pytest.raises(QgsProcessingException, match="own field 'P_POOR'"):
        write()
    pd.testing.assert_frame_equal(target.read(), before)
    write(OVERWRITE=True)
    assert target.read()["P_POOR"].max() == 1


def test_ambiguous_or_foreign_ids_are_refused(target, write):
    with pytest.raises(QgsProcessingException, match="matches no id"):
        write(INPUT_ID="material")
    target.change(values={"pipe_id": "S000007"})
    with pytest.raises(QgsProcessingException, match="ambiguous: 'S000007'"):
        write()
    assert "p_poor" not in target.read()


def test_cancelling_after_the_values_were_sent_changes_nothing(target, write):
    before = target.read()
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        write(Watcher(99))
    pd.testing.assert_frame_equal(target.read(), before)
    assert write()["UPDATED"] == 1500


def test_a_layer_being_edited_gets_one_step_to_undo(target, write):
    context, before = QgsProcessingContext(), target.read()
    context.setProject(QgsProject.instance())
    layer = QgsProject.instance().addMapLayer(target.open())
    layer.startEditing()
    assert write(context=context, TARGET=layer.id())["OUTPUT"] == layer.id()
    assert table_of(layer)["p_poor"].count() > 1400
    pd.testing.assert_frame_equal(target.read(), before)
    layer.undoStack().undo()
    assert "p_poor" not in layer.fields().names()
    write(context=context, TARGET=layer.id(), FIELDS=["p_poor", "cond_class", "cond_why"])
    assert layer.commitChanges(), "\n".join(layer.commitErrors())
    write(context=context, TARGET=layer.id(), FIELDS=["p_poor", "cond_name"])
    assert table_of(layer)["cond_name"].count() == target.read()["p_poor"].count() > 1400
    QgsProject.instance().clear()


@pytest.mark.parametrize("target", ["postgis"], indirect=True)
def test_a_database_that_refuses_one_row_keeps_all_as_they_were(target, write, postgis):
    database = QgsProviderRegistry.instance().providerMetadata("postgres").createConnection(postgis, {})
    database.executeSql(f"ALTER TABLE {target.table} ADD CONSTRAINT locked CHECK (pipe_id <> 'S001400') NOT VALID")
    before = target.read()
    with pytest.raises(QgsProcessingException, match=r"(?s)left as it was.*locked"):
        write()
    pd.testing.assert_frame_equal(target.read(), before)


@pytest.mark.parametrize("target", ["postgis"], indirect=True)
def test_qgis_process_reads_and_writes_postgis(target, sewer_layers, tmp_path):
    output = run_qgis_process(
        "predictsewercondition", sewer_layers | {"PIPES": target.parameter, "OUTPUT": tmp_path / "p.gpkg"}
    )
    assert run_qgis_process("writeback", {"TARGET": target.parameter, "INPUT": output["OUTPUT"]})["UPDATED"] == 1500
    assert target.read()["p_poor"].count() > 1400


@pytest.mark.parametrize("target", ["gpkg"], indirect=True)
def test_a_registers_own_renewal_fields_are_not_taken_for_ours(target, write, sewer_layers, tmp_path):
    plan = run("planrenewals", sewer_layers | {"COST": "1", "BUDGETS": "5", "OUTPUT": str(tmp_path / "plan.gpkg")})
    layer = QgsVectorLayer(plan["OUTPUT"])
    target.change([QgsField(field.name(), field.type()) for field in layer.fields() if "renew" in field.name()])
    with pytest.raises(QgsProcessingException, match="own field 'renew_year'"):
        write(INPUT=plan["OUTPUT"])


@pytest.mark.parametrize("target", ["gpkg"], indirect=True)
def test_results_from_a_csv_arrive_as_numbers(target, write, predicted, tmp_path):
    write(INPUT=run("native:savefeatures", {"INPUT": predicted, "OUTPUT": str(tmp_path / "results.csv")})["OUTPUT"])
    names = ["p_poor", "cond_class", "poor_year"]
    pd.testing.assert_frame_equal(target.read()[names], table_of(predicted)[names])
