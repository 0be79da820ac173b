"""The four classifiers of Winkler et al. (2018)."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Flags, Floats, Ints
from ..cart import Growth, grow_forest, grow_tree
from ..coding import MAX_LEVELS, Coder, Codes, encode, fit_coders
from ..errors import InputError
from ..progress import Progress
from ..trees import Tree, Trees
from .paper import LENGTH_COLUMN, PaperTable

TREES, BOOSTED_DEPTH, LEARNING_RATE, LEAF_ROWS = 100, 5, 0.1, 5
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
        if method != "rusboost":
            rows = balanced_rows(table, rng)
            codes, broke = codes[rows], broke[rows]
        if method in ("rusboost", "adaboost"):
            trees = _adaboost(codes, broke, method == "rusboost", rng, progress)
        else:
            # Leaves grow with the table, which bounds the size of the model file.
            leaf = max(LEAF_ROWS, len(codes) // 2000)
            ones = np.ones(len(codes))
            if method == "forest":
                growth = Growth(tried=int(codes.shape[1] ** 0.5), leaf=leaf)
                trees = grow_forest(codes, broke, ones, 2, growth, TREES, seed, progress.muted())
            else:
                trees = [grow_tree(codes, broke, ones, 2, Growth(leaf=4 * leaf), rng)]
        return cls(coders, Trees.joined(len(coders), 1, [(*tree[:3], tree[3][:, 1:]) for tree in trees]))

    def score(self, features: pd.DataFrame) -> tuple[Floats, Floats]:
        """Each row's score from 0 to 1, and how far each coder's feature moved it."""
        outputs, moved = self.trees.evaluate(encode(self.coders, features))
        return outputs[:, -1].clip(0, 1), moved


def balanced_rows(table: PaperTable, rng: np.random.Generator) -> Ints:
    """All of the rarer class, and as many of the other, drawn from each material in proportion."""
    rare, common = sorted((np.flatnonzero(table.broke), np.flatnonzero(~table.broke)), key=len)
    by_stratum = common[np.lexsort((rng.random(len(common)), table.strata[common]))]
    return np.r_[rare, by_stratum[((np.arange(len(rare)) + rng.random()) * len(common) / len(rare)).astype(int)]]


def _adaboost(codes: Codes, broke: Flags, resampled: bool, rng: np.random.Generator, progress: Progress) -> list[Tree]:
    """Trees whose outputs add up to the weighted share of votes for each class.

    If `resampled` it is RUSBoost: each tree sees a fresh 50:50 sample, and is weighed on all rows. imbalanced-learn's
    stops at the first tree that is no better than chance, often after a few; this one draws again.
    """
    rare, common = sorted((np.flatnonzero(broke), np.flatnonzero(~broke)), key=len)
    weights, trees, says = np.ones(len(codes)), list[Tree](), list[float]()
    for _ in range(TREES):
        progress.check()
        rows = np.r_[rare, rng.choice(common, len(rare), replace=False) if resampled else common]
        tree = grow_tree(codes[rows], broke[rows], weights[rows], 2, Growth(depth=BOOSTED_DEPTH), rng)
        wrong = (Trees.joined(codes.shape[1], 2, [tree]).evaluate(codes)[0][:, 1] > 0.5) != broke
        error = np.clip(weights @ wrong / len(codes), 1e-6, 0.5)
        if error < 0.5 or not trees:
            trees.append(tree)
            says.append(max(LEARNING_RATE * np.log((1 - error) / error), 1e-6))
            weights[wrong] *= np.exp(says[-1])
            weights /= weights.mean()
    return [(*tree[:3], (tree[3] > 0.5) * say / sum(says)) for tree, say in zip(trees, says, strict=True)]
