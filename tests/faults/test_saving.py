"""A run's outputs are all new, or all as they were."""

import gc
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from disks import contents, every_output, files_limited_to
from layers import Watcher, table_of
from postgis import postgis_server
from qgis.core import (
    QgsProcessingException,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsVectorLayer,
)

from pipe_outlook.modelling.errors import InputError
from pipe_outlook.modelling.files import Drafts
from pipe_outlook.processing_provider.writing import outputs
from pipe_outlook.tools.headless import run


@pytest.fixture
def score(tools):
    def call(consequence, feedback=None, context=None, **destinations):
        chosen = {name: str(value) if isinstance(value, Path) else value for name, value in destinations.items()}
        return run("scorerisk", tools["scorerisk"] | {"CONSEQUENCE": str(consequence)} | chosen, feedback, context)

    return call


def consequences(layer):
    return set(table_of(layer)["risk_cof"].dropna().astype(float))


def table_in(path, name):
    return f"ogr:dbname='{path}' table=\"{name}\" (geom)"


@pytest.mark.parametrize("ending", ["gpkg", "shp", "csv", "xlsx"])
def test_a_full_disk_keeps_every_earlier_output(score, tmp_path, ending):
    destinations = every_output("scorerisk", tmp_path, ending) | {"REPORT": None}
    score(2, **destinations)
    before = contents(tmp_path)
    largest = max(len(data) for name, data in before.items() if not name.endswith("qml"))
    # The last bytes are written only as the file is closed. A GeoPackage has had its style added since.
    for size in (largest // 3, largest - (60_000 if ending == "gpkg" else 300)):
        with files_limited_to(size), pytest.raises(QgsProcessingException, match=r"^'.*could not be written") as raised:
            score(4, **destinations)
        assert "draft" not in str(raised.value)
        assert contents(tmp_path) == before


@pytest.mark.parametrize("fault", ["cancelled", "full"])
def test_a_table_in_a_geopackage_is_replaced_only_on_success(score, town_file, tmp_path, fault):
    first, own = shutil.copy(town_file, tmp_path), tmp_path / "own.gpkg"
    score(2, OUTPUT=table_in(first, "risk"))
    # A copy has no write-ahead log, in which the new table would find room.
    with closing(sqlite3.connect(first)) as database:
        database.execute("VACUUM INTO ?", [str(own)])
    risk, tables = f"{own}|layername=risk", {"OUTPUT": table_in(own, "risk"), "OUTPUT_MATRIX": table_in(own, "matrix")}
    with files_limited_to(10**6 if fault == "full" else -1), pytest.raises(QgsProcessingException):
        score(4, Watcher(100 if fault == "cancelled" else None), REPORT=tmp_path / "report.html", **tables)
    assert consequences(risk) == {2}
    assert not (tmp_path / "report.html").exists()
    results = score(4, **tables)
    assert consequences(risk) == {4}
    assert len(table_of(results["OUTPUT_MATRIX"])) == 25
    assert len(table_of(f"{own}|layername=sewers")) == 1500
    with closing(sqlite3.connect(own)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("SELECT count(*) FROM rtree_risk_geom").fetchone() == (700,)


@pytest.mark.parametrize("ending", ["gpkg", "sqlite", "xlsx"])
def test_two_outputs_share_a_new_file_and_a_third_joins_them(score, tmp_path, ending):
    path = tmp_path / "new" / f"results.{ending}"
    first = score(2, OUTPUT=table_in(path, "risk"), OUTPUT_MATRIX=table_in(path, "matrix"))
    second = score(4, OUTPUT=table_in(path, "later"))
    assert (consequences(first["OUTPUT"]), consequences(second["OUTPUT"])) == ({2}, {4})
    assert len(table_of(first["OUTPUT_MATRIX"])) == 25


@pytest.mark.parametrize("as_table", [False, True])
@pytest.mark.parametrize("percent", [0, 99])
def test_a_geopackage_that_another_program_locks_is_left_alone(score, tmp_path, as_table, percent):
    path = tmp_path / "risk.gpkg"
    destinations = {"OUTPUT": table_in(path, "risk") if as_table else path, "OUTPUT_MATRIX": tmp_path / "matrix.csv"}
    score(2, **destinations)
    matrix, watcher = (tmp_path / "matrix.csv").read_bytes(), Watcher()
    with closing(sqlite3.connect(path)) as other:

        def lock(shown):
            if shown >= percent and not other.in_transaction:
                other.execute("BEGIN IMMEDIATE")

        lock(0)
        watcher.progressChanged.connect(lock)
        with pytest.raises(QgsProcessingException, match="locked"):
            score(4, watcher, **destinations)
    assert bool(watcher.shown) == bool(percent)
    assert consequences(path) == {2}
    assert (tmp_path / "matrix.csv").read_bytes() == matrix


@pytest.mark.parametrize(("ending", "windows"), [("gpkg", False), ("gpkg", True), ("shp", False)])
def test_an_earlier_output_in_the_project_is_replaced(score, in_project, tmp_path, monkeypatch, ending, windows):
    path, project = tmp_path / f"risk.{ending}", in_project.project()
    shown = project.addMapLayer(QgsVectorLayer(score(2, OUTPUT=path)["OUTPUT"]))
    assert consequences(shown) == {2}
    monkeypatch.setattr(outputs, "is_held_open", lambda _: windows)
    # Whether QGIS still has a write-ahead log open depends on when Python collects the first run's layer.
    gc.collect()
    identity, in_use = path.stat().st_ino, windows or Path(f"{path}-wal").exists()
    result = score(4, context=in_project, OUTPUT=QgsProcessingOutputLayerDefinition(str(path), project))["OUTPUT"]
    assert list(in_project.layersToLoadOnCompletion()) == [result] == [str(path)]
    assert consequences(shown) == consequences(path) == {4}
    assert (path.stat().st_ino == identity) == in_use
    shown.startEditing()
    with pytest.raises(QgsProcessingException, match="being edited"):
        score(5, context=in_project, OUTPUT=path)


def test_files_go_back_when_a_later_one_cannot_take_its_place(tmp_path):
    (tmp_path / "first").write_text("earlier")
    drafts = Drafts()
    for target in (tmp_path / "first", tmp_path / "second", tmp_path / "blocked" / "third"):
        drafts.of(target).write_text("new")
    (tmp_path / "blocked").write_text("no folder")
    with pytest.raises(InputError, match="third"), drafts.in_place():
        pass
    drafts.discard()
    assert contents(tmp_path) == {"first": b"earlier", "blocked": b"no folder"}


def test_an_earlier_file_keeps_its_name_meanwhile_and_old_drafts_are_swept(score, tmp_path):
    left, running = (Drafts().of(tmp_path / "killed.csv").parent for _ in range(2))
    os.utime(left, (0, 0))
    path, seen, watcher = tmp_path / "risk.csv", set(), Watcher()
    path.write_text("earlier")
    path.chmod(0o600)
    watcher.progressChanged.connect(lambda _: seen.add(path.read_text()))
    score(2, watcher, OUTPUT=path)
    assert "earlier" in seen
    assert all(text in ("earlier", path.read_text()) for text in seen)
    assert (left.exists(), running.exists(), path.stat().st_mode & 0o777) == (False, True, 0o600)


def test_a_read_only_folder_is_refused_before_the_work(score, tmp_path):
    watcher, user = Watcher(), os.geteuid()
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o555)
        # Root may write anywhere, so the tool gives up that right once it has opened its input.
        refuse = outputs.Outputs.refuse_blocked

        def as_a_user(*arguments):
            os.seteuid(user or 65534)
            try:
                refuse(*arguments)
            finally:
                os.seteuid(user)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(outputs.Outputs, "refuse_blocked", as_a_user)
            with pytest.raises(QgsProcessingException, match=r"risk\.gpkg' could not be written \(Permission denied"):
                score(2, watcher, OUTPUT=f"{folder}/risk.gpkg")
    assert not watcher.shown


def test_a_full_temporary_folder_is_named(tools, tmp_path):
    with files_limited_to(2000), pytest.raises(QgsProcessingException, match=r"(?i)room|disk") as raised:
        run("profilemeters", tools["profilemeters"] | {"OUTPUT": "TEMPORARY_OUTPUT"})
    assert "Traceback" not in str(raised.value)


def test_a_table_saved_as_a_shapefile_is_its_dbf(score, tmp_path):
    watcher, path = Watcher(), tmp_path / "matrix.shp"
    score(2, OUTPUT=path)
    result = score(2, watcher, OUTPUT="TEMPORARY_OUTPUT", OUTPUT_MATRIX=path)["OUTPUT_MATRIX"]
    assert result == str(tmp_path / "matrix.dbf")
    assert len(table_of(result)) == 25
    assert not path.exists()


@pytest.mark.parametrize(
    "name", ["a.SHP", "a.CSV", "a.GPKG", "a.b.gpkg", "a.dbf", "a.geojson", "a.fgb", "a.tab", "a.gdb"]
)
def test_the_result_names_the_saved_layer(score, tmp_path, name):
    for consequence in (2, 4):
        assert consequences(score(consequence, OUTPUT=tmp_path / name)["OUTPUT"]) == {consequence}


def test_postgis_tables_are_replaced_together_or_not_at_all(score, tools, in_project, tmp_path):
    with postgis_server() as connection:
        server = QgsProviderRegistry.instance().providerMetadata("postgres").createConnection(connection, {})
        risk = f'postgres://{connection} table="public"."Åse\'s risk" (geom)'
        tables = {"OUTPUT": risk, "OUTPUT_MATRIX": f'postgres://{connection} table="public"."matrix"'}

        def saved():
            names = server.executeSql("SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1")
            assert {name for (name,) in names} == {"matrix", "spatial_ref_sys", "Åse's risk"}
            return server.executeSql('SELECT count(*), max(risk_cof) FROM "Åse\'s risk"')

        result = score(2, context=in_project, **tables)["OUTPUT"]
        assert consequences(QgsProcessingUtils.mapLayerFromString(result, in_project)) == {2}
        for percent in (90, 100):
            with pytest.raises(QgsProcessingException, match="Cancelled"):
                score(4, Watcher(percent), **tables)
        server.executeSql("CREATE VIEW depending AS SELECT * FROM matrix")
        with pytest.raises(QgsProcessingException, match="depend"):
            score(4, REPORT=tmp_path / "report.html", **tables)
        with pytest.raises(QgsProcessingException, match="overwrite an input"):
            score(4, INPUT=result, **tables)
        assert (saved(), contents(tmp_path)) == ([[700, 2]], {})
        server.executeSql("DROP VIEW depending")
        score(4, **tables)
        assert saved() == [[700, 4]]


@pytest.mark.parametrize("ending", ["gpkg", "shp"])
def test_writing_back_onto_a_full_disk_changes_nothing(tools, tmp_path, ending):
    copying = {"INPUT": tools["trainconditionmodel"]["PIPES"], "OUTPUT": str(tmp_path / f"own.{ending}")}
    own = run("native:savefeatures", copying)["OUTPUT"]
    before, size = table_of(own), max(map(len, contents(tmp_path).values()))
    # A GeoPackage grows in its journal.
    for limit in (size + 100, size + 30_000) if ending == "shp" else (33_000, 70_000):
        with files_limited_to(limit), pytest.raises(QgsProcessingException) as raised:
            run("writeback", {"TARGET": own, "INPUT": tools["scorerisk"]["INPUT"], "FIELDS": ["p_poor", "cond_why"]})
        assert "Traceback" not in str(raised.value)
        assert table_of(own).equals(before)
    assert not list(tmp_path.glob("*.pipeoutlook"))
