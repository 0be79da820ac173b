"""Ids and categories."""

import unicodedata

import numpy as np
import pandas as pd

from ..arrays import Texts
from .column import Column, as_text


def read_ids(column: Column) -> Texts:
    return column.spread(np.array([as_text(value) for value in column.values.tolist()], dtype=object), None)


def match_ids(wanted: Texts, known: Texts) -> Texts:
    """The known id that each wanted one means, or None.

    Letter case and leading zeros, which spreadsheets change, are ignored only where one known id fits.
    """
    exact = set(known.tolist()) - {None}
    strays = set(wanted.tolist()) - exact - {None}
    if not strays:
        return wanted
    loose: dict[str, str | None] = {}
    for text in exact:
        key = _loose_id(text)
        loose[key] = None if key in loose else text
    meant = {text: loose.get(_loose_id(text)) for text in strays}
    return np.array([meant.get(text, text) for text in wanted.tolist()], dtype=object)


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
