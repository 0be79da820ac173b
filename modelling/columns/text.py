"""Ids and categories."""

import re
import unicodedata
from itertools import repeat

import numpy as np
import pandas as pd

from ..arrays import Ints, Texts
from .column import Column, as_text, as_texts

_MARKS = ".,' \u00a0"
_GROUPED = re.compile(rf"[1-9]\d{{0,2}}([{_MARKS}])\d{{3}}(\1\d{{3}})*")


def read_ids(column: Column) -> Texts:
    return column.spread(np.fromiter(as_texts(column.values), object, len(column.values)), None)


def match_ids(wanted: Texts, known: Texts) -> Texts:
    """The known id that each wanted one means, or None."""
    known_keys, keys = id_keys(wanted, known)
    spelling = np.full(len(known) + 1, None, dtype=object)
    spelling[known_keys] = known
    return spelling[keys]


def id_keys(wanted: Texts, known: Texts) -> tuple[Ints, Ints]:
    """A number for each known id, and for each wanted one the number of the id that it means; -1 for none.

    Letter case, leading zeros and thousands marks, which spreadsheets change, are ignored only where one known id fits.
    """
    keys, distinct = pd.factorize(np.concatenate([known, wanted]))
    known_keys, count = keys[: len(known)], keys[: len(known)].max(initial=-1) + 1
    meant = np.append(np.arange(len(distinct)), -1)
    if count < len(distinct):
        strays, loose = _loosened(distinct[count:].tolist()), _loosened(distinct[:count].tolist())
        fitting: dict[str, list[int]] = {text: [] for text in strays}
        for key in np.flatnonzero(np.fromiter(map(fitting.__contains__, loose), bool, count)).tolist():
            fitting[loose[key]].append(key)
        meant[count:-1] = [fitting[text][0] if len(fitting[text]) == 1 else -1 for text in strays]
    return known_keys, meant[keys[len(known) :]]


def _loosened(ids: list[str]) -> list[str]:
    joined = "".join(ids)
    if any(mark in joined for mark in _MARKS):
        ids = [text.replace(match[1], "") if (match := _GROUPED.fullmatch(text)) else text for text in ids]
    return list(map(str.lstrip, map(str.casefold, ids), repeat("0")))


def category_key(value: object) -> str:
    return "".join(unicodedata.normalize("NFC", as_text(value)).casefold().split())


def read_categories(column: Column) -> pd.Categorical:
    """Categories that ignore case and spaces, each under its most common spelling."""
    texts = as_texts(column.values)
    keys = [category_key(text) for text in texts]
    spelling = {key: text for _, text, key in sorted(zip(column.rows_per_value, texts, keys, strict=True))}
    position = {key: index for index, key in enumerate(sorted(spelling))}
    codes = column.spread(np.array([position[key] for key in keys], dtype=np.int64), -1)
    return pd.Categorical.from_codes(codes, pd.Index([spelling[key] for key in position], dtype=object))
