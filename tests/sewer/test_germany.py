"""Real sewers, by the protocol in docs/benchmarks.md."""

import numpy as np
import pytest
from layers import colours_in, table_of
from qgis.core import QgsVectorLayer

from pipe_outlook.benchmarks import germany
from pipe_outlook.reports.colours import best_to_worst
from pipe_outlook.tools.headless import read_frame, run, run_qgis_process


@pytest.fixture(scope="module")
def pipes(qgis, real_data):
    return read_frame(real_data / "germany" / "pipes.gpkg")


def test_held_out_pipes(pipes):
    table = germany.held_out(pipes, germany.by_pipe_id(pipes))
    found = germany.scores(pipes, table)
    assert table["last_class"].isna().all()
    assert found.auc_poor >= 0.93
    assert found.rps <= 0.104
    assert found.k_pipe <= 23
    assert found.k[:3].max() <= 1
    assert germany.improving(table) == 0


def test_whole_areas_are_no_worse_than_with_the_forest(pipes):
    folds = germany.by_area(pipes)
    ours, forest = (germany.scores(pipes, germany.held_out(pipes, folds, method)) for method in ("boosted", "forest"))
    assert ours.auc_poor >= forest.auc_poor
    assert ours.rps <= forest.rps


def test_the_published_csv_runs_as_it_is(qgis, real_data, tmp_path):
    published = real_data / "germany" / "inspections.csv"
    model, report = str(tmp_path / "model"), tmp_path / "report.html"
    inputs = germany.training_inputs(published) | {"OUTPUT_MODEL": model, "REPORT": str(report)}
    assert 0.83 < run("trainconditionmodel", inputs)["AUC_POOR"] < 0.9
    assert "On 3,357 pipes" in report.read_text(encoding="utf-8")
    run("trainconditionmodel", inputs | {"PREDICTORS": ["target"]})
    assert "gives the grade away" in report.read_text(encoding="utf-8")


def test_trained_predicted_and_mapped_through_qgis_process(qgis, real_data, tmp_path):
    layer, model, output = real_data / "germany" / "pipes.gpkg", tmp_path / "sewers.pipemodel", tmp_path / "out.gpkg"
    inputs = germany.training_inputs(layer) | {"OUTPUT_MODEL": model, "REPORT": tmp_path / "report.html"}
    assert run_qgis_process("trainconditionmodel", inputs)["AUC_POOR"] > 0.92
    inputs = {"PIPES": layer, "MODEL": model, "AGE_NOW": germany.AGE, "HORIZONS": [5, 25], "OUTPUT": output}
    run_qgis_process("predictsewercondition", inputs)

    table = table_of(output)
    np.testing.assert_array_equal(table["cond_class"] - 1, germany.conditions(table))
    assert table["p_poor_25"].mean() > table["p_poor_5"].mean() > table["p_poor"].mean()
    assert colours_in(QgsVectorLayer(str(output)), tmp_path / "map.png") >= set(best_to_worst(3))
