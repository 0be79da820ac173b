"""scikit-learn's classification trees as plain arrays, checked against scikit-learn itself."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .coding import Codes
from .trees import Trees

_CHECKED_ROWS = 500


def from_forest(forest: Any, classes: int, codes: Codes) -> Trees:
    """Trees whose outputs add up to `predict_proba`, with a column also for a class that was never seen."""
    trees = _convert(forest.estimators_, forest.classes_, classes, codes.shape[1])
    some = codes[:: max(len(codes) // _CHECKED_ROWS, 1)]
    if not np.allclose(trees.evaluate(some)[0][:, forest.classes_], forest.predict_proba(some), atol=1e-4):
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
