from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely
import statsmodels.api as sm
from towns import YEAR, town, train_on, trained

from pipe_outlook.benchmarks.sewers import TOWN_NETWORK, forecast_gaps
from pipe_outlook.modelling.nearest import Nearest
from pipe_outlook.modelling.progress import SILENT
from pipe_outlook.modelling.sewer import InspectionFields, NetworkFields, Settings, predict, train
from pipe_outlook.modelling.sewer.logistic import fit_logistic
from pipe_outlook.modelling.sewer.neighbours import MOST_ALIKE, _covariances, _krige, _slopes


def test_twenty_year_shares_are_near_the_invented_truth():
    assert np.abs(forecast_gaps(town(20_000))).max() < 3


@pytest.mark.parametrize("method", ["boosted", "gompitz"])
def test_ageing_goes_on_past_the_oldest_inspected_age(method):
    model = trained(method).model
    pipes = town().sewers.assign(installed=YEAR - model.oldest_age, lined=None, retired=None)
    table = predict(model, pipes, year=YEAR, horizons=[20]).table
    assert (table["p_poor_20"] > table["p_poor"])[table["p_poor"] < 0.999].all()


def test_neighbours_graded_after_training_move_a_pipe():
    pipes = town().sewers.assign(installed=1970, lined=None, retired=None)
    near = shapely.distance(pipes["geometry"], pipes["geometry"][500]) < 120
    chances = []
    for grade in (1, None, 5):
        graded = pd.DataFrame({"pipe_id": pipes["pipe_id"][near].drop(500), "inspected": YEAR, "grade": grade})
        chances.append(predict(trained().model, pipes, graded, year=YEAR).table.loc[500])
    assert chances[0]["p_poor"] < 0.8 * chances[1]["p_poor"] < 0.6 * chances[2]["p_poor"]
    assert "nearby pipes graded worse" in chances[2]["cond_why"]


def test_a_pipes_own_grades_never_reach_its_curve():
    sample, method = trained().dataset.sample, trained().model.method
    own = sample.pipes.pipe == sample.pipes.pipe[100]
    results = []
    for condition in (0, 2):
        curves = method.informed_by(replace(sample, condition=np.where(own, condition, sample.condition)), SILENT)
        results.append(curves(sample.pipes).worse(np.arange(len(sample)), sample.age[:, None]))
    np.testing.assert_array_equal(results[0][own], results[1][own])
    assert (results[0][~own] != results[1][~own]).any()


@pytest.mark.parametrize("pipe_id", ["pipe_id", ""])
def test_copied_rows_of_random_grades_look_no_better_than_chance(pipe_id):
    random = np.random.default_rng(0)
    pipes = town().sewers.assign(grade=random.integers(1, 4, 2000), age=random.integers(1, 80, 2000))
    thrice = pd.concat([pipes.assign(age=pipes["age"] + years) for years in range(3)])
    network = NetworkFields(pipe_id, material="material", predictors=["depth", "slope"])
    validation = train(thrice, None, network, InspectionFields("grade", age="age"), "1|2|3").validation
    assert len(validation.scattered.sample) == 2000
    assert validation.scores.auc_poor < 0.55


def test_trees_find_an_interaction_that_the_curve_cannot():
    random = np.random.default_rng(0)
    pipes = pd.DataFrame(random.random((4000, 2)), columns=["a", "b"]).assign(age=random.integers(1, 80, 4000))
    logits = pipes["age"] / 40 - 2 + 3 * ((pipes["a"] > 0.7) ^ (pipes["b"] > 0.4))
    pipes["grade"] = 1 + (random.logistic(size=4000) < logits)
    inputs = pipes, None, NetworkFields(predictors=["a", "b"]), InspectionFields("grade", age="age"), "1|2"
    with_trees, curve_alone = (train(*inputs, Settings(rounds=rounds)).validation.scores.rps for rounds in (50, 0))
    best = np.mean((1 / (1 + np.exp(-logits)) - (pipes["grade"] == 2)) ** 2)
    assert with_trees - best < (curve_alone - best) / 3


def test_later_inspections_are_forecast_better_from_earlier_ones():
    big = town(12_000)
    early = big.inspections["inspected"] < "2016"
    model = train_on(big.sewers, big.inspections[early], network=TOWN_NETWORK).model
    later = big.inspections[big.inspections["inspected"].between("2021", "2024")].dropna()
    errors = []
    for known in (big.inspections[early], None):
        table = predict(model, big.sewers, known, year=2022).table.set_axis(big.sewers["pipe_id"])
        scored = later.join(table, on="pipe_id").dropna(subset="p_poor")
        assert scored["p_poor"].mean() == pytest.approx((scored["grade"] >= 4).mean(), abs=0.04)
        errors.append(((scored["p_poor"] - (scored["grade"] >= 4)) ** 2).mean())
    assert errors[0] < errors[1]


def test_the_logistic_fit_agrees_with_statsmodels_and_keeps_its_bounds():
    random = np.random.default_rng(0)
    design, offset = random.normal(size=(500, 3)), random.normal(size=500)
    outcome = (random.logistic(size=500) < design @ [1, -1, 0.5] + offset).astype(float)
    data = design, outcome[:, None], np.ones(500), offset[:, None], np.zeros((3, 3)), np.zeros(3)
    oracle = sm.GLM(outcome, design, sm.families.Binomial(), offset=offset).fit().params
    np.testing.assert_allclose(fit_logistic(*data, np.full(3, -np.inf)), oracle, atol=2e-3)
    assert fit_logistic(*data, np.zeros(3))[1] == pytest.approx(0, abs=1e-12)


def test_kriging_agrees_with_a_direct_solution():
    random, count = np.random.default_rng(0), MOST_ALIKE
    known, place = random.integers(0, 40, (count, 3)).astype(float), np.array([[20.0, 20, 10]])
    facts, parameters = np.c_[random.normal(size=count), np.full(count, 0.25)], np.array([1.5, 30, 0.5, 3])
    shift, explained, _ = _krige(place, np.arange(count)[None], known, facts, parameters)
    between = _covariances(known.repeat(count, axis=0), np.tile(known, (count, 1)), parameters).reshape(count, count)
    np.fill_diagonal(between, 4)
    towards = _covariances(place.repeat(count, axis=0), known, parameters)
    weights = np.linalg.solve(between, towards)
    np.testing.assert_allclose([shift[0], explained[0]], [weights @ facts[:, 0] * 4, weights @ towards])


def test_of_places_that_coincide_only_as_many_are_kept_as_can_be_asked_for():
    places = np.r_[np.zeros((500, 2)), [[5.0, 0.0]]]
    found = Nearest(places, 3).to(np.array([[4.0, 0.0], [np.nan, np.nan]]))
    assert found[0, 0] == 500
    assert set(found[0, 1:]) <= {0, 1, 2}
    assert found[1].tolist() == [501] * 3


def test_the_slopes_of_a_covariance_equal_its_differences():
    rng = np.random.default_rng(0)
    ones, others = (np.c_[rng.random((50, 3)) * 80, rng.integers(2, size=(50, 3))] for _ in range(2))
    parameters = np.array([1.2, 60, 0.4, 3, 0.7, 0, 0.9])
    steps = 1e-6 * np.eye(len(parameters))
    expected = [_covariances(ones, others, parameters + s) - _covariances(ones, others, parameters - s) for s in steps]
    assert _slopes(ones, others, parameters) == pytest.approx(np.transpose(expected) / 2e-6, abs=1e-7)
