"""Our kernels against the libraries that define them."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import silhouette_samples
from statsmodels.tsa.seasonal import MSTL, STL
from tslearn.metrics import dtw_path

from pipe_outlook.modelling.example.demand import invent_use
from pipe_outlook.modelling.meters import dtw
from pipe_outlook.modelling.meters.clustering import denoise, find_clusters
from pipe_outlook.modelling.meters.scores import meter_silhouettes
from pipe_outlook.modelling.meters.seasonal import representative_weeks, seasonal_components
from pipe_outlook.modelling.meters.shapes import profile_names
from pipe_outlook.modelling.meters.use_types import PENALTY, balanced_logistic
from pipe_outlook.modelling.progress import SILENT

BANDED = {"global_constraint": "sakoe_chiba", "sakoe_chiba_radius": dtw.BAND}


@pytest.mark.parametrize("weeks", [2, 3, 4, 11, 12, 39])
def test_seasonal_components_equal_statsmodels(weeks):
    kinds = np.array(["household", "industry"], dtype=object)
    series = invent_use(kinds, np.datetime64("2025-01-01T05"), weeks * 168, np.random.default_rng(weeks))
    series[1] += 50_000 + np.arange(weeks * 168)
    for ours, row in zip(seasonal_components(series.T).T, series, strict=True):
        # MSTL refuses just two periods. With one period it is this STL.
        theirs = (MSTL(row, periods=168) if weeks > 2 else STL(row, 168, seasonal=11)).fit().seasonal
        assert np.abs(ours - theirs).max() < 1e-4 * np.abs(theirs).max()


def test_the_week_begins_on_monday_wherever_the_readings_begin():
    firsts = np.array(["2025-01-01T05", "2025-02-23T23"], dtype="datetime64[h]")
    hours = firsts[:, None] + np.arange(9 * 168)
    use = ((hours - np.datetime64("2024-12-31T07")).astype(int) % 168 == 0).astype(np.float32)
    assert representative_weeks(use, np.ones(use.shape), firsts.astype(int)).argmax(axis=1).tolist() == [31, 31]


def test_distances_and_barycentres_equal_tslearn():
    random = np.random.default_rng(0)
    series, centres = random.random((130, 168)), random.random((2, 168))
    paths = [[dtw_path(centre, row, **BANDED) for centre in centres] for row in series]
    assert dtw.distances(series, centres) == pytest.approx(np.array([[d for _, d in row] for row in paths]), rel=1e-4)
    matched = np.array(
        [(hour, row[other]) for row, found in zip(series[1:], paths[1:], strict=True) for hour, other in found[1][0]]
    )
    hours = matched[:, 0].astype(int)
    moved = dtw.barycentres(series.astype(np.float32), np.r_[0, np.ones(129, dtype=int)], centres)
    assert moved[1] == pytest.approx(np.bincount(hours, matched[:, 1]) / np.bincount(hours), rel=1e-4)


def test_pca_and_silhouettes_equal_scikit_learn():
    random = np.random.default_rng(0)
    weeks, labels = random.random((60, 168)), np.r_[3, random.integers(3, size=59)]
    pca, (rebuilt, kept) = PCA(0.95).fit(weeks), denoise(weeks)
    assert kept == pca.n_components_
    assert rebuilt == pytest.approx(pca.inverse_transform(pca.transform(weeks)), abs=1e-5)
    distance = dtw.distances(weeks, weeks)
    assert meter_silhouettes(distance, labels) == pytest.approx(
        silhouette_samples(distance, labels, metric="precomputed"), abs=1e-5
    )


@pytest.mark.parametrize("noise", [0, 2])
def test_the_logistic_regression_equals_scikit_learn(noise):
    rng = np.random.default_rng(0)
    traits = rng.normal(size=(300, 8))
    is_home = traits[:, 0] + noise * rng.normal(size=300) > -1.2
    theirs = LogisticRegression(C=1 / PENALTY, class_weight="balanced", tol=1e-10).fit(traits, is_home)
    assert np.r_[balanced_logistic(traits, is_home)] == pytest.approx(
        np.r_[theirs.coef_[0], theirs.intercept_], abs=1e-5
    )


def test_noise_forms_no_groups_and_copies_form_one_profile():
    weeks = np.random.default_rng(0).random((120, 168)).astype(np.float32)
    assert not find_clusters(weeks, 0, 0, SILENT).has_groups
    assert len(find_clusters(np.repeat(weeks[:1], 9, axis=0), 0, 0, SILENT).centres) == 1


def test_names_tell_days_and_hours():
    weeks = np.zeros((5, 7, 24))
    weeks[0, :5, 8:18] = weeks[1, :, 22:] = weeks[1, :, :4] = weeks[2, 5:, 10:24] = weeks[3:, 1:6, 9:12] = 1
    weeks[3:, 1:6, 16:20] = 2
    assert profile_names(weeks.reshape(5, 168)) == [
        "weekday, 8 to 18",
        "every day, 22 to 4",
        "weekend, 10 to 24",
        "Tue to Sat, 9 to 12 and 16 to 20, peak at 16",
        "Tue to Sat, 9 to 12 and 16 to 20, peak at 16 (2)",
    ]
