from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from towns import town, train_on, trained

from pipe_outlook.benchmarks import gompitz_example as example
from pipe_outlook.benchmarks.sewers import TOWN_INSPECTIONS
from pipe_outlook.modelling.example.sewers import CLASSES
from pipe_outlook.modelling.progress import SILENT
from pipe_outlook.modelling.sewer import NetworkFields, Settings
from pipe_outlook.modelling.sewer.dataset import read_dataset
from pipe_outlook.modelling.sewer.gompitz import Gompitz
from pipe_outlook.modelling.sewer.gompitz_likelihood import scores
from pipe_outlook.reports.sewer import training_report


@pytest.fixture(scope="module")
def original(real_data):
    folder = real_data / "gompitz"
    observations = example.read_observations(folder)
    return folder, observations, example.train_ours(observations), example.original_estimates(folder)


def test_cast_iron_parameters_are_the_original_programs(original):
    _, _, model, theirs = original
    ours = example.our_estimates(model)
    assert set(ours.index) == set(theirs.index)
    ours = ours.loc[theirs.index]
    assert ((ours["value"] - theirs["value"]).abs() < theirs["error"]).all()
    assert (ours["error"] / theirs["error"]).between(0.8, 1.25).all()


def test_cast_iron_forecasts_are_the_original_programs(original):
    folder, observations, model, theirs = original
    assert example.largest_forecast_gap(model, observations, folder) < 0.04
    assert example.largest_forecast_gap(example.with_parameters(model, theirs["value"]), observations, folder) < 0.015


def test_the_likelihoods_slopes_are_its_derivatives():
    history = np.array([0, 3]), np.array([10, 30, 60]), np.array([0, 1, 2])

    def evaluate(point):
        return scores(point[:2], np.zeros(1), point[2:3], point[3], *history)

    point = np.array([-1.5, -3.0, -3.2, 0.4])
    np.testing.assert_allclose(evaluate(point)[1][0], approx_fprime(point, lambda p: evaluate(p)[0][0]), atol=1e-5)


def test_a_small_cohort_uses_the_pooled_fit():
    pipes = town().sewers.copy()
    pipes.loc[pipes.index % 100 == 0, "material"] = "Rare"
    names = [cohort.name for cohort in train_on(pipes, method="gompitz").model.method.cohorts]
    assert names[0] == "All pipes, pooled"
    assert "Concrete" in names
    assert "Rare" not in names


def test_named_covariates_act_only_where_asked():
    training = train_on(
        method="gompitz", cohorts=["SEWER_TYPE"], initial_covariates=["depth"], rate_covariates=["slope"]
    )
    labels = [estimate.label for estimate in training.model.method.cohorts[1].fit.estimates]
    assert labels == ["Alpha 1", "Alpha 2", "depth", "Age × slope", "Age", "Sigma"]
    assert "Age × slope" in training_report(training)


def test_cohorts_with_unlike_shapes_are_refused():
    method = trained("gompitz").model.method
    with pytest.raises(ValueError, match="not sound"):
        replace(method, terms=method.terms[1:])


def test_among_very_many_predictors_the_telling_one_is_still_found():
    rng, pipes = np.random.default_rng(0), town(800).sewers
    noise = {f"noise {number}": rng.normal(size=len(pipes)) for number in range(60)}
    pipes = pipes.assign(**noise, clue=town(800).sewer_truth["grade_0"] + rng.normal(size=len(pipes)))
    network = NetworkFields("pipe_id", "installed", predictors=[*noise, "clue"])
    sample = read_dataset(pipes, town(800).inspections, network, TOWN_INSPECTIONS, CLASSES, Settings())[0]
    fitted = Gompitz.fit(sample.sample, sample.network.traits, Settings("gompitz"), SILENT)
    assert len(fitted.terms) == 40
    assert any("clue" in estimate.label for estimate in fitted.cohorts[0].fit.estimates)
