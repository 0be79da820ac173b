"""Which features are one pipe, and an order of the pipes that hangs on neither their rows nor their ids.

Folds and subsamples are drawn in that order, so sorting a layer or respelling its ids changes no result.
"""

import numpy as np
import pandas as pd

from .arrays import Floats, Ints, Texts

# No street runs at this angle, so only pipes with one centre are equally far along it.
_OBLIQUE = np.array([np.cos(1), np.sin(1)])


def along(centres: Floats) -> Floats:
    """One number for each place; infinite without one."""
    return np.nan_to_num(centres[:, 0] * _OBLIQUE[0] + centres[:, 1] * _OBLIQUE[1], nan=np.inf, posinf=np.inf)


def own_order(centres: Floats, years: Floats, values: pd.DataFrame, last_resort: Texts | Ints) -> Ints:
    """Rows by place, then by year and traits. `last_resort` orders those that are alike in all of that."""
    places = along(centres)
    order = np.argsort(places)
    as_next = np.append(places[order[1:]] == places[order[:-1]], False)
    tied = np.flatnonzero(as_next | np.roll(as_next, 1))
    rows = np.sort(order[tied])
    columns = [_sortable(column.iloc[rows]) for _, column in values.items()]
    keys = [pd.factorize(last_resort[rows], sort=True)[0], *columns[::-1], years[rows], places[rows]]
    order[tied] = rows[np.lexsort(keys)]
    return order


def identify(ids: Texts, id_codes: Ints, installed: Floats, centres: Floats, values: pd.DataFrame) -> Ints:
    """A number for each feature's pipe, in the pipes' own order. `id_codes` number the ids, with 0 for none.

    Features are one pipe if they share an id and a year or, lacking an id, a place and every trait.
    """
    keys = id_codes * 10_000 + np.nan_to_num(installed).astype(np.int64)
    unnamed = np.flatnonzero(id_codes == 0)
    keys[unnamed] = -1 - unnamed
    placed = unnamed[~np.isnan(centres[unnamed, 0])]
    described = values.iloc[placed].set_axis(range(values.shape[1]), axis=1)
    described = described.assign(x=centres[placed, 0], y=centres[placed, 1], installed=installed[placed])
    keys[placed] = -1 - len(keys) - pd.factorize(pd.util.hash_pandas_object(described, index=False))[0]
    order, pipe = own_order(centres, installed, values, ids), np.empty(len(keys), dtype=np.int64)
    pipe[order] = pd.factorize(keys[order])[0]
    return pipe


def _sortable(column: pd.Series) -> Floats:
    return np.asarray(column.cat.codes if isinstance(column.dtype, pd.CategoricalDtype) else column)
