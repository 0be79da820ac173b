"""What the stored times and values mean: which clock, registers or volumes, and which end of its step a stamp is."""

import itertools
import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Flags, Floats, Ints
from ..errors import InputError
from ..fields.meters import FLOW_UNITS
from ..kernels import kernel
from ..progress import Progress
from .clock import DAY, HOUR, Clock
from .exports import ExportFormat, Part, Store
from .intervals import LONGEST_MEASURED

_ENOUGH_VOTES, _SAMPLED_PARTS = 200, 12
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
        # Sorting plain numbers is several times faster than a stable argsort.
        order = np.sort((time - time.min()) << 30 | np.arange(len(time))) & (2**30 - 1)
        return time[order], value[order], sheet[order]

    def __str__(self) -> str:
        if self.is_register:
            return f"The values were read as registers, in {self.unit}."
        kind, end = "flows" if self.is_flow else "volumes", "start" if self.at_start else "end"
        zeros = " No value is 0 and the nights are missing, so missing steps count as 0." if self.omits_zeros else ""
        return f"The values were read as {kind}, in {self.unit}, stamped at the {end} of each step.{zeros}"


def find_meaning(store: Store, given: ExportFormat, progress: Progress) -> Meaning:
    first, last = int(store.sheets["first"].min()), int(store.sheets["last"].max())
    utc = np.array([reader.utc for reader in store.readers])
    clock = Clock.of(given.time_zone, first, last)
    ends = np.array([first, last])
    firsts = [first, int(clock.local(ends)[0])] if utc.all() else [first]
    at_start = _stamped_at_start(store, firsts) if given.stamps_at == "auto" else given.stamps_at == "start"
    meaning = Meaning(given.unit, clock, utc, given.values == "register", at_start)
    if meaning.is_flow and meaning.is_register:
        raise InputError(f"A register counts a volume, but UNIT is the flow {given.unit}. Change UNIT or VALUES.")
    if given.values == "auto" and not meaning.is_flow:
        meaning = replace(meaning, is_register=_holds_registers(store, meaning, progress))
    return replace(meaning, omits_zeros=not meaning.is_register and _omits_zeros(store, progress))


def _stamped_at_start(store: Store, firsts: list[int]) -> bool:
    """By the column's name. Else a first stamp just after midnight, or off the clock's grid, is the end of a step."""
    layout = store.readers[0].layout
    name = " ".join(layout.sheet.header[column] for column in layout.time).casefold()
    if (starts := bool(_START.search(name))) != bool(_END.search(name)):
        return starts
    return any(first % DAY == 0 for first in firsts) or not any(
        0 < first % DAY <= HOUR or first % 300 for first in firsts
    )


def _omits_zeros(store: Store, progress: Progress) -> bool:
    """No value is zero, and the quietest hour of the day has far fewer rows than the busiest."""
    rows = np.zeros(24, dtype=np.int64)
    for part in itertools.islice(store.sample(), _SAMPLED_PARTS):
        progress.check()
        if not part.value.all():
            return False
        rows += np.bincount(part.time // HOUR % 24, minlength=24)
    is_hourly = np.count_nonzero(rows) >= 12
    return bool(is_hourly and rows.min() < 0.6 * rows.max() and rows.max() >= 14)


def refuse_clashes(store: Store, facts: pd.DataFrame) -> None:
    """A few readings of one meter and time may disagree. Where many do, they are different things."""
    layout, readings = store.readers[0].layout, facts["readings"].sum()
    if facts["clashes"].sum() > 0.2 * readings or (layout.is_one_meter and facts["conflicts"].sum() > 0.5 * readings):
        raise InputError(
            f"Many readings have the same meter and time but different values ({layout}). Keep one channel only, give "
            "12-hour times their AM or PM, and give files that are named after their meter different names."
        )


@kernel
def _vote(value: Floats, sheet: Ints, votes: Ints) -> None:
    """A register moves one way, while volumes fall about as often as they rise. A meter votes in each of its sheets."""
    before, moves = np.full(len(votes), np.nan), np.zeros(votes.shape, dtype=np.int64)
    for row in range(len(value)):
        moves[sheet[row], 0] += value[row] > before[sheet[row]]
        moves[sheet[row], 1] += value[row] < before[sheet[row]]
        before[sheet[row]] = value[row]
    for one in range(len(votes)):
        rises, falls = moves[one, 0], moves[one, 1]
        if rises + falls >= 6:
            votes[one, int(min(rises, falls) < 0.2 * (rises + falls))] += 1


def _holds_registers(store: Store, meaning: Meaning, progress: Progress) -> bool:
    votes, steps = np.zeros((len(store.readers), 2), dtype=np.int64), []
    for number, part in enumerate(store.sample(), 1):
        progress.check()
        for meter in range(len(part.ids)):
            time, value, sheet = meaning.in_order(part, meter)
            _vote(value, sheet, votes)
            if not votes.any() and (apart := np.diff(time)).any():
                steps.append(np.median(apart[apart > 0]) / HOUR)
        if votes.sum() >= _ENOUGH_VOTES and (votes.any(axis=1).all() or number >= _SAMPLED_PARTS):
            break
    names = [reader.layout.sheet.name for reader in store.readers]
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
