"""scikit-learn's classification trees as plain arrays, checked against scikit-learn itself."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .arrays import Floats
from .coding import Codes
from .trees import Trees

_CHECKED_ROWS = 500


def from_forest(forest: Any, classes: int, codes: Codes) -> Trees:
    """Trees whose outputs add up to `predict_proba`, with a column also for a class that was never seen."""
    trees = _convert(forest.estimators_, forest.classes_, classes, codes.shape[1])
    return _checked(trees, forest.classes_, forest.predict_proba, codes)


def from_tree(tree: Any, codes: Codes) -> Trees:
    """One tree of two classes."""
    return _checked(_convert([tree], tree.classes_, 2, codes.shape[1]), tree.classes_, tree.predict_proba, codes)


def from_boosting(estimators: Sequence[Any], weights: Floats, codes: Codes) -> Trees:
    """Boosted trees of two classes, whose one output is the weighted share of votes for the second."""
    trees, shares = _convert(estimators, [0, 1], 2, codes.shape[1]), weights / weights.sum()
    of_node = np.repeat(shares, np.diff(trees.roots, append=len(trees.value)))
    leaning = np.concatenate([tree.tree_.value[:, 0].argmax(axis=1) for tree in estimators])

    def votes(some: Codes) -> Floats:
        return (shares @ np.array([tree.predict(some) for tree in estimators]))[:, None]

    return _checked(replace(trees, value=(leaning * of_node).astype(np.float32)[:, None]), [0], votes, codes)


def _checked(trees: Trees, outputs: Sequence[int], predict: Callable[[Codes], Floats], codes: Codes) -> Trees:
    some = codes[:: max(len(codes) // _CHECKED_ROWS, 1)]
    if not np.allclose(trees.evaluate(some)[0][:, outputs], predict(some), atol=1e-4):
        raise RuntimeError("The stored trees do not predict what scikit-learn predicts. Please report this.")
    return trees


def _convert(estimators: Sequence[Any], seen: Sequence[int], classes: int, features: int) -> Trees:
    converted = []
    for estimator in estimators:
        tree = estimator.tree_
        leaf = tree.children_left < 0
        children = np.where(
            leaf[:, None], np.arange(len(leaf))[:, None], np.c_[tree.children_left, tree.children_right]
        )
        value = np.zeros((len(leaf), classes))
        value[:, seen] = tree.value[:, 0] / tree.value[:, 0].sum(axis=1, keepdims=True) / len(estimators)
        converted.append(
            (np.where(leaf, 0, tree.feature), np.where(leaf, 0, np.floor(tree.threshold)), children, value)
        )
    return Trees.joined(features, classes, converted)
