"""The condition of every pipe, now and in later years, as the output fields."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints, Texts
from ..errors import InputError
from ..fields import Field, expand
from ..fields.sewer import CONDITION
from ..horizons import base_year, read_horizons
from ..output_table import spread, table_of
from ..progress import SILENT, Progress
from ..reasons import Wording, explain, spelt, trait_wording
from ..threads import chunks, in_threads
from .forecast import NEVER
from .method import Curves
from .model import ConditionModel
from .outlook import Outlook, prepare_outlook
from .rules import by_shares, by_thresholds
from .sample import class_probabilities

CLASS_RULES = ("shares", "detect")
_DECIMALS = 6


@dataclass(frozen=True)
class Prediction:
    """`table` has the output `fields` for every input row. `worse` is by pipe in service, year and class."""

    table: pd.DataFrame
    fields: list[Field]
    outlook: Outlook
    horizons: list[int]
    class_rule: str
    worse: Floats


def predict(
    model: ConditionModel,
    pipes: pd.DataFrame,
    inspections: pd.DataFrame | None = None,
    year: int | None = None,
    horizons: Iterable[object] = (5, 10),
    class_rule: str = "shares",
    age_now: str = "",
    field_map: Mapping[str, str] | None = None,
    progress: Progress = SILENT,
    on_curves: Callable[[slice, Curves], object] = lambda *_: None,
) -> Prediction:
    """Predict `year` (this year by default) and `horizons` years after it, from the inspections made by then.

    `on_curves` is shown each part's curves, in any order and thread.
    """
    year, ahead = base_year(year), read_horizons(horizons)
    if class_rule not in CLASS_RULES:
        raise InputError("CLASS_RULE must be shares or detect.")
    checking = progress.part(0, 0.35, "Checking the pipes and inspections")
    outlook = prepare_outlook(model, pipes, inspections, year, age_now, field_map, checking)
    years = np.array([0, *ahead])

    def work(part: slice) -> tuple[Floats, Ints, Texts]:
        found, curves = outlook.forecast(part, years)
        on_curves(part, curves)
        return found.worse, found.years_to_poor, _reasons(outlook, part, curves.drivers(outlook.age[part]))

    parts = in_threads(work, chunks(len(outlook.rows)), progress.part(0.35, 0.85, "Forecasting"))
    worse, years_to_poor, reasons = map(np.concatenate, zip(*parts, strict=True))
    if not np.isfinite(worse).all():
        raise InputError("The model gives chances that are no numbers, so it is damaged. Train it again.")
    classes = _classes(outlook, worse, class_rule)
    progress.update(0.9)

    names = model.classes.names
    chances = class_probabilities(worse[:, 0].round(_DECIMALS)).round(_DECIMALS)
    poor = worse[:, :, -1].round(_DECIMALS)
    columns: dict[str, Any] = {
        "cond_class": classes[0] + 1,
        "cond_name": np.array(names, dtype=object)[classes[0]],
        **{f"cond_p{index + 1}": chances[:, index] for index in range(len(names))},
        "p_poor": poor[:, 0],
        **{f"cond_{horizon}": classes[index] + 1 for index, horizon in enumerate(ahead, 1)},
        **{f"p_poor_{horizon}": poor[:, index] for index, horizon in enumerate(ahead, 1)},
        "poor_year": np.where(years_to_poor == NEVER, np.nan, year + years_to_poor),
        "last_class": np.where(outlook.last_class < 0, np.nan, outlook.last_class + 1),
        "last_insp": outlook.last_year,
        "cond_age": outlook.age,
        "cond_why": reasons,
    }
    columns = {name: spread(values, outlook.rows, len(pipes)) for name, values in columns.items()}
    columns |= {"base_year": np.full(len(pipes), year), "cond_note": outlook.network.notes.texts()}
    fields = expand(
        CONDITION, {"<k>": dict(enumerate(names, 1)), "<h>": {horizon: str(year + horizon) for horizon in ahead}}
    )
    return Prediction(table_of(fields, columns, pipes.index), fields, outlook, ahead, class_rule, worse)


def _classes(outlook: Outlook, worse: Floats, class_rule: str) -> list[Ints]:
    """For each year. No pipe is better than at its last inspection, or than in the year before.

    A pipe that is poor by shares is poor by detect too.
    """
    classes, counted = [outlook.last_class.clip(0)], outlook.counted
    for chances in worse.transpose(1, 0, 2):
        found = classes[-1].copy()
        found[counted] = by_shares(chances[counted], found[counted], outlook.pipes.pipe[counted])
        found = np.maximum(found[outlook.original], classes[-1])
        if class_rule == "detect":
            detected = np.maximum(by_thresholds(chances, outlook.model.thresholds), classes[-1])
            found = np.where(found == chances.shape[1], found, detected)
        classes.append(found)
    return classes[1:]


def _reasons(outlook: Outlook, part: slice, drivers: Floats) -> Texts:
    age, values, last_class = outlook.age[part], outlook.pipes.values.iloc[part], outlook.last_class[part]
    wordings: list[Wording] = [
        lambda rows, _: spelt(age[rows], "age {}"),
        *(trait_wording(trait, values[trait.name]) for trait in outlook.model.traits),
        lambda _, raises: f"nearby pipes graded {'worse' if raises else 'better'} than expected",
    ]
    texts = explain(drivers, wordings)
    names = outlook.model.classes.names
    seen = np.flatnonzero(last_class >= 0)
    graded = np.array([f"Graded {name}" for name in names], dtype=object)[last_class[seen]]
    graded += spelt(pd.Series(outlook.last_year[part][seen]), " in {}")
    # Once a pipe is graded poor, nothing else bears on its forecast.
    texts[seen] = np.where(last_class[seen] == len(names) - 1, graded, graded + ". " + texts[seen])
    return texts
