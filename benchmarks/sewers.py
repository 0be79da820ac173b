"""The sewer tools against their peers."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from ..modelling.arrays import Floats
from ..modelling.example import Town, invent_town
from ..modelling.example.sewers import CLASSES, PREDICTORS
from ..modelling.sewer import ConditionModel, InspectionFields, NetworkFields, Settings, predict, train
from ..modelling.sewer.dataset import read_dataset
from ..modelling.sewer.sample import class_probabilities
from ..reports.sewer import training_report
from ..tools.demo.sewers import training_inputs
from ..tools.headless import REAL_DATA, read_frame, run, run_qgis_process
from . import germany, gompitz_example
from .timing import fresh_seed, native_copy, peak_gigabytes, seconds, show

BERLIN_INSPECTIONS, BERLIN_PIPES = 58_528, 235_988
TOWN_NETWORK = NetworkFields(
    "pipe_id", "installed", "material", "diameter", predictors=PREDICTORS, rehabilitated="lined", retired="retired"
)
TOWN_INSPECTIONS = InspectionFields("grade", inspected="inspected")
_CLASS_OF_GRADE = np.array([-1, 0, 0, 1, 2, 2])


def speed(folder: Path) -> None:
    seed = fresh_seed()
    for inspections in (1000, BERLIN_INSPECTIONS):
        _time_training(folder, inspections, seed)
    for pipes in (1000, BERLIN_PIPES):
        _time_prediction(folder, pipes, seed)


def _time_training(folder: Path, count: int, seed: int) -> None:
    """On the first rows of a town's inspections that hold `count` usable ones."""
    town = folder / "training.gpkg"
    run("createexampledata", {"SIZE": int(1.85 * count) + 1000, "SEED": seed, "OUTPUT": str(town)})
    pipes, inspections = (read_frame(f"{town}|layername={name}") for name in ("sewers", "inspections"))
    rows = count
    while (
        len(
            sample := read_dataset(pipes, inspections[:rows], TOWN_NETWORK, TOWN_INSPECTIONS, CLASSES, Settings())[
                0
            ].sample
        )
        < count
    ):
        rows += count - len(sample)
    inputs = training_inputs(town) | {"OUTPUT_MODEL": str(folder / "model.pipemodel"), "REPORT": str(folder / "r.html")}
    first_rows = {"INPUT": inputs["INSPECTIONS"], "EXPRESSION": f"fid <= {rows}", "OUTPUT": str(folder / "first.gpkg")}
    inputs["INSPECTIONS"] = run("native:extractbyexpression", first_rows)["OUTPUT"]

    # The peer gets the same rows, ready coded: age and the twelve predictors.
    values = sample.pipes.values.drop(columns="being lined")
    columns = [
        values[name].cat.codes if values[name].dtype == "category" else values[name].fillna(-1) for name in values
    ]
    features = np.column_stack([sample.age, *columns])
    forest = RandomForestClassifier(100, max_features=11, min_samples_leaf=55, n_jobs=-1)
    peer = seconds(lambda: forest.fit(features, sample.condition))

    def in_python() -> None:
        training = train(pipes, inspections[:rows], TOWN_NETWORK, TOWN_INSPECTIONS, CLASSES)
        training.model.save(inputs["OUTPUT_MODEL"])
        training_report(training)

    for interface, work in {
        "Python": in_python,
        "Processing": lambda: run("trainconditionmodel", inputs),
        "qgis_process": lambda: run_qgis_process("trainconditionmodel", inputs),
    }.items():
        show(f"train, {len(sample):,} inspections, {interface}", seconds(work), "scikit-learn's forest fit", peer)


def _time_prediction(folder: Path, count: int, seed: int) -> None:
    town = folder / "prediction.gpkg"
    run("createexampledata", {"SIZE": count, "SEED": seed + 1, "OUTPUT": str(town)})
    layers = {name: training_inputs(town)[name] for name in ("PIPES", "INSPECTIONS")}
    model = folder / "model.pipemodel"
    inputs = layers | {"MODEL": str(model), "OUTPUT": str(folder / "out.gpkg"), "REPORT": str(folder / "r.html")}
    peer = native_copy(layers["PIPES"], folder)
    pipes, inspections = map(read_frame, layers.values())
    in_python = seconds(lambda: predict(ConditionModel.load(model), pipes, inspections))
    show(f"predict, {count:,} pipes, Python (frames only)", in_python, "the native copy", peer)
    for interface, runner in (("Processing", run), ("qgis_process", run_qgis_process)):
        ours = seconds(partial(runner, "predictsewercondition", inputs))
        show(
            f"predict, {count:,} pipes, {interface}",
            ours,
            "the native copy",
            native_copy(layers["PIPES"], folder, runner),
        )
    print(f"peak memory of qgis_process: {peak_gigabytes('predictsewercondition', inputs):.2f} GB")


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
