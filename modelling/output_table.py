"""From arrays to a table of declared output fields."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .arrays import Floats, Ints
from .fields import Field


def spread(values: NDArray[Any], rows: Ints, count: int) -> NDArray[Any]:
    """The values of some of `count` rows, with the others empty."""
    whole = np.full(count, None) if values.dtype == object else np.full(count, np.nan)
    whole[rows] = values
    return whole


def whole_numbers(values: Floats | Ints) -> pd.Series:
    """NaN becomes empty."""
    return pd.Series(pd.arrays.IntegerArray(np.nan_to_num(values).astype(np.int64), np.isnan(values)))


def table_of(fields: Sequence[Field], columns: Mapping[str, NDArray[Any]], index: pd.Index) -> pd.DataFrame:
    def typed(field: Field) -> pd.Series:
        values = columns[field.name]
        if field.kind is int:
            return whole_numbers(values)
        return pd.Series(values, dtype=object if field.kind is str else float, copy=False)

    table = pd.DataFrame({field.name: typed(field) for field in fields}, copy=False)
    table.index = index
    return table
