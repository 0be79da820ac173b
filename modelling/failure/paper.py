"""The feature table and the four classifiers of Winkler et al. (2018)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Flags, Floats, Ints
from ..coding import MAX_LEVELS, Coder, Codes, encode, fit_coders
from ..columns import category_key
from ..errors import InputError
from ..network import trait_name
from ..progress import Progress
from ..sklearn_trees import from_boosting, from_forest, from_tree
from ..trees import Trees
from .dataset import Dataset, Lives
from .linking import PREDECESSOR
from .materials import generations

TREES, BOOSTED_DEPTH, LEARNING_RATE, LEAF_ROWS = 100, 5, 0.1, 5
OWN_COLUMNS = ["pipe length", "pipe lined", "pipe age", "breaks at the location", "breaks since renewal"]


@dataclass(frozen=True)
class PaperTable:
    """One intact row per pipe and one row per break. `strata` are the material generations."""

    features: pd.DataFrame
    broke: Flags
    strata: Ints

    def take(self, rows: Ints) -> "PaperTable":
        return PaperTable(self.features.iloc[rows], self.broke[rows], self.strata[rows])


def describe(
    lives: Lives, names: list[str], material: str, year: int | Ints, here: Ints, since_new: Ints
) -> pd.DataFrame:
    features = lives.values[names].copy()
    if material:
        features[material] = generations(features[material], lives.laid.astype(float))
    columns = lives.km * 1000, lives.is_lined, lives.age_of(slice(None), year), here, since_new
    for name, values in zip(OWN_COLUMNS, columns, strict=True):
        features[f"({name})"] = values.astype(float)
    return features


def breaks_at_location(data: Dataset) -> Ints:
    """For each life, the breaks on it and its predecessors. Lining wipes the slate."""
    log = data.log
    earlier = log.row[(log.status == PREDECESSOR) & (log.time < data.records.last + 1)]
    return data.counts() + np.bincount(earlier, minlength=len(data.network))[data.lives.row] * ~data.lives.is_lined


def paper_table(data: Dataset, names: list[str]) -> PaperTable:
    """A break on a predecessor gets a row only if the log says when that pipe was laid."""
    log, lives, material = data.log, data.lives, trait_name(data.traits, "material")
    first_life = np.zeros(len(data.network), dtype=int)
    first_life[lives.row[~lives.is_lined]] = np.flatnonzero(~lives.is_lined)
    former = np.flatnonzero((log.status == PREDECESSOR) & (log.time < data.records.last + 1))
    events = pd.concat(
        [
            log.was.iloc[former].assign(
                life=first_life[log.row[former]], year=log.time[former].astype(int), former=True
            ),
            pd.DataFrame({"life": data.life, "year": data.year, "former": False}),
        ]
    ).sort_values(["life", "former", "year"], ascending=[True, False, True], ignore_index=True)
    events["here"], events["since"] = events.groupby("life").cumcount(), events.groupby(["life", "former"]).cumcount()
    events = events[~events["former"] | (events["installed"] <= events["year"])]

    intact = np.sort(data.current)
    rows = lives.take(np.r_[intact, events["life"]])
    replaced = len(intact) + np.flatnonzero(events["former"])
    was = events[events["former"]]
    rows.laid[replaced] = rows.born[replaced] = was["installed"]
    if diameter := trait_name(data.traits, "diameter"):
        rows.values.loc[replaced, diameter] = np.where(
            was["diameter"].isna(), rows.values[diameter][replaced], was["diameter"]
        )
    if material:
        spelling = {category_key(name): name for name in rows.values[material].cat.categories}
        kinds = rows.values[material].to_numpy(dtype=object, copy=True)
        kinds[replaced] = [
            None if pd.isna(name) else spelling.setdefault(category_key(name), name) for name in was["material"]
        ]
        rows.values[material] = pd.Categorical(kinds)
    year = np.r_[np.full(len(intact), data.records.last), events["year"]]
    here, since = np.r_[breaks_at_location(data)[intact], events["here"]], np.r_[data.counts()[intact], events["since"]]
    features = describe(rows, names, material if material in names else "", year, here, since)
    strata = features[material].cat.codes.to_numpy() if material in names else np.zeros(len(rows), dtype=int)
    return PaperTable(features, np.arange(len(rows)) >= len(intact), strata)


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
        coders = fit_coders(features, MAX_LEVELS, table.broke.astype(float))
        codes, rng = encode(coders, features), np.random.default_rng(seed)
        if method == "rusboost":
            return cls(coders, _rusboost(codes, table.broke, rng, progress))
        rows = balanced_rows(table, rng)
        return cls(coders, _library_trees(method, codes[rows], table.broke[rows].astype(int), seed))

    def score(self, features: pd.DataFrame) -> tuple[Floats, Floats]:
        """Each row's score from 0 to 1, and how far each coder's feature moved it."""
        outputs, moved = self.trees.evaluate(encode(self.coders, features))
        return outputs[:, -1].clip(0, 1), moved


def balanced_rows(table: PaperTable, rng: np.random.Generator) -> Ints:
    """All of the rarer class, and as many of the other, drawn from each material in proportion."""
    rare, common = sorted((np.flatnonzero(table.broke), np.flatnonzero(~table.broke)), key=len)
    by_stratum = common[np.lexsort((rng.random(len(common)), table.strata[common]))]
    return np.r_[rare, by_stratum[((np.arange(len(rare)) + rng.random()) * len(common) / len(rare)).astype(int)]]


def _tree(seed: int, **settings: int) -> Any:
    from sklearn.tree import DecisionTreeClassifier

    return DecisionTreeClassifier(random_state=seed, **settings)


def _library_trees(method: str, codes: Codes, broke: Ints, seed: int) -> Trees:
    from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier

    # Leaves grow with the table, which bounds the size of the model file.
    leaf = max(LEAF_ROWS, len(codes) // 2000)
    if method == "tree":
        return from_tree(_tree(seed, min_samples_leaf=4 * leaf).fit(codes, broke), codes)
    if method == "forest":
        return from_forest(
            RandomForestClassifier(TREES, min_samples_leaf=leaf, random_state=seed).fit(codes, broke), 2, codes
        )
    boosted = AdaBoostClassifier(
        _tree(seed, max_depth=BOOSTED_DEPTH), n_estimators=TREES, learning_rate=LEARNING_RATE, random_state=seed
    )
    if getattr(boosted, "algorithm", "") == "SAMME.R":
        boosted.set_params(algorithm="SAMME")
    boosted.fit(codes, broke)
    return from_boosting(boosted.estimators_, boosted.estimator_weights_[: len(boosted.estimators_)], codes)


def _rusboost(codes: Codes, broke: Flags, rng: np.random.Generator, progress: Progress) -> Trees:
    """AdaBoost in which each tree sees a fresh 50:50 sample, and is weighed on all rows.

    imbalanced-learn's stops at the first tree that is no better than chance, often after a few; this one draws again.
    """
    rare, common = sorted((np.flatnonzero(broke), np.flatnonzero(~broke)), key=len)
    weights, numbers = np.full(len(codes), 1 / len(codes)), codes.astype(np.float32)
    trees, says = list[Any](), list[float]()
    for _ in range(TREES):
        progress.check()
        rows = np.r_[rare, rng.choice(common, len(rare), replace=False)]
        tree = _tree(int(rng.integers(2**31)), max_depth=BOOSTED_DEPTH).fit(
            numbers[rows], broke[rows].astype(int), weights[rows]
        )
        wrong = tree.tree_.value[:, 0].argmax(axis=1)[tree.apply(numbers, check_input=False)] != broke
        error = np.clip(weights @ wrong, 1e-6, 0.5)
        if error < 0.5 or not trees:
            trees.append(tree)
            says.append(max(LEARNING_RATE * np.log((1 - error) / error), 1e-6))
            weights *= np.exp(says[-1] * wrong)
            weights /= weights.sum()
    return from_boosting(trees, np.array(says), codes)
