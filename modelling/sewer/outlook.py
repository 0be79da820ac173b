"""A network made ready for forecasting: each pipe's age, its last grade and its curves."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Flags, Floats, Ints
from ..coding import level_positions
from ..columns import Table
from ..errors import InputError
from ..installation import estimate_years
from ..limits import MAX_AGE
from ..network import Network, read_network
from ..notes import COPY, Count
from ..progress import Progress
from ..reasons import spelt
from .evidence import first_graded, gather, read_all_records
from .forecast import Forecast, forecast
from .inspections import read_ages
from .method import Curves
from .model import ConditionModel
from .sample import Pipes, Sample


@dataclass(frozen=True)
class Outlook:
    """Arrays are for the pipes in service in `year`, which are `rows` of the network. -1 means never inspected.

    Where a layer has a row per inspection, `original` points each copy of a pipe to the one that counts.
    """

    model: ConditionModel
    network: Network
    year: int
    rows: Ints
    original: Ints
    pipes: Pipes
    age: Ints
    last_class: Ints
    last_age: Ints
    last_year: Floats
    curves_of: Callable[[Pipes], Curves]
    evidence: Sample
    left_out: list[Count]

    @property
    def no_evidence(self) -> Sample:
        return self.evidence.take(slice(0))

    @property
    def inspections_used(self) -> int:
        return len(self.evidence)

    @property
    def counted(self) -> Flags:
        return self.original == np.arange(len(self.original))

    def forecast(self, part: slice, years: Ints) -> tuple[Forecast, Curves]:
        curves = self.curves_of(self.pipes.take(part))
        history = self.age[part], self.last_class[part], self.last_age[part]
        return forecast(curves, *history, years, len(self.model.classes)), curves


def prepare_outlook(
    model: ConditionModel,
    pipes: pd.DataFrame,
    inspections: pd.DataFrame | None,
    year: int,
    age_now: str,
    field_map: Mapping[str, str] | None,
    progress: Progress,
) -> Outlook:
    fields = replace(model.network_fields, installed="") if age_now else model.network_fields
    if not age_now and not fields.installed:
        raise InputError(
            "This model was trained without INSTALLED. Set AGE_NOW to the field with the pipes' age in YEAR."
        )
    table = Table.of(pipes, "PIPES", field_map)
    graded = None if inspections is None else Table.of(inspections, "INSPECTIONS", field_map)
    in_pipes = model.inspection_fields.names() if model.one_layer else []
    table.check_renamed([*model.network_fields.names(), *in_pipes], graded, model.inspection_fields.names())
    network = read_network(table, fields, model.traits, progress)
    progress.update(0.3)
    records = read_all_records(model, network, table, graded)
    progress.update(0.4)
    recorded = (
        year - read_ages(table.column(age_now, set(fields.missing_values) - {"0"}))
        if age_now
        else network.installed.year
    )
    # An inspection that gives both its date and the pipe's age tells the year better than any neighbour.
    told = np.full(len(network), np.nan)
    np.fmax.at(told, records.row[records.row >= 0], (records.year - records.age)[records.row >= 0])
    estimated = np.nan_to_num(estimate_years(network, recorded), nan=model.usual_year)
    if np.isnan(estimated).any():
        raise InputError(f"No pipe in '{table.name}' has an age. Check AGE_NOW.")
    estimated = np.minimum(
        np.where(np.isnan(told), estimated, told), np.minimum(first_graded(records, network) - np.isnan(told), year)
    )
    installed = np.where(np.isnan(recorded), estimated, recorded)

    notes = network.notes
    retired, unborn = network.retired.year <= year, installed > year
    notes.add(retired, "no forecast, as the pipe is retired")
    notes.add(unborn & ~retired, f"no forecast, as the pipe is laid after {year}")
    blank = network.blank & np.isnan(recorded) & ~np.isin(np.arange(len(network)), records.row[records.condition >= 0])
    notes.add(blank, "no forecast, as the row is empty")
    live = ~retired & ~unborn & ~blank
    leaving = live & (network.retired.year > year)
    notes.add(
        leaving, "forecast as if it stayed, though it is to be retired", spelt(network.retired.year[leaving], "in {}")
    )
    guessed = live & np.isnan(recorded)
    notes.add(guessed, "installation year estimated from like pipes", spelt(installed[guessed].astype(int)))
    is_lined = network.lined.year <= year
    start = np.where(is_lined, network.lined.year, installed)
    notes.add(live & is_lined, "lined, so aged afresh", spelt(start[live & is_lined].astype(int), "from {}"))
    notes.add(live & (year - start > model.oldest_age + 10), "much older than any pipe in training, so extrapolated")
    _note_traits(model, network, live)

    progress.update(0.5)
    evidence = gather(records, network, installed, len(model.classes), year)
    progress.update(0.6)
    sample, rows = evidence.sample, np.flatnonzero(live)
    standing = Pipes(
        network.pipe[rows],
        is_lined[rows],
        network.values_when(rows, is_lined[rows]),
        network.centres[rows],
        start[rows],
    )
    last = np.searchsorted(sample.pipes.life, standing.life, side="right") - 1
    last = np.where(np.append(sample.pipes.life, -1)[last] == standing.life, last, -1)
    age = np.minimum(year - start[rows], MAX_AGE).astype(np.int64)
    last_year = np.append(sample.year, np.nan)[last]
    last_age = (age - np.nan_to_num(year - last_year)).clip(0).astype(np.int64)
    undated = np.isin(last, evidence.undated)
    notes.add(
        np.isin(np.arange(len(network)), rows[undated]),
        "last inspection has no date",
        spelt(last_year[undated].astype(int), "{} assumed"),
    )
    original = _originals(standing, network.lengths[rows], age)
    copies = rows[original != np.arange(len(rows))]
    notes.add(np.isin(np.arange(len(network)), copies), COPY)
    return Outlook(
        original=original,
        model=model,
        network=network,
        year=year,
        rows=rows,
        pipes=standing,
        age=age,
        last_class=np.append(sample.condition, -1)[last],
        last_age=last_age,
        last_year=np.where(undated, np.nan, last_year),
        curves_of=model.method.informed_by(sample, progress.part(0.7, 1)),
        evidence=sample,
        left_out=evidence.left_out,
    )


def _originals(pipes: Pipes, lengths: Floats, age: Ints) -> Ints:
    """Rows of one pipe with the same place and length are copies of the one that is oldest."""
    original = np.arange(len(pipes))
    shared = np.flatnonzero(np.bincount(pipes.pipe)[pipes.pipe] > 1)
    shared = shared[np.argsort(age[shared], kind="stable")]
    keys = [pipes.pipe[shared], *np.nan_to_num([*pipes.centres[shared].T, lengths[shared]])]
    original[shared] = pd.Series(shared).groupby(keys).transform("last")
    return original


def _note_traits(model: ConditionModel, network: Network, live: Flags) -> None:
    for trait in model.traits:
        values = network.values[trait.name]
        empty = values.isna().to_numpy()
        network.notes.add(live & empty, f"{trait.name} is empty")
        if trait.is_category:
            unseen = live & ~empty & (level_positions(values, model.seen.get(trait.name, [])) < 0)
            network.notes.add(unseen, f"{trait.name} not seen in training", spelt(values[unseen]))
