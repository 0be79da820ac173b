"""What a run of the meter tool gives."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Ints
from ..fields.meters import Thresholds
from ..notes import Count
from .model import ProfileModel
from .quality import Quality
from .survey import Survey


@dataclass(frozen=True)
class Profiling:
    """`meters` has the output's fields for each meter once, in the order of `survey`, and its `billed` type.

    The output has the rows of the layer of meters, and then the meters without a location: `rows` says which meter
    each is. `model` is None where no meter has enough readings for a profile.
    """

    meters: pd.DataFrame
    rows: Ints
    alerts: pd.DataFrame
    survey: Survey
    model: ProfileModel | None
    applied: bool
    homes: dict[str, bool]
    limits: Thresholds
    quality: Quality
    notes: list[Count]

    @property
    def table(self) -> pd.DataFrame:
        return self.meters.iloc[self.rows].drop(columns="billed").reset_index(drop=True)

    @property
    def figures(self) -> dict[str, float]:
        return {
            "profiles": len(self.model.profiles) if self.model else 0,
            "stability": self.model.stability if self.model else np.nan,
            "alerts": self.alerts.any(axis=1).sum(),
            "leaks": self.alerts["leak"].sum(),
        }
