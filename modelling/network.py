"""A pipe layer, cleaned: who each pipe is, when it lived, where it lies and what is known about it."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from .arrays import Flags, Floats, Ints, Texts
from .columns import Column, Dates, Table, looks_numeric, read_categories, read_dates, read_ids, read_numbers
from .columns.column import as_text
from .diameters import MILLIMETRES, first_of_profiles, in_millimetres, likely_unit
from .errors import InputError, listed
from .geometry import measure
from .identity import identify
from .lengths import METRES, read_metres
from .limits import MAX_PREDICTORS
from .notes import Notes
from .progress import SILENT, Progress

_NO_EVENT = ["0", "9999", "no", "n", "nein", "false", "1899-12-30", "30.12.1899", "1899-12-30 00:00:00"]
# An id on more features than this is a placeholder, not one pipe drawn in parts.
MAX_FEATURES_PER_ID = 20


@dataclass(frozen=True)
class NetworkFields:
    """Which field of the pipe layer holds what. An empty name means that there is no such field."""

    pipe_id: str = ""
    installed: str = ""
    material: str = ""
    diameter: str = ""
    diameter_unit: str = "auto"
    length: str = ""
    length_unit: str = "m"
    predictors: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    missing_values: list[str] = field(default_factory=list)
    rehabilitated: str = ""
    retired: str = ""

    def __post_init__(self) -> None:
        if self.diameter_unit not in {"auto", *MILLIMETRES} or self.length_unit not in METRES:
            raise InputError("DIAMETER_UNIT must be auto, mm, cm, in or m, and LENGTH_UNIT m or ft.")
        if len({*self.predictors, *self.categorical}) > MAX_PREDICTORS:
            raise InputError(f"Choose at most {MAX_PREDICTORS} predictors.")

    def names(self) -> list[str]:
        single = [self.pipe_id, self.installed, self.material, self.diameter, self.length]
        dates = [self.rehabilitated, self.retired]
        return [name for name in (*single, *self.predictors, *self.categorical, *dates) if name]


@dataclass(frozen=True)
class Trait:
    """One thing known about every pipe, from which a model may learn.

    `role` is material, diameter, length, drawn_length, lined or predictor. `typical` is a number's median,
    and `unit` the one in which a diameter was given.
    """

    name: str
    role: str
    is_category: bool
    typical: float = np.nan
    unit: str = ""


@dataclass(frozen=True)
class Network:
    """One entry per feature of the layer. Features that are the same pipe share a value of `pipe`."""

    name: str
    ids: Texts
    labels: Texts
    pipe: Ints
    installed: Dates
    lined: Dates
    retired: Dates
    centres: Floats
    lengths: Floats
    traits: list[Trait]
    values: pd.DataFrame
    notes: Notes
    remarks: list[str]
    blank: Flags

    def __len__(self) -> int:
        return len(self.labels)

    def values_when(self, rows: Ints, is_lined: Flags) -> pd.DataFrame:
        """The traits of some pipes, before or after any lining."""
        values = self.values.iloc[rows].reset_index(drop=True)
        for trait in self.traits:
            if trait.role == "lined":
                values[trait.name] = is_lined.astype(float)
        return values


def trait_name(traits: list[Trait], role: str) -> str:
    return next((trait.name for trait in traits if trait.role == role), "")


def usual_new_material(materials: pd.Series, laid: Floats) -> str:
    """The most common material in the youngest tenth of some pipes; empty if there are none."""
    return str(materials[laid >= np.quantile(laid, 0.9)].mode().iloc[0]) if len(laid) else ""


def read_network(
    table: Table, fields: NetworkFields, traits: list[Trait] | None = None, progress: Progress = SILENT
) -> Network:
    """Clean a pipe layer. Give a model's `traits` to read the layer as the model's own was read."""
    if not len(table):
        raise InputError(f"'{table.name}' has no features. Check its filter and selection.")
    # Rounded, so that what a change of CRS does to the last digits breaks no tie.
    centres, drawn_lengths = (metres.round(4) for metres in measure(table.frame))
    progress.check()
    ids = read_ids(table.column(fields.pipe_id, blanks=[""])) if fields.pipe_id else np.full(len(table), None)
    labels = ids.copy()
    unnamed = np.flatnonzero(pd.isna(ids))
    labels[unnamed] = [f"row {row + 1}" for row in unnamed.tolist()]
    notes, remarks = Notes(labels), list[str]()

    def dates(name: str) -> Dates:
        progress.check()
        return read_dates(table.column(name, fields.missing_values)) if name else Dates.unknown(len(table))

    installed, lined, retired = dates(fields.installed), dates(fields.rehabilitated), dates(fields.retired)
    for name, found in ((fields.rehabilitated, lined), (fields.retired, retired)):
        if name:
            _note_undated(table.column(name, [*fields.missing_values, *_NO_EVENT]), found, notes)
    lined_too_early = lined.year < installed.year
    notes.add(lined_too_early, "lining ignored, as it is dated before the installation")
    lined = Dates(np.where(lined_too_early, np.nan, lined.year), lined.day, lined.unsettled)
    remarks += _spike(installed.year, fields.installed)

    learning = traits is None
    if traits is None:
        traits = _choose_traits(table, fields, drawn=not np.isnan(drawn_lengths).all())
    traits = [_with_unit(t, table, fields, remarks) if t.role == "diameter" else t for t in traits]
    columns = {trait.name: _read_trait(table, fields, trait, drawn_lengths, remarks) for trait in traits}
    values = pd.DataFrame(columns, index=pd.RangeIndex(len(table)), copy=False)
    if learning:
        traits = [
            trait if trait.is_category else replace(trait, typical=_median(columns[trait.name])) for trait in traits
        ]
    length_field = trait_name(traits, "length")
    lengths = values[length_field].to_numpy() if length_field else drawn_lengths

    progress.check()
    id_codes = pd.factorize(ids)[0] + 1
    placeholder = (np.bincount(id_codes)[id_codes] > MAX_FEATURES_PER_ID) & (id_codes > 0)
    notes.add(placeholder, f"id ignored, as more than {MAX_FEATURES_PER_ID} features have it")
    ids = np.where(placeholder, np.array(None), ids)
    progress.check()
    pipe = identify(ids, np.where(placeholder, 0, id_codes), installed.year, centres, values)
    _note_shared_ids(pipe, centres, notes)
    described = values.drop(columns=trait_name(traits, "lined"), errors="ignore").notna().any(axis=1).to_numpy()
    blank = (id_codes == 0) & np.isnan(installed.year) & np.isnan(centres[:, 0]) & ~described
    life = installed, lined, retired
    return Network(table.name, ids, labels, pipe, *life, centres, lengths, traits, values, notes, remarks, blank)


def _note_undated(column: Column, found: Dates, notes: Notes) -> None:
    """A pipe marked as lined or retired without a year cannot be treated as such, and that must not pass unseen."""
    undated = column.filled & np.isnan(found.year)
    if undated.any() and np.isnan(found.year).all():
        raise column.error(f"holds {listed(map(as_text, column.values), 3)}, but must hold years or dates.")
    notes.add(undated, f"{column.name} ignored, as it is no year", read_ids(column)[undated])


def _note_shared_ids(pipe: Ints, centres: Floats, notes: Notes) -> None:
    shared = np.flatnonzero(np.bincount(pipe)[pipe] > 1)
    places = pd.DataFrame(centres[shared]).groupby(pipe[shared]).transform("nunique").max(axis=1).to_numpy()
    apart = np.isin(np.arange(len(pipe)), shared[places > 1])
    notes.add(apart, "taken as one pipe with another feature of the same id and year")


def _choose_traits(table: Table, fields: NetworkFields, drawn: bool) -> list[Trait]:
    traits = {}
    for role, name in (("material", fields.material), ("diameter", fields.diameter), ("length", fields.length)):
        if name:
            traits[table.field(name)] = Trait(table.field(name), role, role == "material")
    coded = [table.field(name) for name in fields.categorical]
    # These have a job of their own. As predictors they would let a pipe get younger, or name it outright.
    reserved = [fields.pipe_id, fields.installed, fields.rehabilitated, fields.retired]
    taken = {table.field(name) for name in reserved if name}
    for name in [*map(table.field, fields.predictors), *coded]:
        if name not in traits and name not in taken:
            numeric = name not in coded and looks_numeric(table.column(name, fields.missing_values))
            traits[name] = Trait(name, "predictor", not numeric)
    if drawn and not fields.length:
        traits.setdefault("drawn length", Trait("drawn length", "drawn_length", False))
    if fields.rehabilitated:
        traits.setdefault("being lined", Trait("being lined", "lined", False))
    return list(traits.values())


def _read_trait(
    table: Table, fields: NetworkFields, trait: Trait, drawn_lengths: Floats, remarks: list[str]
) -> Floats | pd.Categorical:
    if trait.role == "lined":
        return np.zeros(len(table))
    if trait.role == "drawn_length":
        return drawn_lengths.round(1)
    column = table.column(trait.name, fields.missing_values)
    if trait.is_category:
        return read_categories(column)
    numbers = read_numbers(first_of_profiles(column) if trait.role == "diameter" else column)
    if (unread := column.filled & np.isnan(numbers)).any():
        examples = listed(map(as_text, column.values[np.unique(column.codes[unread])]), 3)
        remarks.append(f"{unread.sum():,} values of '{column.name}' are no numbers, and count as empty: {examples}.")
    if trait.role == "predictor":
        return numbers
    if trait.role == "length":
        return read_metres(column, fields.length_unit, drawn_lengths).round(2)
    return in_millimetres(numbers, column.name, trait.unit, fields.diameter_unit == "auto", remarks)


def _with_unit(trait: Trait, table: Table, fields: NetworkFields, remarks: list[str]) -> Trait:
    if fields.diameter_unit != "auto":
        return replace(trait, unit=fields.diameter_unit)
    column = table.column(trait.name, fields.missing_values)
    return replace(trait, unit=likely_unit(column, trait.unit, trait.typical, remarks))


def _median(numbers: Floats | pd.Categorical) -> float:
    return float(pd.Series(numbers).dropna().median())


def _spike(years: Floats, name: str) -> list[str]:
    """A year far more common than the years around it is often a default that somebody typed."""
    counts = pd.Series(years).value_counts()
    if len(counts) < 10:
        return []
    year, rows = counts.index[0], counts.iloc[0]
    around = counts[abs(counts.index - year) <= 5].sum() - rows
    if rows < 0.05 * counts.sum() or rows < max(2 * around, 20):
        return []
    return [
        f"{rows:,} pipes have {year:.0f} in '{name}', far more than the years around it. They were kept. "
        "If that value stands for 'unknown', add it to MISSING_VALUES."
    ]
