"""A network and its break log, as stretches of pipe life with the breaks that fell in them."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Flags, Floats, Ints
from ..columns import Table
from ..errors import InputError
from ..installation import estimate_years
from ..limits import MAX_AGE
from ..network import Network, NetworkFields, Trait, read_network, trait_name
from .linking import PREDECESSOR, TOO_FAR, UNLISTED, USED, Log, moment_of, read_log, shapes_of
from .materials import families
from .nearby import Surroundings
from .records import Records
from .settings import BreakFields

# Where no pipe has a length, all count as this long. No rate per km is then given out.
NOMINAL_KM = 0.1
_COHORT_YEARS = 5
_LENGTH_ROLES = ("length", "drawn_length")


@dataclass(frozen=True)
class Lives:
    """A pipe has one life or, if it was lined, two. Lives that are parts of one pipe share a `group`.

    The order does not depend on the order of the layer's rows. `values` has the traits that models learn from.
    """

    row: Ints
    group: Ints
    laid: Ints
    born: Ints
    start: Floats
    stop: Floats
    is_lined: Flags
    km: Floats
    values: pd.DataFrame

    def __len__(self) -> int:
        return len(self.row)

    def take(self, which: Ints) -> "Lives":
        arrays = {name: value[which] for name, value in vars(self).items() if name != "values"}
        return Lives(**arrays, values=self.values.iloc[which].reset_index(drop=True))

    def age_of(self, which: Ints | slice, year: int | Ints) -> Ints:
        return np.clip(year - self.born[which], 0, MAX_AGE)


@dataclass(frozen=True)
class Dataset:
    """`life` and `year` are those of each break that is used. `current` are the lives to forecast, in row order."""

    network: Network
    log: Log
    records: Records
    traits: list[Trait]
    lives: Lives
    has_lengths: bool
    surroundings: Surroundings
    life: Ints
    year: Ints
    current: Ints
    remarks: list[str]

    def until(self, year: int) -> "Dataset":
        """What was known at the end of a year."""
        known, lives = self.year <= year, self.lives
        current = np.flatnonzero((lives.born <= year) & (lives.stop > year + 1))
        return replace(
            self, records=self.records.until(year), life=self.life[known], year=self.year[known], current=current
        )

    def without(self, names: list[str]) -> "Dataset":
        return replace(self, traits=[trait for trait in self.traits if trait.name not in names])

    def exposure(self, year: int) -> Floats:
        """The km-years that the log watched each life in a year."""
        return self.records.exposure(year, self.lives.start, self.lives.stop) * self.lives.km

    def counts(self, first: int = 0, last: int = 9999) -> Ints:
        """Each life's breaks in some years."""
        return np.bincount(self.life[(self.year >= first) & (self.year <= last)], minlength=len(self.lives))

    def of_whole_pipe(self, values: Floats | Ints) -> Floats:
        return np.bincount(self.lives.group, values).astype(float, copy=False)[self.lives.group]


def read_dataset(
    pipes: pd.DataFrame,
    breaks: pd.DataFrame | None,
    network_fields: NetworkFields,
    break_fields: BreakFields,
    records_from: int | None = None,
    records_to: int | None = None,
    traits: list[Trait] | None = None,
    field_map: Mapping[str, str] | None = None,
) -> Dataset:
    """Give a model's `traits` to read the layers as its own were read. Without breaks, no year counts as logged."""
    if not network_fields.installed:
        raise InputError("Choose INSTALLED, the field with each pipe's installation year or date.")
    if break_fields.pipe_id and not network_fields.pipe_id:
        raise InputError("BREAK_PIPE_ID needs PIPE_ID, the field of the pipes that it refers to.")
    table = Table.of(pipes, "pipes", field_map)
    network = read_network(table, network_fields, traits)
    if np.isnan(network.installed.year).all():
        raise table.column(network_fields.installed).error("has no years. At least some pipes need one.")
    if breaks is None:
        log, records, remarks = Log.empty(), Records.none(records_to or dt.date.today().year - 1), list[str]()
    else:
        shapes, breaks = shapes_of(pipes, breaks)
        log, records, remarks = read_log(
            Table.of(breaks, "breaks", field_map), break_fields, network, shapes, records_from, records_to
        )
    has_lengths = any(trait.role in _LENGTH_ROLES and trait.typical > 0 for trait in network.traits)
    if has_lengths and np.isnan(network.lengths).all():
        raise InputError(f"The model needs each pipe's length, but '{network.name}' has neither lines nor lengths.")

    used = log.status == USED
    row, time = log.row[used], log.time[used]
    now = max(dt.date.today().year, records.last)
    laid = _installation_years(network, row, time, records.last)
    # An empty row is no pipe, and adds no years without a break.
    laid = np.where(network.blank, now + 1, laid)
    lives = _lives(network, laid, _kilometres(network, has_lengths), now)
    first_life, last_life = np.zeros((2, len(network)), dtype=int)
    first_life[lives.row[~lives.is_lined]] = last_life[lives.row[~lives.is_lined]] = np.flatnonzero(~lives.is_lined)
    last_life[lives.row[lives.is_lined]] = np.flatnonzero(lives.is_lined)
    life = np.where(time >= lives.start[last_life[row]], last_life[row], first_life[row])

    retired, unborn = network.retired.year <= now, laid > records.last
    network.notes.add(retired, "no forecast, as it is retired")
    network.notes.add(unborn & ~retired & ~network.blank, "no forecast, as it was laid after the records end")
    network.notes.add(lives.is_lined[last_life] & ~retired & ~unborn, "lined, so it starts afresh")
    network.notes.add((network.retired.year > now) & ~unborn, "forecast as if it stayed, though it is to be retired")
    network.notes.add(network.blank, "no forecast, as the row is empty")
    current = last_life[~retired & ~unborn]
    if not len(current):
        raise InputError(f"No pipe of '{network.name}' is in service in {records.last}. Check INSTALLED and RETIRED.")

    former = np.isin(log.status, [PREDECESSOR, UNLISTED, TOO_FAR])
    places = np.where((log.row >= 0)[:, None], network.centres[log.row], log.places)[former]
    material = trait_name(network.traits, "material")
    cohort = laid // _COHORT_YEARS * 1000 + (network.values[material].cat.codes.to_numpy() if material else 0)
    surroundings = Surroundings.of(network.centres, cohort, places, log.row[former], log.time[former].astype(int))
    learnt = [trait for trait in network.traits if trait.role in ("material", "diameter", "predictor")]
    remarks = [*network.remarks, *remarks]
    return Dataset(
        network, log, records, learnt, lives, has_lengths, surroundings, life, time.astype(int), current, remarks
    )


def _installation_years(network: Network, row: Ints, time: Floats, last: int) -> Ints:
    """An estimate is never later than the first thing known to have happened to the pipe."""
    undated = np.isnan(network.installed.year)
    latest = np.fmin(np.fmin(network.lined.year, network.retired.year) - 1, last)
    np.minimum.at(latest, row, np.floor(time) - 1)
    laid = np.where(
        undated, np.minimum(estimate_years(network, network.installed.year), latest), network.installed.year
    ).astype(int)
    network.notes.add(undated, "installation year estimated", laid[undated].astype(str).astype(object))
    return laid


def _kilometres(network: Network, has_lengths: bool) -> Floats:
    if not has_lengths:
        network.notes.add(np.ones(len(network), dtype=bool), "no length, so ranked by expected breaks")
        return np.full(len(network), NOMINAL_KM)
    unknown = ~(network.lengths > 0)
    usual = np.median(network.lengths[~unknown])
    network.notes.add(unknown, f"length missing or zero, taken as the median of {usual:.0f} m")
    return np.where(unknown, usual, network.lengths) / 1000


def _lives(network: Network, laid: Ints, km: Floats, now: int) -> Lives:
    lined = network.lined.year <= now
    row = np.r_[np.arange(len(network)), np.flatnonzero(lined)]
    is_lined = np.arange(len(row)) >= len(network)
    order = np.lexsort((network.centres[row, 0], km[row], is_lined, network.pipe[row]))
    row, is_lined = row[order], is_lined[order]
    laying = np.where(np.isnan(network.installed.year), laid + 1, moment_of(network.installed))
    lining = np.where(lined, np.maximum(moment_of(network.lined), laying), np.inf)
    retiring = np.nan_to_num(moment_of(network.retired), nan=np.inf)
    values = network.values.iloc[row].reset_index(drop=True)
    if material := trait_name(network.traits, "material"):
        values[material] = families(values[material])
    return Lives(
        row=row,
        group=np.unique(network.pipe[row] * 2 + is_lined, return_inverse=True)[1],
        laid=laid[row],
        born=np.where(is_lined, network.lined.year[row], laid[row]).astype(int),
        start=np.where(is_lined, lining[row], laying[row]),
        stop=np.where(is_lined, retiring[row], np.minimum(lining, retiring)[row]),
        is_lined=is_lined,
        km=km[row],
        values=values,
    )
