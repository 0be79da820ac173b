"""Reading inspections, and tying each to its pipe and to a moment in that pipe's life."""

from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from ..arrays import Flags, Floats, Ints, Texts
from ..columns import Column, Dates, Table, id_keys, read_dates, read_ids, read_numbers
from ..errors import InputError, listed
from ..limits import MAX_AGE
from ..network import Network
from ..notes import Notes
from ..ordering import along, ranks_by
from .sample import Pipes, Sample

BEFORE_INSTALLATION = "dated before the pipe was laid, so it belongs to an earlier pipe"
NO_GRADE = "no grade"


@dataclass(frozen=True)
class InspectionFields:
    """Which field of the inspections holds what. Give `inspected`, or `age` for the pipe's age at the time."""

    grade: str
    pipe_id: str = ""
    inspected: str = ""
    age: str = ""

    def names(self) -> list[str]:
        return [name for name in (self.grade, self.pipe_id, self.inspected, self.age) if name]


@dataclass(frozen=True)
class Records:
    """The rows of an inspection table, before any is left out. `row` is the pipe's, or -1."""

    labels: Texts
    row: Ints
    year: Floats
    day: Floats
    age: Floats
    condition: Ints
    unsettled: str

    def followed_by(self, other: "Records") -> "Records":
        names = [field.name for field in fields(self) if field.name != "unsettled"]
        arrays = {name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in names}
        return Records(**arrays, unsettled=self.unsettled or other.unsettled)

    def ages(self, installed: Floats) -> Floats:
        """The years since installation at each inspection."""
        ages = np.where(np.isnan(self.age), self.year - installed[self.row], self.age)
        return np.where(self.row < 0, np.nan, ages)


def read_ages(column: Column) -> Floats:
    ages = np.floor(read_numbers(column))
    plausible = (ages >= 0) & (ages <= MAX_AGE)
    if plausible.sum() < (~np.isnan(ages)).sum() / 2:
        raise column.error(f"does not hold ages in years: its median is {np.nanmedian(ages):g}. Choose another field.")
    return np.where(plausible, ages, np.nan)


def read_records(table: Table, names: InspectionFields, unknown: list[str], network: Network, linked: bool) -> Records:
    """With `linked`, the table is the pipe layer itself. Conditions are left for the caller to fill in."""
    dates = Dates.unknown(len(table))
    if names.inspected:
        dates = read_dates(table.column(names.inspected, unknown), recent=True)
        if dates.unsettled:
            dates = replace(dates, unsettled=f"'{dates.unsettled}' in field '{names.inspected}' of '{table.name}'")
    # An age of 0 is a real age, whatever 0 means in other fields.
    ages = read_ages(table.column(names.age, set(unknown) - {"0"})) if names.age else np.full(len(table), np.nan)
    labels = network.labels
    row: Ints = np.arange(len(table))
    if not linked:
        ids = table.column(names.pipe_id, blanks=[""])
        labels = read_ids(ids)
        row = _find_rows(labels, dates.year, network)
        if len(table) and (row < 0).all():
            raise ids.error(
                f"matches no id in '{network.name}'. It has {listed(pd.unique(labels), 3)}, while the pipes have "
                f"{listed(pd.unique(network.ids), 3)}. Check the two id fields. To predict pipes that were never "
                "inspected, give the whole network, so that their neighbours count."
            )
        unnamed = np.flatnonzero(~ids.filled)
        labels[unnamed] = [f"row {position + 1}" for position in unnamed.tolist()]
    return Records(labels, row, dates.year, dates.day, ages, np.full(len(table), -1), dates.unsettled)


def _find_rows(ids: Texts, years: Floats, network: Network) -> Ints:
    """Where pipes of different years share an id, an inspection goes to the one that was there at the time."""
    pipe_keys, wanted = id_keys(ids, network.ids)
    span = 10_000
    stamps = pipe_keys * span + np.nan_to_num(network.installed.year)
    # Among the parts of one pipe the longest stands for it, whatever the order of the rows.
    order = np.argsort(ranks_by(stamps, np.nan_to_num(network.lengths), along(network.centres)), kind="stable")
    latest = np.searchsorted(stamps[order], wanted * span + np.nan_to_num(years, nan=span - 1), side="right") - 1
    earliest = np.searchsorted(stamps[order], wanted * span)
    return np.where(wanted < 0, -1, order[np.maximum(latest, earliest).clip(max=len(order) - 1)])


def select(records: Records, network: Network, installed: Floats, classes: int, until: int) -> tuple[Sample, Notes]:
    """The inspections that can be used, and the reason why each of the others cannot."""
    row, condition, day = records.row, records.condition, records.day
    age = records.ages(installed)
    year = np.where(np.isnan(records.year), installed[row] + age, records.year)
    laid, lined = installed[row], network.lined.year[row]
    has_pipe = row >= 0

    left_out = Notes(records.labels)
    left_out.add_first(condition < 0, NO_GRADE)
    left_out.add_first(~has_pipe, "no pipe has this id")
    left_out.add_first(np.isnan(year) & np.isnan(age), "no inspection date or age")
    left_out.add_first(np.isnan(age), "the pipe has no installation year")
    left_out.add_first(age > MAX_AGE, f"the pipe would be over {MAX_AGE} years old")
    left_out.add_first(year > until, f"dated after {until}")
    # Without exact dates, a poor grade in the year of laying is the survey that led to the new pipe.
    laid_day = network.installed.day[row]
    earlier = (year == laid) & np.where(np.isnan(day + laid_day), condition == classes - 1, day < laid_day)
    left_out.add_first((age < 0) | earlier, BEFORE_INSTALLATION)
    left_out.add_first(year > network.retired.year[row], "dated after the pipe was retired")
    lined_day = network.lined.day[row]
    undecided = ~np.isnan(lined) & (np.isnan(year) | ((year == lined) & np.isnan(day + lined_day)))
    _require_order(records, undecided & ~left_out.noted, "whether it came before or after lining")
    left_out.add_first(undecided, "the dates do not show whether it came before or after lining")

    is_lined = (year > lined) | ((year == lined) & (day >= lined_day))
    age = np.where(is_lined, year - lined, age)
    life = 2 * network.pipe[row] + is_lined
    visits = pd.DataFrame({"life": life, "age": age, "day": np.nan_to_num(day), "condition": condition})[
        ~left_out.noted
    ]
    repeated = visits.duplicated()
    left_out.add_first(np.isin(np.arange(len(row)), visits.index[repeated]), "repeats another row")
    visits = visits[~repeated].sort_values(list(visits.columns))
    tied = visits.index[visits.duplicated(["life", "age", "day"])]
    _require_order(records, np.isin(np.arange(len(row)), tied), "which of its inspections is the later")

    used = visits.index.to_numpy()
    cohort = np.where(is_lined, lined, laid)[used]
    if np.isnan(cohort).all():
        # With ages alone, pipes of one age at their last inspection are taken to have been laid together.
        cohort = -visits.groupby("life")["age"].transform("max").to_numpy()
    rows = row[used]
    values = network.values_when(rows, is_lined[used])
    pipes = Pipes(network.pipe[rows], is_lined[used], values, network.centres[rows], cohort)
    return Sample(pipes, rows, age[used].astype(np.int64), year[used], condition[used], classes), left_out


def _require_order(records: Records, matters: Flags, question: str) -> None:
    if records.unsettled and matters.any():
        raise InputError(
            f"Dates such as {records.unsettled} could have the day or the month first. For pipe "
            f"'{records.labels[matters][0]}' that decides {question}. Write the dates as year-month-day."
        )
