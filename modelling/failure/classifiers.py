"""The four classifiers of Winkler et al. (2018)."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Flags, Floats, Ints
from ..boosting import Boosting, boost
from ..coding import MAX_LEVELS, Coder, Codes, encode, fit_coders
from ..errors import InputError
from ..progress import Progress
from ..sklearn_trees import from_forest, from_tree
from ..trees import Trees
from .paper import LENGTH_COLUMN, PaperTable

TREES, BOOSTED_DEPTH, LEARNING_RATE, LEAF_ROWS = 100, 5, 0.1, 5
# One least-squares tree on 0 and 1 makes the splits that Gini impurity does.
_ONE_TREE = Boosting(rounds=1, depth=BOOSTED_DEPTH, ridge=1e-9, min_gain=1e-6, rate=1, row_share=1, feature_share=1)
# The bins of length, as factors on the typical one. Finer ones would part pipes that differ only by their projection.
_LENGTH_STEPS = 1.15 ** np.arange(-29.5, 30)


@dataclass(frozen=True)
class Classifier:
    """The trees' outputs add up to the score: the mean share of breaks, or the weighted share of votes."""

    coders: list[Coder]
    trees: Trees

    @classmethod
    def fit(cls, table: PaperTable, method: str, seed: int, progress: Progress) -> "Classifier":
        progress.check()
        if table.broke.all() or not table.broke.any():
            raise InputError("There are too few pipes or breaks for the tree classifiers. Use boosted.")
        features = table.features.loc[:, table.features.notna().any()]
        steps = np.exp(np.log(features[LENGTH_COLUMN]).mean()) * _LENGTH_STEPS
        coders = [
            replace(coder, edges=steps, unknown=0) if coder.name == LENGTH_COLUMN else coder
            for coder in fit_coders(features, MAX_LEVELS, table.broke.astype(float))
        ]
        codes, broke, rng = encode(coders, features), table.broke, np.random.default_rng(seed)
        if method == "rusboost":
            return cls(coders, _adaboost(codes, broke, rng, progress))
        rows = balanced_rows(table, rng)
        if method == "adaboost":
            return cls(coders, _adaboost(codes[rows], broke[rows], None, progress))
        return cls(coders, _library_trees(method, codes[rows], broke[rows].astype(int), seed, progress))

    def score(self, features: pd.DataFrame) -> tuple[Floats, Floats]:
        """Each row's score from 0 to 1, and how far each coder's feature moved it."""
        outputs, moved = self.trees.evaluate(encode(self.coders, features))
        return outputs[:, -1].clip(0, 1), moved


def balanced_rows(table: PaperTable, rng: np.random.Generator) -> Ints:
    """All of the rarer class, and as many of the other, drawn from each material in proportion."""
    rare, common = sorted((np.flatnonzero(table.broke), np.flatnonzero(~table.broke)), key=len)
    by_stratum = common[np.lexsort((rng.random(len(common)), table.strata[common]))]
    return np.r_[rare, by_stratum[((np.arange(len(rare)) + rng.random()) * len(common) / len(rare)).astype(int)]]


def _library_trees(method: str, codes: Codes, broke: Ints, seed: int, progress: Progress) -> Trees:
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.tree import DecisionTreeClassifier

    # Leaves grow with the table, which bounds the size of the model file.
    leaf = max(LEAF_ROWS, len(codes) // 2000)
    if method == "tree":
        return from_tree(DecisionTreeClassifier(min_samples_leaf=4 * leaf, random_state=seed).fit(codes, broke), codes)
    forest = RandomForestClassifier(min_samples_leaf=leaf, random_state=seed, warm_start=True)
    for count in (TREES // 2, TREES):
        progress.check()
        forest.set_params(n_estimators=count).fit(codes, broke)
    return from_forest(forest, 2, codes)


def _adaboost(codes: Codes, broke: Flags, rng: np.random.Generator | None, progress: Progress) -> Trees:
    """Trees whose output is the weighted share of votes for a break. scikit-learn's take several times as long.

    With `rng` it is RUSBoost: each tree sees a fresh 50:50 sample, and is weighed on all rows. imbalanced-learn's stops
    at the first tree that is no better than chance, often after a few; this one draws again.
    """
    rare, common = sorted((np.flatnonzero(broke), np.flatnonzero(~broke)), key=len)
    weights, trees, says = np.ones(len(codes)), list[Trees](), list[float]()
    for _ in range(TREES):
        rows = np.r_[rare, rng.choice(common, len(rare), replace=False) if rng else common]
        tree = _weighted_tree(codes[rows], broke[rows], weights[rows], progress)
        wrong = (tree.evaluate(codes)[0][:, 0] > 0.5) != broke
        error = np.clip(weights @ wrong / len(codes), 1e-6, 0.5)
        if len(tree.roots) and (error < 0.5 or not trees):
            trees.append(tree)
            says.append(max(LEARNING_RATE * np.log((1 - error) / error), 1e-6))
            weights[wrong] *= np.exp(says[-1])
            weights /= weights.mean()
    votes = [
        (tree.feature, tree.cut, tree.children, (tree.value > 0.5) * say / sum(says))
        for tree, say in zip(trees, says, strict=True)
    ]
    return Trees.joined(codes.shape[1], 1, votes)


def _weighted_tree(codes: Codes, broke: Flags, weights: Floats, progress: Progress) -> Trees:
    """A tree whose values are the weighted shares of breaks; none where nothing can be split."""
    slopes = (weights * broke)[:, None], weights[:, None]
    return boost(codes, np.zeros((len(codes), 1)), lambda *_: slopes, _ONE_TREE, 0, progress.muted())
