"""What the stored times and values mean: which clock, registers or volumes, and which end of its step a stamp is."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Flags, Floats, Ints
from ..errors import InputError
from ..fields.meters import FLOW_UNITS
from .clock import DAY, Clock
from .exports import ExportFormat, Part, Store
from .intervals import LONGEST_MEASURED

_ENOUGH_VOTES = 200


@dataclass(frozen=True)
class Meaning:
    """`utc` says for each sheet whether its times are in UTC."""

    unit: str
    clock: Clock
    utc: Flags
    is_register: bool
    at_start: bool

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
        return f"The values were read as {kind}, in {self.unit}, stamped at the {end} of each step."


def find_meaning(store: Store, given: ExportFormat) -> Meaning:
    first, last = int(store.sheets["first"].min()), int(store.sheets["last"].max())
    utc = np.array([query.utc for query in store.queries])
    clock = Clock.of(given.time_zone, first, last)
    ends = np.array([first, last])
    # An export of whole days runs from 00:00 to 23:00 if stamped at the start, and from 01:00 to 00:00 if not.
    at_start = any(a % DAY == 0 and b % DAY != 0 for a, b in ([ends, clock.local(ends)] if utc.all() else [ends]))
    at_start = at_start if given.stamps_at == "auto" else given.stamps_at == "start"
    meaning = Meaning(given.unit, clock, utc, given.values == "register", at_start)
    if meaning.is_flow and meaning.is_register:
        raise InputError(f"A register counts a volume, but UNIT is the flow {given.unit}. Change UNIT or VALUES.")
    if given.values != "auto" or meaning.is_flow:
        return meaning
    return replace(meaning, is_register=_holds_registers(store, meaning))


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
