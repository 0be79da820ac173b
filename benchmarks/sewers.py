"""The sewer tools' accuracy, on the German sewers, the GompitZ example and invented towns."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..modelling.arrays import Floats
from ..modelling.example import Town, invent_town
from ..modelling.example.sewers import CLASSES, PREDICTORS
from ..modelling.sewer import InspectionFields, NetworkFields, Settings, predict, train
from ..modelling.sewer.sample import class_probabilities
from ..tools.headless import REAL_DATA, read_frame
from . import germany, gompitz_example

TOWN_NETWORK = NetworkFields(
    "pipe_id", "installed", "material", "diameter", predictors=PREDICTORS, rehabilitated="lined", retired="retired"
)
TOWN_INSPECTIONS = InspectionFields("grade", inspected="inspected")
_CLASS_OF_GRADE = np.array([-1, 0, 0, 1, 2, 2])


def forecast_gaps(town: Town, method: str = "boosted") -> Floats:
    """Forecast less true share of each class in 20 years, in points."""
    model = train(town.sewers, town.inspections, TOWN_NETWORK, TOWN_INSPECTIONS, CLASSES, Settings(method)).model
    prediction = predict(model, town.sewers, town.inspections, horizons=[20])
    truth = _CLASS_OF_GRADE[town.sewer_truth["grade_20"].to_numpy()[prediction.outlook.rows]]
    return 100 * (class_probabilities(prediction.worse[:, 1]).mean(axis=0) - np.bincount(truth) / len(truth))


def accuracy(folder: Path) -> None:
    pipes, rows = read_frame(REAL_DATA / "germany" / "pipes.gpkg"), {}
    splits = {"by pipe id": germany.by_pipe_id(pipes), "1 km squares": germany.by_area(pipes)}
    for split, folds in splits.items():
        for method in ("boosted", "forest", "gompitz"):
            table = germany.held_out(pipes, folds, method)
            found = germany.scores(pipes, table)
            figures = [found.auc_poor, found.rps, found.k_pipe, found.k[:3].max(), germany.improving(table)]
            rows[split, method] = pd.Series(figures, ["AUC poor", "RPS", "K_Pipe", "share gap", "improving"])
    print("Germany\n", pd.DataFrame(rows).T.round(4).to_string())

    example = REAL_DATA / "gompitz"
    observations, theirs = gompitz_example.read_observations(example), gompitz_example.original_estimates(example)
    model = gompitz_example.train_ours(observations)
    ours = gompitz_example.our_estimates(model)
    print(
        "GompitZ, gaps in standard errors\n", ((ours["value"] - theirs["value"]) / theirs["error"]).round(2).to_string()
    )
    for name, used in (("own", model), ("given", gompitz_example.with_parameters(model, theirs["value"]))):
        gap = gompitz_example.largest_forecast_gap(used, observations, example)
        print(f"largest forecast gap, {name} parameters: {gap:.4f}")

    for size in (5000, 20_000):
        worst = [np.abs(forecast_gaps(invent_town(size, seed))).max() for seed in range(10)]
        print(f"invented towns of {size:,} pipes, largest 20-year gap by seed: {np.round(worst, 1)}", flush=True)
