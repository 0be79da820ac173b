"""From the user's two tables to the inspections that a model may learn from."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..columns import Table
from ..errors import InputError
from ..horizons import base_year
from ..limits import MIN_INSPECTED_PIPES, MIN_PIPES_PER_CLASS
from ..network import Network, NetworkFields, read_network, trait_name
from ..notes import Count
from ..progress import SILENT, Progress
from .classes import Classes, infer_classes, refuse_if_reversed
from .inspections import InspectionFields, read_records, select
from .method import Settings
from .sample import Sample


@dataclass(frozen=True)
class Dataset:
    """`left_out` counts the other rows of the `rows` in the inspection table, each under one reason."""

    network: Network
    network_fields: NetworkFields
    inspection_fields: InspectionFields
    one_layer: bool
    classes: Classes
    sample: Sample
    rows: int
    left_out: list[Count]
    remarks: list[str]


def read_dataset(
    pipes: pd.DataFrame,
    inspections: pd.DataFrame | None,
    network_fields: NetworkFields,
    inspection_fields: InspectionFields,
    classes: str,
    settings: Settings,
    progress: Progress = SILENT,
) -> tuple[Dataset, Settings]:
    """The data, and the settings with their field names spelt as in the layer."""
    pipe_table = Table.of(pipes, "PIPES")
    one_layer = inspections is None
    table = pipe_table if inspections is None else Table.of(inspections, "INSPECTIONS")
    cohorts, initial, rate = (
        [pipe_table.field(name) for name in names]
        for names in (settings.cohorts, settings.initial_covariates, settings.rate_covariates)
    )
    network_fields = replace(
        network_fields,
        predictors=list(dict.fromkeys([*network_fields.predictors, *initial, *rate])),
        categorical=list(dict.fromkeys([*network_fields.categorical, *cohorts])),
    )
    if one_layer:
        network_fields = _without_inspection_fields(network_fields, inspection_fields, pipe_table)
    else:
        inspection_fields = with_id_field(inspection_fields, network_fields, table)
    _require_ages(network_fields, inspection_fields)

    network = read_network(pipe_table, network_fields, None, progress)
    unusable = {*cohorts, *initial, *rate} - set(network.values.columns)
    if unusable:
        raise InputError(
            f"'{unusable.pop()}' is an id, a date or the age, and cannot be a cohort field or a covariate."
        )
    remarks = list(network.remarks)
    if one_layer and not network_fields.pipe_id and _has_unnamed_repeats(network):
        remarks.append(
            "Many rows describe the same pipe in every field. If they are repeated inspections, set PIPE_ID: "
            "without it, they count as different pipes, and the figures are too good."
        )
    records = read_records(table, inspection_fields, network_fields.missing_values, network, one_layer)
    progress.update(0.6)
    grades = table.column(inspection_fields.grade, () if classes.strip() else network_fields.missing_values)
    if not grades.filled.any():
        raise grades.error("is empty, so there is nothing to learn from. Choose the field that holds the grades.")
    if classes.strip():
        parsed = Classes.parse(classes)
    else:
        ages = records.ages(network.installed.year)
        parsed = infer_classes(grades, np.where(ages >= 0, ages, np.nan))
        remarks.append(f"CLASSES was empty. The grades worsen with age in the order {parsed.text}, which was used.")
    records = replace(records, condition=parsed.assign(grades, network_fields.missing_values))
    sample, left_out = select(records, network, network.installed.year, len(parsed), base_year(None))
    _require_enough(sample, parsed, table.name, left_out.counts)
    progress.update(0.8)
    sample = sample.renumbered()

    material = trait_name(network.traits, "material")
    kinds = sample.pipes.values[material].cat.codes.to_numpy() if material else np.zeros(len(sample), dtype=int)
    refuse_if_reversed(parsed, sample.condition, sample.age.astype(float), kinds)
    empty = [trait.name for trait in network.traits if sample.pipes.values[trait.name].isna().all()]
    remarks += [f"'{name}' is empty for every inspected pipe, and was not used." for name in empty]
    network = replace(
        network,
        traits=[trait for trait in network.traits if trait.name not in empty],
        values=network.values.drop(columns=empty),
    )
    sample = replace(sample, pipes=replace(sample.pipes, values=sample.pipes.values.drop(columns=empty)))
    cohorts, initial, rate = ([name for name in names if name not in empty] for names in (cohorts, initial, rate))
    dataset = Dataset(
        network, network_fields, inspection_fields, one_layer, parsed, sample, len(table), left_out.counts, remarks
    )
    return dataset, replace(settings, cohorts=cohorts, initial_covariates=initial, rate_covariates=rate)


def with_id_field(fields: InspectionFields, network_fields: NetworkFields, table: Table) -> InspectionFields:
    """Inspections in a table of their own need ids; by default in a field named as the pipes' is."""
    table.field(fields.grade)
    if not network_fields.pipe_id or not (fields.pipe_id or table.find(network_fields.pipe_id)):
        raise InputError(
            f"The inspections in '{table.name}' cannot be tied to the pipes. Set PIPE_ID and INSPECTION_PIPE_ID when "
            "training or, if the grades are on the pipes, choose the pipe layer as INSPECTIONS."
        )
    return replace(fields, pipe_id=fields.pipe_id or network_fields.pipe_id)


def _without_inspection_fields(network: NetworkFields, inspection: InspectionFields, table: Table) -> NetworkFields:
    """Age has its own curve: as a predictor it would stand still in a forecast. The date exists only once inspected."""
    grade = table.field(inspection.grade)
    if grade in map(table.field, network.names()):
        raise InputError(
            f"'{grade}' is the grade itself, so it cannot also describe the pipes. Take it out of PREDICTORS."
        )
    timing = {table.field(name) for name in (inspection.age, inspection.inspected) if name}
    return replace(
        network,
        predictors=[name for name in network.predictors if table.field(name) not in timing],
        categorical=[name for name in network.categorical if table.field(name) not in timing],
    )


def _has_unnamed_repeats(network: Network) -> bool:
    """Rows without a place that are alike, although their fields tell pipes apart well."""
    rows = network.values.assign(**{"year laid": network.installed.year})[np.isnan(network.centres[:, 0])]
    repeated = rows.duplicated().sum()
    return bool(0.1 * len(network) < repeated < 0.85 * len(rows)) and (rows.nunique() >= 50).sum() >= 2


def _require_ages(network: NetworkFields, inspection: InspectionFields) -> None:
    if not inspection.age and not (network.installed and inspection.inspected):
        raise InputError("The pipes' age at inspection is needed. Set both INSTALLED and INSPECTED, or set AGE.")


def _require_enough(sample: Sample, classes: Classes, table: str, left_out: list[Count]) -> None:
    pipes = np.count_nonzero(np.bincount(sample.pipes.pipe))
    reasons = " Left out: " + "; ".join(map(str, left_out)) + "." if left_out else ""
    if pipes < MIN_INSPECTED_PIPES:
        raise InputError(
            f"Too few inspections: '{table}' has usable grades for {pipes} pipes, and at least "
            f"{MIN_INSPECTED_PIPES} are needed; several hundred give a useful model.{reasons}"
        )
    counts = [np.count_nonzero(np.bincount(sample.pipes.pipe[sample.condition == k])) for k in range(len(classes))]
    if np.count_nonzero(counts) == 1:
        raise InputError(
            f"Every inspection in '{table}' is in one class, '{classes.names[int(np.argmax(counts))]}'. "
            "A model needs both good and poor pipes to learn from. Check GRADE and CLASSES."
        )
    rarest = int(np.argmin(counts))
    if counts[rarest] < MIN_PIPES_PER_CLASS:
        raise InputError(
            f"Only {counts[rarest]} pipes are in the class '{classes.names[rarest]}' "
            f"({classes.text.split('|')[rarest]}), "
            f"and each class needs {MIN_PIPES_PER_CLASS}. Join it to the class beside it in CLASSES."
        )
    if np.ptp(sample.age) == 0:
        raise InputError(
            f"Every inspected pipe is {sample.age[0]} years old, so ageing cannot be learnt. Check the dates."
        )
