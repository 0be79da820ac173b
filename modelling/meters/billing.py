"""The user's layer of meters: which readings each row has, its register factor, and whether it is billed as a home."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Flags, Floats, Texts
from ..columns import Table, category_key, match_ids, read_categories, read_ids, read_numbers
from ..errors import InputError, listed

_NOT_HOME = re.compile(
    r"(non|not|^no|nicht)\W?(resid|dom|house|wohn|haush)|commerc|comerc|industr|office|retail|shop|business|gewerb"
    r"|büro|school|institut|irrigat|warehouse"
)
_HOME = re.compile(
    r"resid|résid|domest|domést|househ|housing|dwelling|family|apartment|wohn|haushalt|^(res|dom|homes?|houses?)$"
)


@dataclass(frozen=True)
class MeterFields:
    """Fields of the layer of meters. `residential` lists the billed types that are homes, if the user knows."""

    meter_id: str = ""
    meter_type: str = ""
    multiplier: str = ""
    residential: Sequence[str] = ()

    def names(self) -> list[str]:
        return [name for name in (self.meter_id, self.meter_type, self.multiplier) if name]


@dataclass(frozen=True)
class Locations:
    """A value for each row of the layer. `ids` are as the readings spell them, where they have that meter."""

    name: str
    own_ids: Texts
    ids: Texts
    billed: Texts
    multiplier: Floats

    def per_meter(self, values: Texts | Floats) -> pd.Series:
        """The first value that each id has."""
        series = pd.Series(values, index=pd.Index(self.ids, dtype=object), dtype=values.dtype).dropna()
        return series[series.index.notna() & ~series.index.duplicated()]


def read_locations(frame: pd.DataFrame, fields: MeterFields, read_meters: Texts) -> Locations:
    table = Table.of(frame, "meters")
    own = read_ids(table.column(fields.meter_id or "meter_id"))
    ids = match_ids(own, read_meters)
    # With both 7 and 007 in the layer, the readings of 007 are not also those of 7.
    exact = set(own.tolist())
    ids = np.array(
        [mine if found is None or found in exact else found for mine, found in zip(own, ids, strict=True)], dtype=object
    )
    if len(table) and not set(ids.tolist()) & set(read_meters.tolist()):
        raise InputError(
            f"No meter of '{table.name}' is in the readings. Its ids are such as {listed(own[:3])}, and theirs such "
            f"as {listed(read_meters[:3])}. Check METER_ID and METER_COLUMN."
        )
    billed = np.full(len(table), None, dtype=object)
    if fields.meter_type:
        types = read_categories(table.column(fields.meter_type))
        billed = np.append(types.categories.to_numpy(dtype=object), [None])[types.codes]
    locations = Locations(table.name, own, ids, billed, np.full(len(table), np.nan))
    if fields.multiplier:
        column = table.column(fields.multiplier)
        factors = locations.multiplier[:] = read_numbers(column)
        wrong = column.filled & ~(factors > 0)
        if wrong.any():
            raise column.error(f"has no positive number for the meters {listed(own[wrong], 3)}. Correct or empty it.")
        differing = pd.Series(factors).groupby(ids).nunique().loc[lambda counts: counts > 1]
        if len(differing):
            raise column.error(
                f"differs between the rows of the meters {listed(differing.index, 3)}. Keep one row each."
            )
    return locations


def home_types(
    billed: Texts, looks_home: Flags, has_week: Flags, residential: Sequence[str], known: dict[str, bool]
) -> dict[str, bool]:
    """Whether each billed type is a home: as the user says, as a model knows, by its name, or as most of it behaves."""
    names = sorted(set(billed.tolist()) - {None})
    said = {category_key(name) for name in residential}
    if said and not said & set(map(category_key, names)):
        raise InputError(f"RESIDENTIAL_TYPES names none of the billed types, which are {listed(names, 20)}.")
    behaviour = pd.Series(looks_home[has_week]).groupby(billed[has_week]).mean()
    homes = {}
    for name in names:
        key = category_key(name)
        if said or key in known:
            homes[name] = key in said if said else known[key]
        elif _NOT_HOME.search(key) or _HOME.search(key):
            homes[name] = not _NOT_HOME.search(key)
        elif name in behaviour:
            homes[name] = bool(behaviour[name] > 0.5)
    return homes
