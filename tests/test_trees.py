from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from pipe_outlook.modelling.boosting import Boosting, boost
from pipe_outlook.modelling.cart import Growth, grow_forest, grow_tree
from pipe_outlook.modelling.progress import SILENT
from pipe_outlook.modelling.ranking import auc, capture_curve
from pipe_outlook.modelling.trees import Trees


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(0)
    codes = random.integers(0, 20, (2000, 4)).astype(np.uint8)
    return codes, codes[:, 0] / 4 + 2.0 * (codes[:, 1] > 9) * (codes[:, 2] > 4) + random.normal(size=2000)


@pytest.fixture(scope="module")
def forest(data):
    codes, target = data
    labels = np.digitize(target, [2, 4])
    return Trees.joined(4, 3, grow_forest(codes, labels, np.ones(2000), 3, Growth(), 8, 0, SILENT))


def test_what_the_features_moved_adds_up_to_the_output(forest):
    outputs, moved = forest.evaluate(np.random.default_rng(1).integers(0, 30, (700, 4)).astype(np.uint8))
    np.testing.assert_allclose(outputs.sum(axis=1), 1, atol=1e-6)
    np.testing.assert_allclose(moved.sum(axis=1), outputs[:, -1] - forest.value[forest.roots, -1].sum(), atol=1e-4)


def test_a_sweep_equals_evaluating_each_code(data, forest):
    codes, trees = data[0][:50].copy(), forest
    swept = trees.sweep(codes, 1, 22)
    for code in range(22):
        codes[:, 1] = code
        np.testing.assert_allclose(swept[:, code], trees.evaluate(codes)[0], atol=1e-6)


def test_minimal_depth_puts_the_strongest_feature_first_and_noise_last(forest):
    depths = forest.minimal_depths().mean(axis=0)
    assert (depths.argmin(), depths.argmax(), depths.min()) == (0, 3, 0)


@pytest.mark.parametrize(("array", "value"), [("children", 0), ("children", 10**6), ("feature", 4), ("roots", -1)])
def test_trees_that_would_loop_or_read_out_of_bounds_are_refused(forest, array, value):
    broken = getattr(forest, array).copy()
    broken[3] = value
    with pytest.raises(ValueError, match="not sound"):
        replace(forest, **{array: broken})


def test_the_booster_agrees_with_scikit_learn_on_squared_error(data):
    codes, target = data
    settings = Boosting(rounds=15, depth=3, ridge=5, min_gain=0, rate=0.2, row_share=1, feature_share=1)
    start = np.full((len(target), 1), target.mean())
    trees = boost(codes, start, lambda rows, now: (target[rows, None] - now, np.ones_like(now)), settings, 0, SILENT)
    oracle = HistGradientBoostingRegressor(
        learning_rate=0.2, max_iter=15, max_depth=3, l2_regularization=5, min_samples_leaf=1
    )
    np.testing.assert_allclose(
        (start + trees.evaluate(codes)[0])[:, 0], oracle.fit(codes, target).predict(codes), atol=1e-3
    )


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), max_size=30))
def test_auc_equals_scikit_learn(pairs):
    positive, scores = map(np.array, zip((True, 1), (False, 2), *pairs, strict=True))
    assert auc(positive, scores) == pytest.approx(roc_auc_score(positive, scores))


def test_tied_scores_are_captured_in_proportion():
    spent, found = capture_curve(np.array([1, 1, 2]), np.array([1.0, 1, 2]), np.array([1.0, 0, 3]))
    assert (spent.tolist(), found.tolist()) == ([0, 0.5, 1], [0, 0.75, 1])


@pytest.mark.parametrize("seed", range(5))
def test_a_tree_splits_as_scikit_learns_does(seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, [256, 40, 3, 2], (3000, 4)).astype(np.uint8)
    labels = np.digitize(codes @ [0.01, 0.05, 0.4, 0] + rng.normal(size=3000), [2, 3.5]).astype(np.uint8)
    weights = rng.uniform(0.2, 3, 3000)
    theirs = DecisionTreeClassifier(min_samples_split=60).fit(codes, labels, weights)
    ours = Trees.joined(4, 3, [grow_tree(codes, labels, weights, 3, Growth(node_size=60), rng)])
    assert len(ours.value) == theirs.tree_.node_count
    np.testing.assert_allclose(ours.evaluate(codes)[0], theirs.predict_proba(codes), atol=1e-6)


def test_a_forest_votes_as_scikit_learns_does():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, [100, 40, 3, 2, 9], (4000, 5)).astype(np.uint8)
    labels = np.digitize(codes @ [0.03, 0.05, 0.4, 0, 0] + rng.normal(size=4000), [2, 3.5])
    seen, unseen = slice(3000), slice(3000, None)
    forest = RandomForestClassifier(200, max_features=2, min_samples_split=55, random_state=0)
    theirs = forest.fit(codes[seen], labels[seen]).predict_proba(codes[unseen])
    ours = Trees.joined(
        5, 3, grow_forest(codes[seen], labels[seen], np.ones(3000), 3, Growth(2, node_size=55), 200, 0, SILENT)
    )
    assert np.abs(ours.evaluate(codes[unseen])[0] - theirs).mean() < 0.015
