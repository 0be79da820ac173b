import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from towns import town, train_on, trained

from pipe_outlook.modelling.sewer.ideal import fit_grading_errors, study_repeats
from pipe_outlook.modelling.sewer.metrics import score, score_random
from pipe_outlook.modelling.sewer.rules import by_shares
from pipe_outlook.modelling.sewer.validation import area_folds, one_per_pipe, scattered_folds


def test_k_figures_on_a_table_worked_out_by_arithmetic():
    confusion = np.array([[30, 10, 10], [5, 15, 5], [5, 0, 20]])
    inspected, predicted = (np.repeat(index.ravel(), confusion.ravel()) for index in np.indices((3, 3)))
    found = score(inspected, np.full(100, 60), np.tile([0.6, 0.2], (100, 1)), predicted)
    np.testing.assert_allclose(found.k, [10, 15, 5, 10, 15, 5, 60, 60, 80, 20, 20, 20])
    assert found.k_network == pytest.approx(np.sqrt(350 / 3))
    assert found.k_pipe == pytest.approx(np.sqrt(4800 / 6))
    assert found.rps == pytest.approx((0.26 + 0.19) / 2)


def test_figures_that_do_not_apply_are_empty():
    found = score(np.array([0, 1]), np.array([10, 20]), np.array([[0.1], [0.9]]), np.array([0, 1]))
    assert np.isnan(found.k).tolist() == [0, 1, 0, 1, 1, 1, 0, 1, 0, 1, 0, 0]
    assert found.k_pipe == 0


def test_the_random_model_is_right_a_third_of_the_time():
    np.testing.assert_allclose(score_random(trained().dataset.sample).k[6:], 100 / 3)


def test_grading_errors_are_recovered_from_pairs():
    joint = np.array([[0.45, 0.04, 0.01], [0.04, 0.22, 0.04], [0.01, 0.04, 0.15]])
    errors, shares = joint / joint.sum(axis=0), joint.sum(axis=0)
    found, found_shares = fit_grading_errors(errors @ np.diag(shares) @ errors.T)
    np.testing.assert_allclose(found, errors, atol=1e-9)
    np.testing.assert_allclose(found_shares, shares)


def test_copied_grades_give_no_ideal_model():
    assert 70 < study_repeats(trained().dataset.sample).ideal.k[8] < 100
    inspections = town().inspections
    copied = inspections.assign(grade=inspections.groupby("pipe_id")["grade"].transform("first"))
    repeats = study_repeats(train_on(inspections=copied).dataset.sample)
    assert repeats.copied
    assert repeats.ideal is None


@given(arrays(float, (25, 3), elements=st.floats(0, 1)))
def test_the_shares_rule_gives_the_expected_counts(chances):
    worse = -np.sort(-chances, axis=1)
    classes = by_shares(worse, np.zeros(25, dtype=int), np.arange(25))
    assert [(classes > level).sum() for level in range(3)] == [round(total) for total in map(np.sum, worse.T)]


def test_folds_never_split_a_pipe_and_areas_lie_apart():
    sample = trained().dataset.sample
    scored, distances = one_per_pipe(sample, 0), []
    for folds in (scattered_folds(sample, scored, 0), area_folds(sample, scored)):
        assert sum(fold.test.sum() for fold in folds) == len(set(sample.pipes.pipe))
        for fold in folds:
            assert not set(sample.pipes.pipe[fold.train]) & set(sample.pipes.pipe[fold.test])
        gaps = sample.pipes.centres[folds[0].test][:, None] - sample.pipes.centres[folds[0].train]
        distances.append(np.median(np.linalg.norm(gaps, axis=2).min(axis=1)))
    assert distances[1] > 2.5 * distances[0]
