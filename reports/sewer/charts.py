"""The charts of the sewer reports."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ...modelling.arrays import Floats
from ...modelling.network import trait_name
from ...modelling.progress import SILENT
from ...modelling.sewer.sample import class_probabilities
from ...modelling.sewer.training import Training
from ...modelling.sewer.validation import HeldOut
from ..charts import DASHED, DOTTED, Axis, Mark, bars, capture_chart, chart, error_bars
from ..colours import GREY, SERIES, best_to_worst
from .findings import Finds

_CALIBRATION_EDGES = [0.03, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8]
_MIN_PIPES_PER_POINT, _PIPES_PER_CURVE = 10, 200


def finds_chart(rankings: Mapping[str, Finds]) -> str:
    unit = next(iter(rankings.values())).unit
    curves = {name: (found.effort, found.found) for name, found in rankings.items()}
    return capture_chart(curves, Axis(f"{unit} inspected"), Axis("poor pipes found"))


def calibration_chart(results: Mapping[str, HeldOut]) -> str:
    marks = [Mark([0, 1], [0, 1], GREY, dashes=DOTTED)]
    for (name, held_out), colour in zip(results.items(), SERIES, strict=False):
        chance = held_out.worse[:, -1]
        frame = pd.DataFrame({"chance": chance, "poor": held_out.sample.worse[:, -1]})
        groups = frame.groupby(np.searchsorted(_CALIBRATION_EDGES, chance))
        enough = groups.size() >= _MIN_PIPES_PER_POINT
        means, spread = groups.mean()[enough], 1.96 * groups["poor"].sem()[enough]
        marks += error_bars(means["chance"], means["poor"], spread, colour, name)
    return chart(marks, _share("predicted chance of poor"), _share("inspected as poor"))


def shares_by_age_chart(held_out: HeldOut, names: list[str]) -> str:
    sample = held_out.sample
    step = next(step for step in (5, 10, 25, 50) if sample.age.max() <= 13 * step)
    band = (sample.age - 1).clip(0) // step
    counts = pd.Series(band).value_counts().sort_index()
    counts = counts[counts >= min(_MIN_PIPES_PER_POINT, counts.max())]
    places, marks = np.arange(len(counts)), []
    for chances, shift, fill in (
        (np.eye(len(names))[sample.condition], -0.2, 1),
        (class_probabilities(held_out.worse), 0.2, 0.6),
    ):
        shares = pd.DataFrame(chances).groupby(band).mean().loc[counts.index].to_numpy()
        marks += _stack(places + shift, shares, names, 0.37, fill)
    ages = [f"{index * step + (index > 0)}–{(index + 1) * step}\n{count:,}" for index, count in counts.items()]
    return chart(marks, Axis(kind="whole", ticks=dict(enumerate(ages))), _share("share of pipes"), wide=True)


def shares_by_year_chart(years: list[int], shares: Floats, names: list[str], whole: str) -> str:
    marks = _stack(np.arange(len(years), dtype=float), shares, names, 0.6, 1)
    x = Axis(kind="whole", ticks=dict(enumerate(map(str, years))))
    return chart(marks, x, _share(f"share of {whole}"), wide=True)


def _share(title: str) -> Axis:
    return Axis(title, "percent", (0, 1))


def _stack(places: Floats, shares: Floats, names: list[str], width: float, fill: float) -> list[Mark]:
    """Poor at the bottom, where its share can be read off the axis."""
    bottoms = 1 - shares.cumsum(axis=1)
    return [
        bars(places, bottom, bottom + height, width, colour, name if fill == 1 else "", fill)
        for name, colour, height, bottom in zip(names, best_to_worst(len(names)), shares.T, bottoms.T, strict=True)
    ]


def ageing_chart(training: Training) -> str:
    sample = training.dataset.sample
    sample = sample.take(~sample.pipes.is_lined) if not sample.pipes.is_lined.all() else sample
    material = trait_name(training.model.traits, "material")
    kinds = sample.pipes.values[material] if material else pd.Series(["all pipes"] * len(sample))
    counts = kinds.value_counts()
    curves_of = training.model.method.informed_by(sample.take(slice(0)), SILENT)
    ages = np.arange(0, max(sample.age.max() + 30, 100) + 1, 2)
    marks = []
    for kind, colour in zip(counts.index[counts >= _MIN_PIPES_PER_POINT], SERIES, strict=False):
        rows = np.flatnonzero(kinds == kind)
        some = rows[:: -(-len(rows) // _PIPES_PER_CURVE)]
        worse = curves_of(sample.pipes.take(some)).worse(np.arange(len(some)), np.tile(ages, (len(some), 1)))
        poor, seen = worse[:, :, -1].mean(axis=0), np.searchsorted(ages, sample.age[rows].max())
        marks.append(Mark(ages[: seen + 1], poor[: seen + 1], colour, str(kind), 2))
        marks.append(Mark(ages[seen:], poor[seen:], colour, width=1.2, dashes=DASHED))
    return chart(marks, Axis("age in years", limits=(0, ages[-1])), _share("chance of poor"), wide=True)
