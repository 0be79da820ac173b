"""Turning traits into small whole numbers, which is what trees and lookup tables work on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .arrays import Floats, Ints
from .columns import category_key

Codes = NDArray[np.uint8]
MAX_LEVELS = 250
# Fewer rows than this say too little about a category, or about a value being empty.
MIN_ROWS = 8


def quantile_edges(numbers: Floats, bins: int) -> Floats:
    """Edges between bins of about equal count, midway between values so that rounding moves none across."""
    distinct, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    between = (distinct[1:] + distinct[:-1]) / 2
    if len(distinct) <= bins:
        return between
    last = np.searchsorted(np.cumsum(counts), np.arange(1, bins) * counts.sum() / bins)
    return between[np.unique(last.clip(max=len(between) - 1))]


def per_category(values: pd.Series, work: Callable[[Any], object], empty: object, dtype: type) -> NDArray[Any]:
    """`work` on each row's category. It sees only those that occur, as a chunk has few of a large field's."""
    categories = values.array
    codes, present = pd.factorize(categories.codes)
    names = categories.categories.to_numpy()
    return np.array([empty if code < 0 else work(names[code]) for code in present.tolist()], dtype=dtype)[codes]


def level_positions(values: pd.Series, levels: list[str]) -> Ints:
    """Each row's position among category keys, or -1."""
    position = {key: index for index, key in enumerate(levels)}
    return per_category(values, lambda name: position.get(category_key(name), -1), -1, int)


@dataclass(frozen=True)
class Coder:
    """The codes of one trait: a number's bin between `edges`, or a category's place in `levels`.

    `unknown` is the code for empty, rare and unseen values.
    """

    name: str
    is_category: bool
    edges: Floats
    levels: list[str]
    unknown: int

    def __post_init__(self) -> None:
        if not 0 <= self.unknown < self.size <= 256:
            raise ValueError("codes out of range")

    @property
    def size(self) -> int:
        return len(self.levels) if self.is_category else len(self.edges) + 2

    @classmethod
    def fit(cls, values: pd.Series, bins: int, order_by: Floats) -> "Coder":
        """Categories are put in the order of their mean of `order_by`, so that one cut parts like from unlike."""
        name = str(values.name)
        if not isinstance(values.dtype, pd.CategoricalDtype):
            numbers = values.to_numpy()
            edges = quantile_edges(numbers, bins)
            empty = np.isnan(numbers)
            if empty.sum() >= MIN_ROWS:
                return cls(name, False, edges, [], 0)
            return cls(name, False, edges, [], int(np.searchsorted(edges, np.median(numbers[~empty]))) + 1)
        codes = values.cat.codes.to_numpy().astype(np.int64) + 1
        sizes, sums = np.bincount(codes)[1:], np.bincount(codes, order_by)[1:]
        common = [code for code in np.argsort(-sizes, kind="stable")[:MAX_LEVELS] if sizes[code] >= MIN_ROWS]
        categories = values.cat.categories
        means = {category_key(categories[code]): sums[code] / sizes[code] for code in common} | {"": order_by.mean()}
        levels = sorted(means, key=lambda key: (means[key], key))
        return cls(name, True, np.empty(0), levels, levels.index(""))

    def encode(self, values: pd.Series) -> Codes:
        if self.is_category:
            positions = level_positions(values, self.levels)
            return np.where(positions < 0, self.unknown, positions).astype(np.uint8)
        numbers = values.to_numpy()
        return np.where(np.isnan(numbers), self.unknown, np.searchsorted(self.edges, numbers) + 1).astype(np.uint8)


def fit_coders(values: pd.DataFrame, bins: int, order_by: Floats) -> list[Coder]:
    return [Coder.fit(values[name], bins, order_by) for name in values.columns]


def encode(coders: list[Coder], values: pd.DataFrame) -> Codes:
    codes = np.empty((len(values), len(coders)), dtype=np.uint8)
    for index, coder in enumerate(coders):
        codes[:, index] = coder.encode(values[coder.name])
    return codes
