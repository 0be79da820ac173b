"""The inspector's curves: right where they are drawn, and absent with a reason where they cannot be."""

import shutil
import sys
import time
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qgis.core import QgsApplication, QgsProcessingContext, QgsProcessingFeedback, QgsVectorLayer

from pipe_outlook.modelling import example, sewer
from pipe_outlook.modelling.curves import curve_file, sewer_curves
from pipe_outlook.modelling.curves.curve_file import Values
from pipe_outlook.processing_provider.writing import curve_store
from pipe_outlook.tools.demo.mains import learning_inputs
from pipe_outlook.tools.demo.meters import meter_inputs
from pipe_outlook.tools.demo.sewers import training_inputs
from pipe_outlook.tools.headless import read_frame, run, run_qgis_process
from pipe_outlook.ui.inspector import _name_of
from pipe_outlook.ui.inspector_chart import ChartView, round_step
from pipe_outlook.ui.inspector_lookup import Lookup, results_in


@pytest.fixture(autouse=True)
def empty_profile(monkeypatch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("profile")
    monkeypatch.setattr(curve_store, "profile_folder", lambda: folder)
    return folder


@pytest.fixture(scope="module")
def sewer_inputs(town_file, tmp_path_factory):
    inputs, model = training_inputs(town_file), str(tmp_path_factory.mktemp("model") / "sewers.pipemodel")
    run("trainconditionmodel", inputs | {"OUTPUT_MODEL": model})
    return {"PIPES": inputs["PIPES"], "INSPECTIONS": inputs["INSPECTIONS"], "MODEL": model, "YEAR": 2026}


def answers(layer, where="true", most=25, **changed):
    """Each feature's attributes, with what the inspector answers for it."""
    layer = layer if isinstance(layer, QgsVectorLayer) else QgsVectorLayer(str(layer))
    lookup, given, found = Lookup(None), [], []
    lookup.answered.connect(given.append)
    for feature in list(layer.getFeatures(where))[:most]:
        attributes = curve_store.attributes_of(feature) | changed
        lookup.ask(layer, results_in(layer)[0], attributes)
        deadline = time.monotonic() + 60
        while not given and time.monotonic() < deadline:
            QgsApplication.processEvents()
            time.sleep(0.001)
        found.append((attributes, given.pop()))
    lookup.close()
    assert found
    return found


def line(answer):
    return next(series.y for series in answer.page.charts[0].series if series.style == "line")


def refused(found, reason):
    return all(not answer.page.charts and reason in answer.problem and answer.page.facts for _, answer in found)


@pytest.mark.parametrize("method", ["boosted", "forest", "gompitz"])
def test_a_sewer_curve_gives_the_years_that_were_not_asked_for_too(method, monkeypatch):
    monkeypatch.setattr(sewer.prediction, "chunks", lambda count: [slice(at, at + 250) for at in range(0, count, 250)])
    town = example.invent_town(600, year=2026, meters=50)
    fields = sewer.NetworkFields("pipe_id", "installed", "material"), sewer.InspectionFields("grade", "", "inspected")
    model = sewer.train(town.sewers, town.inspections, *fields, "1,2|3|4,5", sewer.Settings(method, trees=10)).model
    prediction, arrays = sewer_curves.predict_with_curves(model, town.sewers, town.inspections, year=2026)
    later = sewer.predict(model, town.sewers, town.inspections, 2026, [33]).table
    assert prediction.outlook.model is model
    arrays, repeated = {name: np.asarray(value) for name, value in arrays.items()}, 0
    for row, values in prediction.table.assign(pipe_id=town.sewers["pipe_id"]).iloc[::6].iterrows():
        curve = sewer_curves.find(arrays, Values(values.dropna().to_dict()))
        assert curve.chances[33, -1] == pytest.approx(later["p_poor_33"][row], abs=2e-6)
        graded = town.inspections[town.inspections["pipe_id"] == values["pipe_id"]]
        assert {year for year, _ in curve.inspections if year} <= set(graded["inspected"].dt.year)
        repeated += len(curve.inspections) > 1
        # Without its id a pipe may get less, but nothing else.
        nameless = sewer_curves.find(arrays, Values(values.dropna().drop("pipe_id").to_dict()))
        if nameless:
            assert nameless.chances == pytest.approx(curve.chances, abs=1e-3)
            assert nameless.inspections == (curve.inspections if nameless.all_inspections else curve.inspections[-1:])
    assert repeated


def test_a_result_of_qgis_process_and_a_plan_made_from_it(sewer_inputs, tmp_path):
    run_qgis_process("predictsewercondition", sewer_inputs | {"OUTPUT": str(tmp_path / "sewers.gpkg")})
    run("planinspections", {"INPUT": str(tmp_path / "sewers.gpkg"), "OUTPUT": str(tmp_path / "plan.shp")})
    for name in ("sewers.gpkg", "plan.shp"):
        for values, answer in answers(tmp_path / name, "p_poor is not null"):
            assert line(answer)[5] == pytest.approx(values["p_poor_5"], abs=2e-6)
            last = [event.x for event in answer.page.charts[0].events][-1:]
            assert last == [values["last_insp"]] or values["last_insp"] is None
    for values, answer in answers(tmp_path / "sewers.gpkg", "p_poor is null", 3):
        assert (answer.page.charts, answer.problem, answer.page.note) == ([], "", values["cond_note"])


def test_a_chains_results_take_their_curves_with_them(town_file, tmp_path):
    outputs = {"risk_map": tmp_path / "a" / "risk.gpkg", "renewal_plan": tmp_path / "b" / "plan.gpkg"}
    planning = {"CONSEQUENCE": "2", "COST": "$length", "BUDGETS": "900", "YEARS": 2}
    # That process has another profile folder than the inspector here.
    run_qgis_process("mainschain", learning_inputs(town_file) | outputs | planning)
    for values, answer in answers(outputs["risk_map"], "fail_rank > 0", 5):
        assert line(answer)[5] == pytest.approx(values["p_fail_5"], rel=1e-4)
    # A renewal plan of the plain pipes has no forecast to draw.
    assert [path.parent.name for path in tmp_path.glob("*/*.pipecurves")] == ["a"]


def test_a_scratch_layer_with_a_prefix(sewer_inputs, empty_profile):
    context = QgsProcessingContext()
    made = run("predictsewercondition", sewer_inputs | {"OUTPUT": "TEMPORARY_OUTPUT", "PREFIX": "po_"}, None, context)
    for values, answer in answers(context.getMapLayer(made["OUTPUT"]), "po_p_poor is not null", 5):
        assert line(answer)[10] == pytest.approx(values["po_p_poor_10"], abs=2e-6)
    assert len(list(empty_profile.iterdir())) == 1


def test_what_has_changed_or_gone_is_said_and_not_drawn(sewer_inputs, tmp_path, monkeypatch):
    result, curves, some = tmp_path / "a.gpkg", tmp_path / "a.gpkg.pipecurves", "p_poor < 0.9"
    run("predictsewercondition", sewer_inputs | {"OUTPUT": str(result)})
    assert all(answer.page.charts for _, answer in answers(result, some, 5))
    for change in ({"p_poor_10": 0.987}, {"cond_age": 299}, {"pipe_id": "another"}, {"poor_year": 1999}):
        assert refused(answers(result, some, 5, **change), "fields were changed")
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "numba", None)
        assert refused(answers(result, some, 1), "lacks the Python library numba")
    shutil.copy(result, tmp_path / "earlier.gpkg")
    run("predictsewercondition", sewer_inputs | {"INSPECTIONS": None, "OUTPUT": str(result)})
    assert refused(answers(tmp_path / "earlier.gpkg", f"{some} and last_class > 0", 10), "moved or replaced")
    for damaged in (curves.read_bytes()[:5000], b"", b"no zip"):
        curves.write_bytes(damaged)
        assert refused(answers(result, some, 1), "a.gpkg.pipecurves is damaged")
    curves.unlink()
    assert refused(answers(result, some, 1), "moved or replaced")


def test_a_folder_in_the_curves_place_costs_neither_it_nor_the_result(sewer_inputs, tmp_path):
    (tmp_path / "a.gpkg.pipecurves").mkdir()
    feedback = QgsProcessingFeedback()
    run("predictsewercondition", sewer_inputs | {"OUTPUT": str(tmp_path / "a.gpkg")}, feedback)
    assert (tmp_path / "a.gpkg.pipecurves").is_dir()
    assert len(read_frame(tmp_path / "a.gpkg")) == 1500


@pytest.mark.parametrize("method", ["boosted", "tree"])
def test_a_mains_curve_and_breaks(town_file, tmp_path, method):
    outputs = {"OUTPUT": str(tmp_path / "mains.gpkg"), "OUTPUT_BREAKS": str(tmp_path / "breaks.gpkg")}
    run("predictfailure", learning_inputs(town_file) | outputs | {"METHOD": method, "HORIZONS": "1,7,100"})
    (tmp_path / "elsewhere").mkdir()
    risk = tmp_path / "elsewhere" / "risk.csv"
    run("scorerisk", {"INPUT": outputs["OUTPUT"], "CONSEQUENCE": "3", "OUTPUT": str(risk)})
    used = Counter(read_frame(outputs["OUTPUT_BREAKS"]).query("link_note == 'used'")["link_pipe"])
    for layer, where in ((outputs["OUTPUT"], "fail_rank <= 25"), (risk, "fail_rank > 100")):
        for values, answer in answers(layer, where):
            assert line(answer)[7] == pytest.approx(float(values["p_fail_7"]), rel=1e-4)
            assert sum(int(event.text) for event in answer.page.charts[0].events) == used[values["pipe_id"]]
    assert refused(answers(outputs["OUTPUT"], "fail_rank < 4", n_past=99), "fields were changed")
    assert refused(answers(outputs["OUTPUT"], "fail_rank < 4", fail_rank=700), "fields were changed")


def test_a_meters_last_week_is_its_own_readings(town_file, tmp_path):
    result = tmp_path / "meters.gpkg"
    run("profilemeters", meter_inputs(town_file) | {"OUTPUT": str(result), "CLUSTERS": 3})
    readings, compared = read_frame(f"{town_file}|layername=readings"), 0
    for values, answer in answers(result, most=120):
        assert not answer.problem
        assert values["profile"] is None or len(answer.page.charts[0].series) == 3
        own = readings[readings["meter_id"] == values["meter_id"]]
        if values["profile"] and not values["meter_note"]:
            register = own["register"].astype(float).set_axis(pd.to_datetime(own["time"]))
            use, drawn = register.asfreq("h").diff().iloc[-168:], np.array(answer.page.charts[1].series[0].y)
            assert drawn[use.notna()] == pytest.approx(use.dropna().to_numpy(), abs=0.01)
            monday_noon = use.index.get_loc(use.index[(use.index.dayofweek == 0) & (use.index.hour == 13)][0])
            assert answer.page.charts[1].x_ticks[0][0] == monday_noon
            compared += 1
        if values["alerts"]:
            assert not any(ChartView(chart).grab().isNull() for chart in answer.page.charts)
    assert compared > 20
    assert refused(answers(result, "profile = 1", 3, profile=2), "fields were changed")


def test_the_profile_keeps_only_the_newest_curves(sewer_inputs, empty_profile, monkeypatch):
    monkeypatch.setattr(curve_store, "MOST_BYTES", 1)
    context = QgsProcessingContext()
    for year in (2026, 2030):
        made = run("predictsewercondition", sewer_inputs | {"OUTPUT": "TEMPORARY_OUTPUT", "YEAR": year}, None, context)
    assert len(list(empty_profile.iterdir())) == 1
    assert answers(context.getMapLayer(made["OUTPUT"]), "p_poor > 0", 1)[0][1].page.charts


@given(st.lists(st.text(st.characters(exclude_characters="\0", codec="utf-8")), min_size=1))
def test_any_id_is_found_again(ids):
    rows = curve_file.rows_named(curve_file.pack_texts(ids), np.arange(len(ids)), ids[-1])
    assert rows.tolist() == [row for row, name in enumerate(ids) if name == ids[-1]]


@given(st.floats(1e-3, 1e9), st.integers(2, 8))
def test_an_axis_has_neither_too_many_ticks_nor_too_few(span, most):
    assert span / most <= round_step(span, most) * (1 + 1e-9) <= 2.51 * span / most


def test_a_feature_is_named_by_its_own_id():
    assert _name_of({"OBJECTID": 4, "laid": 1965, "valid": "yes", "FACILITYID": "S17"}, 4) == "FACILITYID S17"
