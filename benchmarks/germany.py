"""The German sewers, and the protocol by which they are scored. The tests use it too."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..modelling.arrays import Ints
from ..modelling.geometry import measure
from ..modelling.sewer import InspectionFields, NetworkFields, Settings, predict, train
from ..modelling.sewer.metrics import Scores, score

CLASSES, GRADE, AGE = "6,5|4,3|2,1", "substanzklasse", "pipe_age"
PREDICTORS = [
    *("type_pipe", "pipe_height", "pipe_width", "depth_avg", "slope"),
    *("upstream_length", "connection_surface", "GW"),
]
NETWORK = NetworkFields("pipe_id", material="material", length="pipe_length", predictors=PREDICTORS)


def training_inputs(layer: Path) -> dict[str, Any]:
    return {
        **dict.fromkeys(["PIPES", "INSPECTIONS"], str(layer)),
        **{"PIPE_ID": "pipe_id", "MATERIAL": "material", "LENGTH": "pipe_length", "PREDICTORS": PREDICTORS},
        **{"GRADE": GRADE, "AGE": AGE, "CLASSES": CLASSES},
    }


def by_pipe_id(pipes: pd.DataFrame) -> Ints:
    return pipes["pipe_id"].to_numpy(dtype=int) % 10


def by_area(pipes: pd.DataFrame, metres: float = 1000) -> Ints:
    """Seven folds of squares, laid so that no two squares of a fold touch."""
    column, row = (measure(pipes)[0] // metres).astype(int).T
    return (3 * column + row) % 7


def held_out(pipes: pd.DataFrame, folds: Ints, method: str = "boosted") -> pd.DataFrame:
    """Each pipe's output fields, from a model and a prediction that had none of its fold's grades."""
    parts = []
    for fold in np.unique(folds):
        hidden = pipes.assign(**{GRADE: pipes[GRADE].where(folds != fold)})
        model = train(hidden, None, NETWORK, InspectionFields(GRADE, age=AGE), CLASSES, Settings(method)).model
        parts.append(predict(model, hidden, age_now=AGE, class_rule="detect").table[folds == fold])
    return pd.concat(parts).loc[pipes.index]


def conditions(pipes: pd.DataFrame) -> Ints:
    return (6 - pipes[GRADE].to_numpy(dtype=int)) // 2


def scores(pipes: pd.DataFrame, table: pd.DataFrame) -> Scores:
    worse = np.c_[1 - table["cond_p1"], table["p_poor"]]
    return score(conditions(pipes), pipes[AGE].to_numpy(dtype=int), worse, table["cond_class"].to_numpy(dtype=int) - 1)


def improving(table: pd.DataFrame) -> int:
    sequences = (["p_poor", "p_poor_5", "p_poor_10"], ["cond_class", "cond_5", "cond_10"])
    return int(np.any([np.diff(table[names].to_numpy(dtype=float)) < 0 for names in sequences], axis=(0, 2)).sum())
