"""The planning tools and the chains in real QGIS."""

import numpy as np
import pandas as pd
import pytest
from layers import Watcher, table_of
from qgis.core import (
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingModelAlgorithm,
    QgsProject,
    QgsVectorLayer,
)

from pipe_outlook.benchmarks import germany
from pipe_outlook.benchmarks.planning import german_finds, kitchener_breaks
from pipe_outlook.processing_provider.chains import FOLDER
from pipe_outlook.processing_provider.compat import nearest_ignores_distance
from pipe_outlook.tools import chains
from pipe_outlook.tools.demo.mains import learning_inputs
from pipe_outlook.tools.demo.sewers import training_inputs
from pipe_outlook.tools.headless import read_frame, run, run_qgis_process


@pytest.fixture
def out(tmp_path):
    return {"OUTPUT": str(tmp_path / "out.gpkg")}


def legend(path):
    layer = QgsVectorLayer(str(path))
    return [item.label() for item in layer.renderer().legendSymbolItems()]


def test_a_risk_map_with_its_matrix(predicted, out, tmp_path):
    consequence = """if("road_class" = 'Main road', 4, 2)"""
    results = run(
        "scorerisk", out | {"INPUT": predicted, "CONSEQUENCE": consequence, "OUTPUT_MATRIX": str(tmp_path / "m.gpkg")}
    )
    table, matrix = table_of(results["OUTPUT"]), table_of(results["OUTPUT_MATRIX"])
    np.testing.assert_allclose(table["risk"], table["p_poor"] * np.where(table["road_class"] == "Main road", 4, 2))
    assert matrix["pipes"].sum() == table["risk"].count()
    assert results["KM_HIGH"] == pytest.approx(matrix.query("risk_lof * risk_cof > 9")["km"].sum())
    assert legend(results["OUTPUT"]) == ["Low risk", "Medium risk", "High risk", "Very high risk", "Not scored"]


def test_distance_to_another_layer_serves_as_consequence(predicted, town_file, out):
    context = QgsProcessingContext()
    context.setProject(QgsProject.instance())
    QgsProject.instance().addMapLayer(QgsVectorLayer(f"{town_file}|layername=hydrants|subset=fid=1", "hospitals"))
    consequence = "if(overlay_nearest('hospitals', max_distance:=200), 5, 1)"
    if nearest_ignores_distance():
        with pytest.raises(QgsProcessingException, match="ignores max_distance"):
            run("scorerisk", out | {"INPUT": predicted, "CONSEQUENCE": consequence}, context=context)
        QgsProject.instance().clear()
        return
    table = table_of(
        run("scorerisk", out | {"INPUT": predicted, "CONSEQUENCE": consequence}, context=context)["OUTPUT"]
    )
    QgsProject.instance().clear()
    assert 5 < (table["risk_cof"] == 5).sum() < 150


@pytest.mark.parametrize(
    ("consequence", "message"), [("1 +", "no valid expression"), ('"nope"', "'nope'"), ("material", "not hold numbers")]
)
def test_a_bad_expression_is_named(predicted, out, tmp_path, consequence, message):
    with pytest.raises(QgsProcessingException, match=message):
        run("scorerisk", out | {"INPUT": predicted, "CONSEQUENCE": consequence})
    assert not list(tmp_path.iterdir())


def test_a_prefixed_prediction_is_planned_like_a_plain_one(sewer_layers, predicted, out, tmp_path):
    prefixed = run(
        "predictsewercondition", sewer_layers | {"YEAR": 2026, "PREFIX": "po_", "OUTPUT": str(tmp_path / "p.gpkg")}
    )
    years = [
        table_of(run("planinspections", out | {"INPUT": layer, "KM_PER_YEAR": 3, "YEARS": 2})["OUTPUT"])["insp_year"]
        for layer in (predicted, prefixed["OUTPUT"])
    ]
    pd.testing.assert_series_equal(*years)
    assert legend(out["OUTPUT"]) == ["Inspect in 2026", "Inspect in 2027", "Not planned"]


def test_a_renewal_plan_costs_the_same_in_degrees(sewer_layers, out, tmp_path):
    reprojected = {"INPUT": sewer_layers["PIPES"], "TARGET_CRS": "EPSG:4326", "OUTPUT": str(tmp_path / "degrees.gpkg")}
    inputs = sewer_layers | out | {"COST": "$length * 1000", "BUDGETS": "900000,300000", "YEARS": 10, "GOAL": 0.15}
    inputs |= {"START_YEAR": 2026, "OUTPUT_SCENARIOS": str(tmp_path / "scenarios.gpkg")}
    layers = sewer_layers["PIPES"], run("native:reprojectlayer", reprojected)["OUTPUT"]
    metric, degrees = (run("planrenewals", inputs | {"PIPES": layer}) for layer in layers)
    assert degrees["BUDGET_NEEDED"] == pytest.approx(metric["BUDGET_NEEDED"], rel=0.02)
    scenarios = table_of(degrees["OUTPUT_SCENARIOS"]).query("budget == 900000")
    assert scenarios["km_renewed"].between(0.87, 0.901).tolist() == [True] * 10
    np.testing.assert_allclose(table_of(out["OUTPUT"]).groupby("renew_year")["renew_cost"].sum(), scenarios["spent"])
    assert legend(out["OUTPUT"])[0] == "Renew 2026 to 2027"


@pytest.mark.parametrize("budgets", ["1,000,000", "500.000", "1,500,000;2,500,000", "1,000,000,2,000,000"])
def test_budgets_with_thousands_marks_are_not_guessed(sewer_layers, out, budgets):
    with pytest.raises(QgsProcessingException, match="thousands"):
        run("planrenewals", sewer_layers | out | {"COST": "1", "BUDGETS": budgets})


def test_a_plan_can_be_cancelled(sewer_layers, out, tmp_path):
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run("planrenewals", sewer_layers | out | {"COST": "1", "BUDGETS": "5", "GOAL": 0.1}, Watcher(65))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("stem", list(chains.CHAINS))
def test_the_shipped_chains_are_current_and_valid(qgis, stem):
    shipped, built = QgsProcessingModelAlgorithm(), chains.CHAINS[stem]().model
    assert shipped.fromFile(str(FOLDER / f"{stem}.model3"))
    assert shipped.validate() == (True, [])

    def inputs(model):
        return {found.name(): (found.description(), found.help()) for found in model.parameterDefinitions()}

    assert inputs(shipped) == inputs(built), "run: python dev.py chains"


def test_the_sewer_chain(town_file, tmp_path):
    outputs = {
        "risk_map": tmp_path / "risk.gpkg",
        "inspection_plan": tmp_path / "plan.gpkg",
        "plan_report": tmp_path / "r.html",
    }
    run_qgis_process(
        "sewerchain", training_inputs(town_file) | outputs | {"CONSEQUENCE": "diameter / 250", "KM_PER_YEAR": 2}
    )
    assert legend(outputs["risk_map"])[0] == "Low risk"
    assert legend(outputs["inspection_plan"])[-1] == "Not planned"
    assert table_of(outputs["inspection_plan"])["insp_year"].nunique() == 5
    assert "km of poor sewer" in outputs["plan_report"].read_text(encoding="utf-8")


def test_the_mains_chain(town_file, tmp_path):
    outputs = {"risk_map": tmp_path / "risk.gpkg", "renewal_plan": tmp_path / "plan.gpkg"}
    planning = {"CONSEQUENCE": "2", "COST": "$length", "BUDGETS": "900", "YEARS": 4, "GROUP_BY": "street_id"}
    run_qgis_process("mainschain", learning_inputs(town_file) | outputs | planning)
    risk = table_of(outputs["risk_map"])
    np.testing.assert_allclose(risk["risk"], 2 * risk["fail_rate"])
    assert table_of(outputs["renewal_plan"])["renew_year"].nunique() == 4
    assert legend(outputs["renewal_plan"])[0].startswith("Renew in")


def test_the_leak_chain(town_file, tmp_path):
    layers = {name: f"{town_file}|layername={name.lower()}" for name in ("READINGS", "METERS", "LAND_USE")}
    outputs = {"meter_map": tmp_path / "meters.gpkg", "leak_list": tmp_path / "leaks.gpkg"}
    run_qgis_process("leakchain", layers | outputs | {"UNIT": "l", "LAND_USE_FIELD": "land_use"})
    leaks, truth = table_of(outputs["leak_list"]), table_of(f"{town_file}|layername=meter_truth")
    assert set(leaks["meter_id"]) >= set(truth["meter_id"][truth["fault"] == "leak"]) != set()
    assert leaks["leak_lph"].is_monotonic_decreasing
    assert len(legend(outputs["meter_map"])) > 3


def test_a_model_that_mixes_our_tools_with_native_ones_on_temporary_layers(qgis, town_file, tmp_path):
    mixed, inputs = chains.Builder("Mixed", ""), training_inputs(town_file)
    given = {name: [value] for name, value in inputs.items()}
    mixed.step("wide", "native:extractbyexpression", {"INPUT": given["PIPES"], "EXPRESSION": ["diameter >= 200"]}, {})
    layers = {"PIPES": ("wide", "OUTPUT"), "INSPECTIONS": given["INSPECTIONS"]}
    mixed.step("train", "trainconditionmodel", given | layers, {})
    mixed.step("predict", "predictsewercondition", layers | {"MODEL": ("train", "OUTPUT_MODEL")}, {})
    formula = {"INPUT": ("predict", "OUTPUT"), "FIELD_NAME": ["harm"], "FORMULA": ["1 + trees / 4"]}
    mixed.step("harm", "native:fieldcalculator", formula, {})
    # The length of the programme is a number from an earlier step.
    plan = {"INPUT": ("harm", "OUTPUT"), "CONSEQUENCE": ["harm"], "KM_PER_YEAR": ("train", "AUC_POOR"), "YEARS": [1]}
    mixed.step("plan", "planinspections", plan, {"OUTPUT": "Plan"})
    mixed.model.toFile(str(tmp_path / "mixed.model3"))
    run_qgis_process(str(tmp_path / "mixed.model3"), {"plan": tmp_path / "plan.gpkg"})
    plan = read_frame(tmp_path / "plan.gpkg")
    assert plan["diameter"].min() == 200
    assert 700 < sum(line.length for line in plan["geometry"][plan["insp_year"].notna()]) < 1000
    assert legend(tmp_path / "plan.gpkg")[0].startswith("Inspect in")


def test_a_programme_on_held_out_german_sewers(qgis, real_data):
    pipes = read_frame(real_data / "germany" / "pipes.gpkg")
    finds = german_finds(pipes, germany.held_out(pipes, germany.by_pipe_id(pipes)))
    assert finds["programme"] >= 4.5 * finds["random"]
    assert finds["programme"] >= 1.15 * finds["oldest first"]


def test_a_plan_for_kitchener_made_at_the_end_of_2016(qgis, real_data, tmp_path):
    breaks = kitchener_breaks(tmp_path, 0.01)
    assert breaks["plan"] >= 2 * breaks["oldest first"] > 0


def test_a_distance_in_degrees_is_refused(predicted, out, tmp_path):
    reprojected = {"INPUT": predicted, "TARGET_CRS": "EPSG:4326", "OUTPUT": str(tmp_path / "degrees.gpkg")}
    inputs = {"INPUT": run("native:reprojectlayer", reprojected)["OUTPUT"], "CONSEQUENCE": "length($geometry) / 20"}
    with pytest.raises(QgsProcessingException, match="no true metres"):
        run("scorerisk", out | inputs)
