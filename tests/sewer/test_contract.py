"""What every method must do, for any number of classes."""

import numpy as np
import pandas as pd
import pytest
from towns import METHODS, YEAR, town, train_on, trained

from pipe_outlook.modelling.errors import Cancelled
from pipe_outlook.modelling.progress import Progress
from pipe_outlook.modelling.sewer import ConditionModel, NetworkFields, predict
from pipe_outlook.modelling.sewer.model import METHODS as FITS
from pipe_outlook.reports.sewer import prediction_report, training_report

HORIZONS = [1, 5, 30, 100]
pytestmark = pytest.mark.parametrize("method", METHODS)


def forecast(model, pipes=None, inspections=None, **options):
    pipes = town().sewers if pipes is None else pipes
    inspections = town().inspections if inspections is None else inspections
    return predict(model, pipes, inspections, **{"year": YEAR, "horizons": HORIZONS} | options)


def six_grades():
    inspections = town().inspections
    return inspections.assign(
        grade=inspections["grade"].mask((inspections["grade"] == 1) & (inspections.index % 2 == 0), 0)
    )


@pytest.mark.parametrize("classes", ["0,1,2,3|4,5", "0,1,2|3|4,5", "0|1|2|3|4|5"])
def test_probabilities_add_up_and_no_pipe_improves(method, classes):
    training = train_on(inspections=six_grades(), classes=classes, method=method)
    assert training.validation.scores.auc_poor > 0.72
    assert "Confusion matrix" in training_report(training)
    for rule in ("shares", "detect"):
        prediction = forecast(training.model, inspections=six_grades(), class_rule=rule)
        table = prediction.table.dropna(subset="cond_class")
        chances = table.filter(regex=r"cond_p\d").to_numpy()
        assert chances.shape[1] == classes.count("|") + 1
        assert chances.min() >= 0
        np.testing.assert_allclose(chances.sum(axis=1), 1, atol=1e-5)
        assert np.diff(prediction.worse, axis=1).min() >= -1e-12
        steps = table[["last_class", "cond_class", *(f"cond_{h}" for h in HORIZONS)]].fillna(1).to_numpy(dtype=int)
        assert np.diff(steps).min() >= 0
        assert (table["cond_name"] == "poor").equals((table["cond_class"] == chances.shape[1]).astype(bool))
    assert "if nothing is renewed" in prediction_report(prediction)


def test_a_saved_model_predicts_the_same(method, tmp_path):
    model = trained(method).model
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(forecast(ConditionModel.load(tmp_path / "model")).table, forecast(model).table)


def test_the_same_seed_gives_the_same_file_whatever_the_order_of_rows(method, tmp_path):
    trained(method).model.save(tmp_path / "first")
    pipes, inspections = (frame.sample(frac=1, random_state=1) for frame in (town().sewers, town().inspections))
    shuffled = train_on(pipes, inspections, method=method).model
    shuffled.save(tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    table = forecast(shuffled, pipes, inspections).table.sort_index()
    known_year = town().sewers["installed"].between(1800, YEAR).fillna(False)
    np.testing.assert_allclose(table["p_poor"][known_year], forecast(shuffled).table["p_poor"][known_year], atol=1e-6)


def test_a_horizon_equals_a_later_base_year(method):
    now, later = forecast(trained(method).model).table, forecast(trained(method).model, year=YEAR + 5).table
    np.testing.assert_allclose(now["p_poor_5"], later["p_poor"], atol=1e-6)


def test_poor_year_is_when_the_chance_reaches_a_half(method):
    table = forecast(trained(method).model).table.dropna(subset="p_poor")
    for horizon, field in [(0, "p_poor"), *((h, f"p_poor_{h}") for h in HORIZONS)]:
        assert ((table["poor_year"] <= YEAR + horizon).fillna(False) == (table[field] >= 0.5)).all()


def test_shares_rule_matches_the_expected_counts_and_detect_marks_more(method):
    table = forecast(trained(method).model).table
    for number in (1, 2, 3):
        assert (table["cond_class"] == number).sum() == pytest.approx(table[f"cond_p{number}"].sum(), abs=1.01)
    assert (table["cond_30"] == 3).sum() == pytest.approx(table["p_poor_30"].sum(), abs=1)
    shares, detect = (
        predict(trained(method).model, town().sewers, class_rule=rule).table for rule in ("shares", "detect")
    )
    assert set(detect.index[detect["cond_name"] == "poor"]) >= set(shares.index[shares["cond_name"] == "poor"])


def test_a_pipe_starts_from_its_last_inspection_even_one_made_after_training(method):
    pipes = town().sewers
    ids = pipes["pipe_id"][pipes["installed"].between(1960, 1990) & pipes["lined"].isna() & pipes["retired"].isna()][:2]
    fresh = pd.DataFrame({"pipe_id": ids, "inspected": pd.Timestamp(YEAR, 3, 1), "grade": [1, 5]})
    table = forecast(trained(method).model, inspections=pd.concat([town().inspections, fresh])).table.loc[ids.index]
    assert table["last_insp"].tolist() == [YEAR, YEAR]
    assert table["p_poor"].tolist() == [0, 1]
    assert table["cond_class"].tolist() == table["last_class"].tolist() == [1, 3]
    assert 0 < table["p_poor_30"].iloc[0] < 1


def test_without_inspections_it_is_still_calibrated(method):
    table = predict(trained(method).model, town().sewers, year=YEAR).table
    poor, chance = town().sewer_truth["grade_0"] >= 4, table["p_poor"]
    for band in (chance < 0.15, chance >= 0.15):
        assert chance[band].mean() == pytest.approx(poor[band].mean(), abs=0.07)


def test_unseen_and_empty_values_get_a_prediction_and_a_note(method):
    pipes = town().sewers.assign(material="Unobtainium", depth=np.nan, soil=None, diameter=np.nan)
    table = forecast(trained(method).model, pipes).table[pipes["retired"].isna()]
    assert table["p_poor"].notna().all()
    for words in ("material not seen in training: Unobtainium", "depth is empty", "soil is empty", "diameter is empty"):
        assert table["cond_note"].str.contains(words).all()


def test_it_works_on_age_alone_without_geometry(method):
    pipes = town().sewers[["pipe_id", "installed"]]
    training = train_on(pipes, network=NetworkFields("pipe_id", "installed"), method=method)
    assert training.validation.areas is None
    assert "no geometry" in training_report(training)
    prediction = forecast(training.model, pipes)
    assert prediction.table["p_poor"].notna().all()
    assert "2,000 pipes" in prediction_report(prediction)


def test_fitting_can_be_cancelled(method):
    training = trained(method)
    with pytest.raises(Cancelled):
        FITS[method](
            training.dataset.sample, training.model.traits, training.model.settings, Progress(is_cancelled=lambda: True)
        )
