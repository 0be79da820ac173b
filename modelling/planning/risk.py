"""Risk as likelihood times consequence, and the five-by-five matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..arrays import Floats, Ints
from ..columns import Table, read_numbers
from ..errors import InputError
from ..fields.failure import FAILURE
from ..fields.planning import RISK_CLASSES
from ..fields.sewer import CONDITION
from ..geometry import measure
from ..notes import COPY, Count
from ..output_table import whole_numbers
from .inputs import copies, output_prefix, per_pipe, read_km, row_notes

# Fixed, so that maps of different years compare. A value on a bound belongs to the band below it.
PROBABILITY_BOUNDS = (0.05, 0.15, 0.35, 0.6)
RATE_BOUNDS = (0.05, 0.15, 0.3, 0.6)
SCORE_BOUNDS = (1.5, 2.5, 3.5, 4.5)
INDEX_BOUNDS = (0.2, 0.4, 0.6, 0.8)
CLASS_BOUNDS = (4.0, 9.0, 16.0)
# A value is on a bound also where arithmetic or single precision left it a little above.
_ROUNDING = 1 + 1e-7
# Few pipes should be in the highest band of a consequence that has no scale of its own.
_CONSEQUENCE_QUANTILES = (0.3, 0.55, 0.8, 0.95)


@dataclass(frozen=True)
class Risk:
    """`table` has a row per pipe, and `matrix` one for each of the 25 cells."""

    name: str
    likelihood: str
    likelihood_bounds: Floats
    consequence_bounds: Floats
    table: pd.DataFrame
    matrix: pd.DataFrame
    counts: list[Count]
    cautions: list[str]

    @property
    def km_high(self) -> float:
        return float(self.matrix["km"][self.matrix["risk_class"].isin(RISK_CLASSES[2:])].sum(min_count=1))


def score_risk(
    pipes: pd.DataFrame,
    consequence: ArrayLike,
    likelihood: str = "",
    likelihood_bounds: Sequence[float] = (),
    consequence_bounds: Sequence[float] = (),
    class_bounds: Sequence[float] = (),
    length: str = "",
    length_unit: str = "m",
) -> Risk:
    """`consequence` has a number per pipe. `likelihood` names a field: by default p_poor or fail_rate."""
    table = Table.of(pipes, "INPUT")
    notes, cautions = row_notes(table), list[str]()
    column = table.column(likelihood or _predicted_field(table))
    chance = per_pipe(read_numbers(column), len(table), f"The likelihood '{column.name}'")
    harm = per_pipe(consequence, len(table), "CONSEQUENCE")
    if not likelihood_bounds and not column.name.casefold().endswith("fail_rate") and np.nanmax(chance) > 1:
        raise column.error("is no probability, as it has values above 1. Set LIKELIHOOD_BOUNDS to suit it.")
    usual = RATE_BOUNDS if column.name.casefold().endswith("fail_rate") else PROBABILITY_BOUNDS
    by_chance = _bounds(likelihood_bounds or usual, 4, "LIKELIHOOD_BOUNDS")
    if not consequence_bounds and np.nanmin(harm) < np.nanmax(harm) <= 1:
        consequence_bounds = INDEX_BOUNDS
    elif not consequence_bounds and not _is_score(harm[~np.isnan(harm)]):
        consequence_bounds = _spread_bounds(harm)
        cautions.append(
            "CONSEQUENCE is no score from 1 to 5, so its bands were set from its spread in this layer. To keep them "
            f"in other runs, set CONSEQUENCE_BOUNDS to {','.join(f'{b:.12g}' for b in consequence_bounds)}."
        )
    by_harm = _bounds(consequence_bounds or SCORE_BOUNDS, 4, "CONSEQUENCE_BOUNDS")
    by_product = _bounds(class_bounds or CLASS_BOUNDS, 3, "CLASS_BOUNDS")

    def classes(products: Floats | Ints) -> pd.Series:
        names = np.array(RISK_CLASSES, dtype=object)[np.searchsorted(by_product, products)]
        return pd.Series(np.where(np.isnan(products), np.array(None), names), dtype=object)

    notes.add(np.isnan(chance), f"no risk, as {column.name} is empty")
    notes.add(np.isnan(harm), "no risk, as the consequence is empty")
    notes.add(copies(table), COPY)
    lof, cof = _band(chance, by_chance), _band(harm, by_harm)
    bands = {"risk_lof": whole_numbers(lof), "risk_cof": whole_numbers(cof), "risk_class": classes(lof * cof)}
    scored = pd.DataFrame({"risk": chance * harm, **bands, "risk_note": pd.Series(notes.texts(), dtype=object)})

    km, known = read_km(table, length, length_unit, measure(pipes)[1]), ~notes.noted
    cell = ((lof - 1) * 5 + cof - 1)[known].astype(int)
    cell_lof, cell_cof = np.indices((5, 5)).reshape(2, -1) + 1
    matrix = pd.DataFrame({"risk_lof": cell_lof, "risk_cof": cell_cof, "risk_class": classes(cell_lof * cell_cof)})
    matrix["pipes"] = np.bincount(cell, minlength=25)
    matrix["km"] = np.nan if np.isnan(km).all() else np.bincount(cell, np.nan_to_num(km[known]), 25)
    return Risk(
        table.name, column.name, by_chance, by_harm, scored.set_axis(pipes.index), matrix, notes.counts, cautions
    )


def _predicted_field(table: Table) -> str:
    for declared, name in ((CONDITION, "p_poor"), (FAILURE, "fail_rate")):
        if found := table.find((output_prefix(table, declared) or "") + name):
            return found
    raise InputError(
        f"'{table.name}' has neither p_poor nor fail_rate. Predict its condition or failure first, or set LIKELIHOOD."
    )


def _is_score(harm: Floats) -> bool:
    """From 1 to 5, but for a few outliers. Diameters in metres are under 5 too, but mostly under 1."""
    fractions = np.ptp(harm) > 0 and np.mean((harm > 0) & (harm < 1)) > 0.5
    return bool(np.quantile(harm, _CONSEQUENCE_QUANTILES[-1], method="lower") <= 5 and not fractions)


def _bounds(values: Sequence[float], count: int, name: str) -> Floats:
    bounds = np.array(values, dtype=float)
    if len(bounds) != count or not (np.diff(bounds) > 0).all():
        raise InputError(f"{name} must be {count} rising numbers, not {', '.join(f'{b:g}' for b in bounds)}.")
    return bounds


def _band(values: Floats, bounds: Floats) -> Floats:
    return np.where(np.isnan(values), np.nan, np.searchsorted(bounds * _ROUNDING, values) + 1)


def _spread_bounds(harm: Floats) -> list[float]:
    """Round numbers near the quantiles or, where those coincide, equal steps up to the highest of them."""
    bounds = [float(f"{bound:.2g}") for bound in np.nanquantile(harm, _CONSEQUENCE_QUANTILES)]
    if len(set(bounds)) == len(bounds):
        return bounds
    return [float(f"{bounds[-1] * step / 5:.2g}") for step in range(1, 5)]
