"""Ids and categories."""

import unicodedata

import numpy as np
import pandas as pd

from ..arrays import Ints, Texts
from .column import Column, as_text


def read_ids(column: Column) -> Texts:
    return column.spread(np.array([as_text(value) for value in column.values.tolist()], dtype=object), None)


def match_ids(wanted: Texts, known: Texts) -> Texts:
    """The known id that each wanted one means, or None."""
    known_keys, keys = id_keys(wanted, known)
    spelling = np.full(len(known) + 1, None, dtype=object)
    spelling[known_keys] = known
    return spelling[keys]


def id_keys(wanted: Texts, known: Texts) -> tuple[Ints, Ints]:
    """A number for each known id, and for each wanted one the number of the id that it means; -1 for none.

    Letter case and leading zeros, which spreadsheets change, are ignored only where one known id fits.
    """
    keys, distinct = pd.factorize(np.concatenate([known, wanted]))
    known_keys, count = keys[: len(known)], keys[: len(known)].max(initial=-1) + 1
    meant = np.append(np.arange(len(distinct)), -1)
    if count < len(distinct):
        strays = list(map(_loose_id, distinct[count:]))
        fitting: dict[str, list[int]] = {text: [] for text in strays}
        for key, text in enumerate(map(_loose_id, distinct[:count])):
            if text in fitting:
                fitting[text].append(key)
        meant[count:-1] = [fitting[text][0] if len(fitting[text]) == 1 else -1 for text in strays]
    return known_keys, meant[keys[len(known) :]]


def _loose_id(text: str) -> str:
    return text.casefold().lstrip("0")


def category_key(value: object) -> str:
    return "".join(unicodedata.normalize("NFC", as_text(value)).casefold().split())


def read_categories(column: Column) -> pd.Categorical:
    """Categories that ignore case and spaces, each under its most common spelling."""
    texts = [as_text(value) for value in column.values.tolist()]
    keys = [category_key(text) for text in texts]
    spelling = {key: text for _, text, key in sorted(zip(column.rows_per_value, texts, keys, strict=True))}
    position = {key: index for index, key in enumerate(sorted(spelling))}
    codes = column.spread(np.array([position[key] for key in keys], dtype=np.int64), -1)
    return pd.Categorical.from_codes(codes, pd.Index([spelling[key] for key in position], dtype=object))
