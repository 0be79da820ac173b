"""The Cast Iron example of the original GompitZ program, and ours beside it. The tests use it too."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..modelling.sewer import ConditionModel, InspectionFields, NetworkFields, Settings, predict, train
from ..modelling.sewer.gompitz import Cohort, Gompitz
from ..modelling.sewer.gompitz_fit import Parameters

STRATUM = "Cast Iron"
# The original's parameters, in its order, under our labels.
LABELS = ["Alpha 1", "Alpha 2", "Alpha 3", "DIAM", "ROAD", "Age", "Age × DIAM", "Sigma"]
_COLUMNS = ["stratum", "id", "installed", "inspected", "class", "weight", "DIAM", "TYPE", "LENGTH", "ROAD"]


def read_observations(folder: Path) -> pd.DataFrame:
    return pd.read_csv(folder / "obs.txt", sep=";", skiprows=8, names=_COLUMNS)


def original_estimates(folder: Path) -> pd.DataFrame:
    text = (folder / "calibr.txt").read_text().partition(f"Stratum {STRATUM}")[2]
    rows = re.findall(r"\)\s+([-+]\d\.\d+e[-+]\d+)\s+(\d\.\d+e[-+]\d+)", text)[: len(LABELS)]
    return pd.DataFrame(rows, index=LABELS, columns=["value", "error"]).astype(float)


def train_ours(observations: pd.DataFrame) -> ConditionModel:
    """With the original's two covariates and default settings, so that it must find by itself where each acts."""
    network = NetworkFields("id", "installed", "stratum", predictors=["DIAM", "ROAD"])
    inspections = InspectionFields("class", inspected="inspected")
    return train(observations, None, network, inspections, "C4|C3|C2|C1", Settings("gompitz")).model


def _parts(model: ConditionModel) -> tuple[Gompitz, Cohort]:
    if not isinstance(model.method, Gompitz):
        raise TypeError("no GompitZ model")
    return model.method, next(cohort for cohort in model.method.cohorts if cohort.name == STRATUM)


def our_estimates(model: ConditionModel) -> pd.DataFrame:
    return pd.DataFrame(map(vars, _parts(model)[1].fit.estimates)).set_index("label")


def with_parameters(model: ConditionModel, values: pd.Series) -> ConditionModel:
    method, cohort = _parts(model)
    initial, rate = (np.array([values.get(lead + term.label, 0.0) for term in method.terms]) for lead in ("", "Age × "))
    given = Parameters(values.to_numpy()[:3], initial, values["Age"], rate, values["Sigma"])
    cohorts = [method.cohorts[0], replace(cohort, fit=replace(cohort.fit, parameters=given))]
    return replace(model, method=replace(method, cohorts=cohorts))


def largest_forecast_gap(model: ConditionModel, observations: pd.DataFrame, folder: Path) -> float:
    """Over every Cast Iron pipe, class and year that the original forecast."""
    theirs = pd.read_csv(folder / "predict0.txt", sep=";", names=["stratum", "id", "year", 1, 2, 3, 4, "index", "m"])
    gaps = []
    for year, rows in theirs[theirs["stratum"] == "1"].groupby("year"):
        ours = predict(model, observations, year=int(year), horizons=[]).table.groupby(observations["id"]).first()
        gaps.append(np.abs(ours.loc[rows["id"], [f"cond_p{k}" for k in range(1, 5)]].to_numpy() - rows[[1, 2, 3, 4]]))
    return float(np.max(np.concatenate(gaps)))
