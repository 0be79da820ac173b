"""The inspections at hand when predicting, which need not be those that the model was trained on."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from ..arrays import Floats, Ints
from ..columns import Table
from ..network import Network
from ..notes import Count
from .dataset import with_id_field
from .inspections import BEFORE_INSTALLATION, NO_GRADE, InspectionFields, Records, read_records, select
from .model import ConditionModel
from .sample import Sample


@dataclass(frozen=True)
class Evidence:
    """`undated` are the rows of `sample` whose year had to be assumed."""

    sample: Sample
    left_out: list[Count]
    undated: Ints


def read_all_records(model: ConditionModel, network: Network, pipes: Table, inspections: Table | None) -> Records:
    """The grades on the pipes, if the model learnt from such, followed by those in the inspection table."""
    unknown = model.network_fields.missing_values

    def read(table: Table, fields: InspectionFields, linked: bool) -> Records:
        records = read_records(table, fields, unknown, network, linked)
        return replace(records, condition=model.classes.assign(table.column(fields.grade), unknown))

    nothing = np.empty(0)
    none = np.empty(0, dtype=np.int64)
    found = [Records(np.empty(0, dtype=object), none, nothing, nothing, nothing, none, "")]
    fields = model.inspection_fields
    if model.one_layer and pipes.find(fields.grade):
        found.append(read(pipes, fields, linked=True))
    if inspections is not None:
        found.append(read(inspections, with_id_field(fields, model.network_fields, inspections), linked=False))
    return reduce(Records.followed_by, found)


def first_graded(records: Records, network: Network) -> Floats:
    """For each pipe, a year by which it was there already; infinite where nothing shows that."""
    latest = np.fmin(np.fmin(network.lined.year, network.retired.year), np.inf)
    dated = (records.row >= 0) & (records.condition >= 0)
    np.fmin.at(latest, records.row[dated], (records.year - np.nan_to_num(records.age))[dated])
    return latest


def gather(records: Records, network: Network, installed: Floats, classes: int, year: int) -> Evidence:
    """A grade without a date is too valuable to drop. It takes the usual year, unless lining leaves doubt."""
    graded = (records.row >= 0) & (records.condition >= 0)
    years = np.where(np.isnan(records.year), installed[records.row] + records.age, records.year)
    undated = graded & np.isnan(years) & np.isnan(network.lined.year[records.row])
    past = years[graded & (years <= year)]
    usual = np.floor(np.median(past)) if len(past) else year
    years = np.where(undated, np.maximum(usual, np.minimum(installed[records.row] + 1, year)), years)
    sample, left_out = select(replace(records, year=years), network, installed, classes, year)

    for count in left_out.counts:
        if count.reason == BEFORE_INSTALLATION or "lining" in count.reason:
            ignored = np.zeros(len(network), dtype=bool)
            ignored[records.row[left_out.texts() == count.reason]] = True
            network.notes.add(ignored, f"an inspection was not used ({count.reason})")
    assumed = np.isin(sample.row, records.row[undated]) & np.isin(
        sample.row * 10_000 + sample.year, (records.row * 10_000 + years)[undated]
    )
    return Evidence(sample, [count for count in left_out.counts if count.reason != NO_GRADE], np.flatnonzero(assumed))
