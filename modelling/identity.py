"""Which features are one pipe, and an order of the pipes that hangs on neither their rows nor their ids.

Folds and subsamples are drawn in that order, so sorting a layer or respelling its ids changes no result.
"""

import numpy as np
import pandas as pd

from .arrays import Floats, Ints, Texts
from .ordering import along, digest, ranks_by


def own_order(centres: Floats, years: Floats, values: pd.DataFrame, last_resort: Texts | Ints) -> Ints:
    """Rows by place, then by year and traits. `last_resort` orders those that are alike in all of that."""
    ranks = ranks_by(along(centres), years, *(_sortable(column) for _, column in values.items()))
    tied, among_equals = np.flatnonzero(np.bincount(ranks)[ranks] > 1), np.zeros(len(ranks), dtype=np.int64)
    among_equals[tied] = pd.factorize(last_resort[tied], sort=True)[0] + 1
    return np.argsort(ranks * (len(ranks) + 1) + among_equals, kind="stable")


def identify(ids: Texts, id_codes: Ints, installed: Floats, centres: Floats, values: pd.DataFrame) -> Ints:
    """A number for each feature's pipe, in the pipes' own order. `id_codes` number the ids, with 0 for none.

    Features are one pipe if they share an id and a year or, lacking an id, a place and every trait.
    """
    keys = id_codes * 10_000 + np.nan_to_num(installed).astype(np.int64)
    unnamed = np.flatnonzero(id_codes == 0)
    keys[unnamed] = -1 - unnamed
    placed = unnamed[~np.isnan(centres[unnamed, 0])]
    described = digest(*centres[placed].T, installed[placed], *(column.iloc[placed] for _, column in values.items()))
    keys[placed] = -1 - len(keys) - pd.factorize(described)[0]
    order, pipe = own_order(centres, installed, values, ids), np.empty(len(keys), dtype=np.int64)
    pipe[order] = pd.factorize(keys[order])[0]
    return pipe


def _sortable(column: pd.Series) -> Floats:
    return np.asarray(column.cat.codes if isinstance(column.dtype, pd.CategoricalDtype) else column)
