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
from ..notes import COPY
from ..ordering import Axes, Digests, along, digest, ranks_by, uniform
from ..progress import SILENT, Progress
from .linking import ELSEWHERE, PREDECESSOR, TOO_FAR, UNLISTED, USED, Log, read_log
from .materials import families
from .nearby import Surroundings
from .records import Records
from .search import Pipes, moment_of, shapes_of
from .settings import BreakFields

# Where no pipe has a length, all count as this long. No rate per km is then given out.
NOMINAL_KM = 0.1
_COHORT_YEARS = 5
_LENGTH_ROLES = ("length", "drawn_length")


@dataclass(frozen=True)
class Lives:
    """A pipe has one life or, if it was lined, two. Lives that are parts of one pipe share a `group`.

    The first lives come first, in an order that depends on neither rows nor ids; `first` is that of a life's feature.
    Every random choice of lives goes by `lot`. `values` has the traits that models learn from.
    """

    row: Ints
    first: Ints
    group: Ints
    lot: Digests
    laid: Ints
    born: Ints
    start: Floats
    stop: Floats
    is_lined: Flags
    km: Floats
    values: pd.DataFrame

    def __len__(self) -> int:
        return len(self.row)

    def take(self, which: Ints | slice) -> "Lives":
        arrays = {name: value[which] for name, value in vars(self).items() if name != "values"}
        return Lives(**arrays, values=self.values.iloc[which].reset_index(drop=True))

    def drawn(self, share: float, seed: int) -> Flags:
        """A random share of the lives."""
        return uniform(self.lot, seed, 0) < share

    def age_of(self, which: Ints | slice, year: int | Ints) -> Ints:
        return np.clip(year - self.born[which], 0, MAX_AGE)


@dataclass(frozen=True)
class Dataset:
    """`life` and `year` are those of each break that is used. `current` are the lives to forecast, in row order.

    `original` is the row that stands for each row: its own, unless it is a copy in service.
    """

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
    original: Ints
    remarks: list[str]

    def until(self, year: int) -> "Dataset":
        """What was known at the end of a year."""
        known, lives = self.year <= year, self.lives
        current = np.flatnonzero((lives.born <= year) & (lives.stop > year + 1))
        return replace(
            self, records=self.records.until(year), life=self.life[known], year=self.year[known], current=current
        )

    def watched(self) -> "Dataset":
        """Without the pipes that were laid after the records end, of which the log can teach nothing."""
        return replace(self, current=self.current[self.lives.laid[self.current] <= self.records.last])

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
    progress: Progress = SILENT,
) -> Dataset:
    """Give a model's `traits` to read the layers as its own were read. Without breaks, no year counts as logged."""
    if not network_fields.installed:
        raise InputError("Choose INSTALLED, the field with each pipe's installation year or date.")
    if break_fields.pipe_id and not network_fields.pipe_id:
        raise InputError("BREAK_PIPE_ID needs PIPE_ID, the field of the pipes that it refers to.")
    table = Table.of(pipes, "pipes", field_map)
    logged = None if breaks is None else Table.of(breaks, "breaks", field_map)
    table.check_renamed(network_fields.names(), logged, break_fields.names())
    network = read_network(table, network_fields, traits, progress)
    if np.isnan(network.installed.year).all():
        raise table.column(network_fields.installed).error("has no years. At least some pipes need one.")
    progress.check()
    axes = Axes.of(network.centres)
    centres = axes.place(network.centres)
    order = _order_of(network, centres)
    original = _originals(network, order)
    copied = original != np.arange(len(network))
    # An empty row or a copy is no pipe, and adds no years without a break.
    absent = network.blank | copied
    progress.check()
    if logged is None:
        log, records, remarks = Log.empty(), Records.none(records_to or dt.date.today().year - 1), list[str]()
    else:
        shapes, placed = shapes_of(pipes, logged.frame)
        logged, listed = replace(logged, frame=placed), Pipes(network, shapes, axes, order, absent)
        log, records, remarks = read_log(logged, break_fields, listed, records_from, records_to, progress)
    has_lengths = any(trait.role in _LENGTH_ROLES and trait.typical > 0 for trait in network.traits)
    if has_lengths and np.isnan(network.lengths).all():
        raise InputError(f"The model needs each pipe's length, but '{network.name}' has neither lines nor lengths.")

    used = log.status == USED
    row, time = log.row[used], log.time[used]
    now = max(dt.date.today().year, records.last)
    laid = _installation_years(network, row, time, records.last)
    laid = np.where(absent, now + 1, laid)
    progress.check()
    lives = _lives(network, _with_ties_settled(order, network, log), laid, _kilometres(network, has_lengths), now)
    progress.check()
    rows = lives.row[: len(network)]
    first_life, last_life = np.zeros((2, len(network)), dtype=int)
    first_life[rows] = last_life[rows] = np.arange(len(network))
    last_life[lives.row[len(network) :]] = np.arange(len(network), len(lives))
    life = np.where(time >= lives.start[last_life[row]], last_life[row], first_life[row])

    retired, unborn = network.retired.year <= now, laid > now
    network.notes.add(retired, "no forecast, as it is retired")
    network.notes.add(unborn & ~retired & ~absent, "no forecast, as it is not laid yet")
    network.notes.add((laid > records.last) & ~unborn & ~retired, "laid after the records end, so forecast as new")
    network.notes.add(lives.is_lined[last_life] & ~retired & ~unborn, "lined, so it starts afresh")
    network.notes.add((network.retired.year > now) & ~unborn, "forecast as if it stayed, though it is to be retired")
    network.notes.add(network.blank, "no forecast, as the row is empty")
    network.notes.add(copied, COPY)
    current = last_life[~retired & ~unborn]
    if not (laid[~retired] <= records.last).any():
        raise InputError(f"No pipe of '{network.name}' is in service in {records.last}. Check INSTALLED and RETIRED.")

    replaced = log.status == PREDECESSOR
    former = replaced | np.isin(log.status, [UNLISTED, TOO_FAR, ELSEWHERE])
    places = np.where(replaced[:, None], centres[log.row], log.places)[former]
    successors = np.where(replaced, first_life[log.row], -1)[former]
    material = trait_name(network.traits, "material")
    cohort = laid // _COHORT_YEARS * 1000 + (network.values[material].cat.codes.to_numpy() if material else 0)
    years = log.time[former].astype(int)
    surroundings = Surroundings.of(centres[rows], cohort[rows], places, successors, years, progress)
    learnt = [trait for trait in network.traits if trait.role in ("material", "diameter", "predictor")]
    remarks = [*network.remarks, *remarks]
    return Dataset(
        network,
        log,
        records,
        learnt,
        lives,
        has_lengths,
        surroundings,
        life,
        time.astype(int),
        current,
        np.where(retired, np.arange(len(network)), original),
        remarks,
    )


def _order_of(network: Network, centres: Floats) -> Ints:
    """Each feature's rank by place, length and what else the layer says of it."""
    traits = (network.values[trait.name] for trait in network.traits if trait.role not in _LENGTH_ROLES)
    dates = (moment_of(dates) for dates in (network.installed, network.lined, network.retired))
    return ranks_by(along(centres), network.lengths, digest(*traits, *dates))


def _originals(network: Network, order: Ints) -> Ints:
    """A join can repeat a feature. The copies are one pipe in one place, and the latest state stands for them."""
    original = np.arange(len(network))
    shared = np.flatnonzero((np.bincount(network.pipe)[network.pipe] > 1) & ~np.isnan(network.centres[:, 0]))
    retired, lined = network.retired.year[shared], network.lined.year[shared]
    shared = shared[np.lexsort((order[shared], -np.nan_to_num(lined), -np.nan_to_num(retired, nan=np.inf)))]
    place = digest(network.pipe[shared], *network.centres[shared].T, network.lengths[shared])
    original[shared] = pd.Series(shared).groupby(place).transform("first")
    return original


def _with_ties_settled(order: Ints, network: Network, log: Log) -> Ints:
    """The rows in order. Those that the layer does not tell apart go by their breaks and their pipes' other parts."""
    counted = np.isin(log.status, [USED, PREDECESSOR])
    # Whole numbers, whose sums are the same in any order.
    past = np.bincount(log.row[counted], digest(log.time[counted]) % 2**30, len(network))
    whole = np.bincount(network.pipe, digest(order, past) % 2**30)[network.pipe]
    return np.argsort(ranks_by(order, past, whole))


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


def _lives(network: Network, rows: Ints, laid: Ints, km: Floats, now: int) -> Lives:
    lined = (network.lined.year <= now) & (laid <= now)
    first = np.r_[np.arange(len(network)), np.flatnonzero(lined[rows])]
    row, is_lined = rows[first], np.arange(len(first)) >= len(network)
    laying = np.where(laid != network.installed.year, laid + 1, moment_of(network.installed))
    lining = np.where(lined, np.maximum(moment_of(network.lined), laying), np.inf)
    retiring = np.nan_to_num(moment_of(network.retired), nan=np.inf)
    values = network.values.iloc[row].reset_index(drop=True)
    if material := trait_name(network.traits, "material"):
        values[material] = families(values[material])
    # A lot goes by a pipe's turn among its like, so that editing one pipe leaves most others' lots as they were.
    traits = (values[trait.name] for trait in network.traits if trait.role in ("material", "diameter"))
    like = pd.Series(digest(network.installed.year[row], is_lined, laid[row] > now, *traits))
    return Lives(
        row=row,
        first=first,
        group=pd.factorize(np.where(laid[row] > now, -1, network.pipe[row] * 2 + is_lined))[0],
        lot=digest(like, like.groupby(like, sort=False).cumcount()),
        laid=laid[row],
        born=np.where(is_lined, network.lined.year[row], laid[row]).astype(int),
        start=np.where(is_lined, lining[row], laying[row]),
        stop=np.where(is_lined, retiring[row], np.minimum(lining, retiring)[row]),
        is_lined=is_lined,
        km=km[row],
        values=values,
    )
