"""How the exports were read, and what was left out of them."""

import re
from dataclasses import dataclass

import pandas as pd

from .alerts import export_end
from .clock import spell
from .exports import Store
from .meaning import Meaning

_MOST_SHEETS = 12
_UNIT_IN_NAME = re.compile(r"(?<![a-z])(l/s|m3/h|m3|ft3|l|gal)(?![a-z0-9/])")


@dataclass(frozen=True)
class Quality:
    """`left_out` counts readings by reason; one reading may have several."""

    readings: int
    first: str
    last: str
    remarks: list[str]
    left_out: dict[str, int]
    cautions: list[str]


def describe(store: Store, meaning: Meaning, facts: pd.DataFrame) -> Quality:
    layouts = [reader.layout for reader in store.readers]
    remarks = [f"'{layout.sheet.name}': {layout}." for layout in layouts[:_MOST_SHEETS]]
    if len(layouts) > _MOST_SHEETS:
        remarks.append(f"{len(layouts) - _MOST_SHEETS:,} more files or sheets were read.")
    left_out = {
        "no meter id": store.sheets["no_id"].sum(),
        "no readable time": store.sheets["no_time"].sum(),
        "no readable number": store.sheets["no_value"].sum(),
        "repeats of another reading": facts["repeats"].sum(),
        "over a year from the meter's other readings": facts["strays"].sum(),
        "jumped and came back": facts["returned"].sum(),
    }
    cautions = []
    for layout in layouts:
        name = layout.sheet.header[layout.values[0]]
        found = _UNIT_IN_NAME.findall(re.sub(r"it(re|er)s?|lons?", "", name.casefold()).replace("³", "3"))
        if found and found[-1] != meaning.unit.partition("_")[0]:
            cautions = [f"UNIT is {meaning.unit}, but a column of '{layout.sheet.name}' is named '{name}'."]
    usual = (24 * facts["litres"] / facts["hours"]).loc[lambda litres: litres > 0].median()
    if usual < 5:
        cautions.append(f"The usual meter passes only {usual:.2g} litres a day. Check UNIT and MULTIPLIER.")
    return Quality(
        int(facts["readings"].sum()),
        spell(facts["first"].min()),
        spell(export_end(facts)),
        [*remarks, str(meaning), *store.remarks],
        {reason: int(count) for reason, count in left_out.items() if count},
        cautions,
    )
