"""Each profile's week, with the spread of the meters that have it."""

import numpy as np
import pandas as pd

from ..fields.meters import PROFILE_HOURS
from .clock import WEEK_HOURS
from .result import Profiling
from .seasonal import min_max


def profile_hours(result: Profiling) -> pd.DataFrame:
    """A row for each profile and hour of the week."""
    numbers, hours = result.meters["profile"].to_numpy(dtype=float, na_value=np.nan), np.arange(WEEK_HOURS)
    parts = []
    for number, profile in enumerate(result.model.profiles if result.model else [], 1):
        members = numbers == number
        low, high, factor = np.full((3, WEEK_HOURS), np.nan)
        if members.any():
            weeks, means = result.survey.weeks[members], result.meters["daily_l"].to_numpy()[members, None] / 24
            low, high = np.percentile(min_max(weeks), [10, 90], axis=0)
            factor = np.maximum(1 + weeks / np.maximum(means, 1e-3), 0).mean(axis=0)
        columns = [
            number,
            profile.name,
            members.sum(),
            hours // 24 + 1,
            hours % 24,
            profile.mean,
            low,
            high,
            factor / factor.mean(),
        ]
        parts.append(pd.DataFrame({field.name: values for field, values in zip(PROFILE_HOURS, columns, strict=True)}))
    if not parts:
        return pd.DataFrame(columns=[field.name for field in PROFILE_HOURS])
    return pd.concat(parts, ignore_index=True).astype({"low": float, "high": float}).round(4)
