"""What the stored times and values mean: which clock, registers or volumes, and which end of its step a stamp is."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Flags, Floats, Ints
from ..errors import InputError
from ..fields.meters import FLOW_UNITS
from .clock import DAY, HOUR, Clock
from .exports import ExportFormat, Part, Store
from .intervals import LONGEST_MEASURED

_ENOUGH_VOTES = 200
_START, _END = re.compile(r"start|begin|\bfrom\b|\bvon\b"), re.compile(r"(?<![a-z])end|end$|\bto\b|\bbis\b")


@dataclass(frozen=True)
class Meaning:
    """`utc` says for each sheet whether its times are in UTC."""

    unit: str
    clock: Clock
    utc: Flags
    is_register: bool
    at_start: bool
    omits_zeros: bool = False

    @property
    def is_flow(self) -> bool:
        return self.unit in FLOW_UNITS

    def in_order(self, part: Part, meter: int) -> tuple[Ints, Floats, Ints]:
        """A meter's local times, values and sheets, in order of time."""
        rows = slice(part.starts[meter], part.starts[meter + 1])
        time, value, sheet = part.time[rows], part.value[rows], part.sheet[rows]
        if self.utc.any():
            time = np.where(self.utc[sheet], self.clock.local(time), time)
        if (time[1:] >= time[:-1]).all():
            return time, value, sheet
        order = np.argsort(time, kind="stable")
        return time[order], value[order], sheet[order]

    def __str__(self) -> str:
        if self.is_register:
            return f"The values were read as registers, in {self.unit}."
        kind, end = "flows" if self.is_flow else "volumes", "start" if self.at_start else "end"
        zeros = " No value is 0 and the nights are missing, so missing steps count as 0." if self.omits_zeros else ""
        return f"The values were read as {kind}, in {self.unit}, stamped at the {end} of each step.{zeros}"


def find_meaning(store: Store, given: ExportFormat) -> Meaning:
    first, last = int(store.sheets["first"].min()), int(store.sheets["last"].max())
    utc = np.array([query.utc for query in store.queries])
    clock = Clock.of(given.time_zone, first, last)
    ends = np.array([first, last])
    firsts = [first, int(clock.local(ends)[0])] if utc.all() else [first]
    at_start = _stamped_at_start(store, firsts) if given.stamps_at == "auto" else given.stamps_at == "start"
    meaning = Meaning(given.unit, clock, utc, given.values == "register", at_start)
    if meaning.is_flow and meaning.is_register:
        raise InputError(f"A register counts a volume, but UNIT is the flow {given.unit}. Change UNIT or VALUES.")
    if given.values == "auto" and not meaning.is_flow:
        meaning = replace(meaning, is_register=_holds_registers(store, meaning))
    return replace(meaning, omits_zeros=not meaning.is_register and _omits_zeros(store.part(0)))


def _stamped_at_start(store: Store, firsts: list[int]) -> bool:
    """By the column's name. Else a first stamp just after midnight, or off the clock's grid, is the end of a step."""
    layout = store.queries[0].layout
    name = " ".join(layout.sheet.header[column] for column in layout.time).casefold()
    if (starts := bool(_START.search(name))) != bool(_END.search(name)):
        return starts
    return any(first % DAY == 0 for first in firsts) or not any(
        0 < first % DAY <= HOUR or first % 300 for first in firsts
    )


def _omits_zeros(part: Part) -> bool:
    """No value is zero, and the quietest hour of the day has far fewer rows than the busiest."""
    rows = np.bincount(part.time // HOUR % 24, minlength=24)
    is_hourly = np.count_nonzero(rows) >= 12
    return bool(is_hourly and rows.min() < 0.6 * rows.max() and rows.max() >= 14 and (part.value != 0).all())


def refuse_clashes(store: Store, facts: pd.DataFrame) -> None:
    """A few readings of one meter and time may disagree. Where many do, they are different things."""
    layout, readings = store.queries[0].layout, facts["readings"].sum()
    by_file_name = layout.meter is None and len(layout.ids) == 1
    if facts["clashes"].sum() > 0.2 * readings or (by_file_name and facts["conflicts"].sum() > 0.5 * readings):
        raise InputError(
            f"Many readings have the same meter and time but different values ({layout}). Keep one channel only, give "
            "12-hour times their AM or PM, and give files that are named after their meter different names."
        )


def _holds_registers(store: Store, meaning: Meaning) -> bool:
    """A register moves one way, while volumes fall about as often as they rise. Each meter of each sheet votes."""
    votes, steps = np.zeros((len(store.queries), 2), dtype=int), []
    for number in range(len(store.folders)):
        part = store.part(number)
        for meter in range(len(part.ids)):
            time, value, sheet = meaning.in_order(part, meter)
            for one in np.unique(sheet) if votes.shape[0] > 1 else range(min(len(time), 1)):
                changes, between = np.diff(value[sheet == one]), np.diff(time[sheet == one])
                rises, falls = np.count_nonzero(changes > 0), np.count_nonzero(changes < 0)
                steps += [np.median(between[between > 0]) / 3600] if between.any() else []
                if rises + falls >= 6:
                    votes[one, int(min(rises, falls) < 0.2 * (rises + falls))] += 1
            if votes.sum(axis=1).min() >= _ENOUGH_VOTES:
                break
        if votes.sum() >= _ENOUGH_VOTES:
            break
    names = [query.layout.sheet.name for query in store.queries]
    volumes, registers = np.flatnonzero(votes[:, 0] > 2 * votes[:, 1]), np.flatnonzero(votes[:, 1] > 2 * votes[:, 0])
    if len(volumes) and len(registers):
        raise InputError(
            f"'{names[registers[0]]}' holds registers, but '{names[volumes[0]]}' holds volumes. Export them alike or, "
            "if they are alike, set VALUES."
        )
    if not len(volumes) and not len(registers):
        refuse_coarse(np.array(steps))
        raise InputError(
            f"The values in '{names[0]}' could be registers, which count up, or the volumes of each step. Set VALUES."
        )
    return len(registers) > 0


def refuse_coarse(step_hours: Floats) -> None:
    steps = step_hours[~np.isnan(step_hours)]
    if not len(steps):
        raise InputError("No meter has more than one reading. Profiles and leaks need hourly data, or finer.")
    if steps.min() > LONGEST_MEASURED:
        hours = float(np.median(steps))
        apart = f"{hours:.0f} hours" if hours < 47 else f"{hours / 24:.0f} days"
        raise InputError(
            f"The readings are about {apart} apart. Profiles and leaks need hourly data, or finer. "
            "If the time of day is in a column of its own, set TIME_COLUMN to date;time."
        )
