"""The feature table of Winkler et al. (2018)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Flags, Ints
from ..columns import category_key
from ..network import trait_name
from ..ordering import digest
from .dataset import Dataset, Lives
from .linking import PREDECESSOR
from .materials import generations

LENGTH_COLUMN = "(pipe length)"
OWN_COLUMNS = [LENGTH_COLUMN, "(pipe lined)", "(pipe age)", "(breaks at the location)", "(breaks since renewal)"]
# The classifiers are slow, and learn little more from a table beyond this size.
MOST_BREAKS, _PIPES_PER_BREAK = 40_000, 15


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
    # Coding takes time for each category, and some of a city's pipes have only some of its streets.
    for name in features.select_dtypes("category"):
        features[name] = features[name].cat.remove_unused_categories()
    if material:
        features[material] = generations(features[material], lives.laid.astype(float))
    columns = lives.km * 1000, lives.is_lined, lives.age_of(slice(None), year), here, since_new
    for name, values in zip(OWN_COLUMNS, columns, strict=True):
        features[name] = values.astype(float)
    return features


def breaks_at_location(data: Dataset) -> Ints:
    """For each life, the breaks on it and its predecessors. Lining wipes the slate."""
    log = data.log
    earlier = log.row[(log.status == PREDECESSOR) & (log.time < data.records.last + 1)]
    return data.counts() + np.bincount(earlier, minlength=len(data.network))[data.lives.row] * ~data.lives.is_lined


def tabled_lives(data: Dataset, seed: int, most_breaks: int = MOST_BREAKS) -> Flags:
    """The lives that the classifiers learn from: all or, in a large city, a random share."""
    return data.lives.drawn(most_breaks / max(len(data.life), len(data.lives) / _PIPES_PER_BREAK), seed)


def paper_table(data: Dataset, names: list[str], seed: int = 0, most_breaks: int = MOST_BREAKS) -> PaperTable:
    """A break on a predecessor gets a row only if the log says when that pipe was laid."""
    log, lives, material = data.log, data.lives, trait_name(data.traits, "material")
    first_life, tabled = np.zeros(len(data.network), dtype=int), tabled_lives(data, seed, most_breaks)
    first_life[lives.row] = lives.first
    former = np.flatnonzero((log.status == PREDECESSOR) & (log.time < data.records.last + 1))
    events = pd.concat(
        [
            log.was.iloc[former].assign(
                life=first_life[log.row[former]], year=log.time[former].astype(int), former=True
            ),
            pd.DataFrame({"life": data.life, "year": data.year, "former": False}),
        ]
    )
    events = events[tabled[events["life"]]].assign(later=lambda found: ~found["former"])
    events = events.sort_values(["life", "later", "year", *log.was.columns], ignore_index=True)
    events["here"], events["since"] = events.groupby("life").cumcount(), events.groupby(["life", "former"]).cumcount()
    events = events[~events["former"] | (events["installed"] <= events["year"])]

    intact = data.current[tabled[data.current]]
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
    broke = np.arange(len(rows)) >= len(intact)
    # Samples and folds go by position, so the rows are put in an order that comes from their own values alone.
    others = digest(broke, *(features[name] for name in features if name != LENGTH_COLUMN))
    return PaperTable(features, broke, strata).take(np.lexsort((features[LENGTH_COLUMN], others)))
