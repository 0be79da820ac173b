"""What each pipe will do if it is left, and what a new one would do in its place: from either kind of model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .. import failure, sewer
from ..arrays import Floats, Ints
from ..columns import category_key
from ..errors import InputError, listed
from ..failure.prediction import level_cautions
from ..fields.planning import MAX_PLAN_YEARS
from ..horizons import base_year
from ..limits import MAX_YEARS_AHEAD
from ..model_file import load_any
from ..network import Network, trait_name, usual_new_material
from ..progress import SILENT, Progress
from ..sewer.outlook import Outlook, prepare_outlook
from ..threads import chunks, in_threads

# A renewal is judged by what it saves over this many years. The rest can wait: it is saved just as well later.
LOOK_AHEAD = 5


@dataclass(frozen=True)
class Prospects:
    """For the pipes in service, which are `rows` of the network. Each pipe's values add up to the outcome.

    `if_left` is by year of the plan and pipe, and `if_new` by age and pipe. Both reach LOOK_AHEAD past the plan.
    """

    is_sewers: bool
    network: Network
    rows: Ints
    start_year: int
    years: int
    km: Floats
    ages: Ints
    if_left: Floats
    if_new: Floats
    new_material: str
    cautions: list[str]


def load_model(path: str | Path) -> sewer.ConditionModel | failure.FailureModel:
    kinds: dict[str, Any] = {sewer.model.KIND: sewer.ConditionModel, failure.model.KIND: failure.FailureModel}
    return load_any(kinds, path)


def sewer_prospects(
    model: sewer.ConditionModel,
    pipes: pd.DataFrame,
    inspections: pd.DataFrame | None,
    years: int,
    start_year: int | None = None,
    new_material: str = "",
    age_now: str = "",
    field_map: Mapping[str, str] | None = None,
    progress: Progress = SILENT,
) -> Prospects:
    """The outcome is the share of length that is poor. The plan starts this year by default."""
    span = np.arange(_span(years))
    outlook = prepare_outlook(
        model, pipes, inspections, base_year(start_year), age_now, field_map, progress.part(0, 0.3)
    )
    km, cautions = outlook.network.lengths[outlook.rows] / 1000, list(model.cautions)
    if np.isnan(km).all():
        weights = np.ones(len(km))
        cautions.append("The pipes have no lengths, so the outcome is the share of pipes that are poor.")
    else:
        weights = km = np.nan_to_num(km, nan=float(np.nanmedian(km)))
    if not outlook.inspections_used:
        cautions.append("No inspections were used, so pipes that are known to be poor get no priority.")
    if model.settings.method == "forest":
        cautions.append("A forest ages pipes too slowly, so this plan is too hopeful. Train boosted or gompitz.")
    new_material, values = _renewed_values(outlook, new_material)
    fresh = replace(outlook.pipes, values=values)
    new_curves = model.method.informed_by(outlook.no_evidence, SILENT)
    if_left, if_new = np.empty((2, len(span), len(km)), dtype=np.float32)
    total = weights[outlook.counted].sum()

    def work(part: slice) -> None:
        shares = weights[part] / total
        if_left[:, part] = outlook.forecast(part, span)[0].worse[:, :, -1].T * shares
        curves = new_curves(fresh.take(part))
        if_new[:, part] = curves.worse(np.arange(len(shares)), np.tile(span, (len(shares), 1)))[:, :, -1].T * shares

    in_threads(work, chunks(len(km)), progress.part(0.3, 1, "Forecasting"))
    one = slice(None) if outlook.counted.all() else outlook.counted
    pipes_once = outlook.rows[one], outlook.year, years, km[one], outlook.age[one], if_left[:, one], if_new[:, one]
    return Prospects(True, outlook.network, *pipes_once, new_material, cautions)


def _renewed_values(outlook: Outlook, material: str) -> tuple[str, pd.DataFrame]:
    values = outlook.network.values_when(outlook.rows, np.zeros(len(outlook.rows), dtype=bool))
    name = trait_name(outlook.model.traits, "material")
    if not name:
        if material:
            raise InputError(
                "The model was trained without MATERIAL, so NEW_MATERIAL can have no effect. Leave it empty."
            )
        return "", values
    seen = outlook.model.seen[name]
    known = values[name].map(category_key).isin(seen).to_numpy() & ~outlook.pipes.is_lined
    material = material or usual_new_material(values[name][known], outlook.pipes.cohort[known])
    if material and category_key(material) not in seen:
        raise InputError(f"The model knows no pipes of the material '{material}'. Choose one of {listed(seen, 20)}.")
    return material, values.assign(**{name: pd.Categorical.from_codes(np.zeros(len(values), dtype=int), [material])})


def main_prospects(
    model: failure.FailureModel,
    pipes: pd.DataFrame,
    breaks: pd.DataFrame | None,
    years: int,
    start_year: int | None = None,
    new_material: str = "",
    field_map: Mapping[str, str] | None = None,
    records_from: int | None = None,
    records_to: int | None = None,
    progress: Progress = SILENT,
) -> Prospects:
    """The outcome is breaks per year. The plan starts where the records end, and sees no later break."""
    progress.part(0, 0.7, "Forecasting")
    forecast = failure.forecast(model, pipes, breaks, records_from, records_to, field_map, progress)
    if start_year and base_year(start_year) <= forecast.base_year:
        progress.update(0.35)
        forecast = failure.forecast(model, pipes, breaks, records_from, start_year - 1, field_map, progress)
    progress.update(0.7)
    wait, span = (start_year - forecast.base_year - 1 if start_year else 0), _span(years)
    if wait + span > MAX_YEARS_AHEAD:
        raise InputError(f"START_YEAR is too long after the break records, which end in {forecast.base_year}.")
    cautions = [] if breaks is not None else ["No breaks were used, so mains that keep breaking get no priority."]
    if model.base_year >= forecast.base_year + 1 + wait:
        cautions.append(f"The model learnt from breaks up to {model.base_year}, so this plan has hindsight.")
    cautions += level_cautions(forecast) if breaks is not None else []
    if not start_year and forecast.base_year + 1 < base_year(None) - 1:
        cautions.append(
            f"The plan starts in {forecast.base_year + 1}, where the break records end. Set START_YEAR to start later."
        )
    material = new_material or forecast.usual_new_material
    return Prospects(
        is_sewers=False,
        network=forecast.network,
        rows=forecast.rows,
        start_year=forecast.base_year + 1 + wait,
        years=years,
        km=forecast.km if forecast.data.has_lengths else np.full(len(forecast.rows), np.nan),
        ages=forecast.cases.next_ages + wait,
        if_left=forecast.expected_breaks(wait + span, progress).T[wait:],
        if_new=forecast.expected_breaks_if_new(span, material, progress).T,
        new_material=material,
        cautions=cautions,
    )


def _span(years: int) -> int:
    if not 1 <= years <= MAX_PLAN_YEARS:
        raise InputError(f"YEARS must be from 1 to {MAX_PLAN_YEARS}, not {years}.")
    return years + LOOK_AHEAD - 1
