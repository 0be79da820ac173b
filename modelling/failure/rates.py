"""The break rates that were observed, by material and age."""

import numpy as np
import pandas as pd

from ..limits import MAX_AGE
from ..network import trait_name
from .dataset import Dataset

AGE_STEP = 10


def observed_rates(data: Dataset) -> pd.DataFrame:
    """The `breaks` and `km_years` of each `material` and band of `age`, which is the band's middle."""
    lives, material, bands = data.lives, trait_name(data.traits, "material"), MAX_AGE // AGE_STEP + 1
    values = lives.values[material] if material else pd.Series(pd.Categorical([None] * len(lives)))
    names = [*values.cat.categories, "unknown" if material else "all pipes", "lined"]
    kind = np.where(lives.is_lined, len(names) - 1, np.where(values.isna(), len(names) - 2, values.cat.codes)).astype(
        int
    )
    size = len(names) * bands
    breaks = np.bincount(kind[data.life] * bands + lives.age_of(data.life, data.year) // AGE_STEP, minlength=size)
    km_years = np.zeros(size)
    for year in data.records.logged:
        km_years += np.bincount(kind * bands + lives.age_of(slice(None), year) // AGE_STEP, data.exposure(year), size)
    ages = np.tile((np.arange(bands) + 0.5) * AGE_STEP, len(names))
    cells = pd.DataFrame({"material": np.repeat(names, bands), "age": ages, "breaks": breaks, "km_years": km_years})
    return cells[km_years > 0]
