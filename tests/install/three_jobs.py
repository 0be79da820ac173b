"""The three main jobs without QGIS: `learn FOLDER PIPES METHODS`, or `apply FOLDER` with the models saved there."""

# ruff: noqa: E402

import sys
from pathlib import Path

sys.modules.update(dict.fromkeys(["qgis", "PyQt5", "osgeo"]))

import pandas as pd
import shapely

import pipe_outlook
from pipe_outlook.modelling import example, failure, meters, sewer
from pipe_outlook.reports.failure import prediction_report
from pipe_outlook.reports.meters import meter_report
from pipe_outlook.reports.sewer import training_report

ACTION, FOLDER, YEAR = sys.argv[1], Path(sys.argv[2]), 2026
NETWORK = sewer.NetworkFields("pipe_id", "installed", "material", "diameter", retired="retired")
READINGS = [FOLDER / "readings.csv"], meters.ExportFormat("l")


def read(name):
    frame = pd.read_csv(FOLDER / f"{name}.csv", float_precision="round_trip")
    if "geometry" in frame:
        frame["geometry"] = shapely.from_wkb(frame["geometry"].to_numpy(dtype=object, na_value=None))
    return frame


def learn(size, methods):
    town = example.invent_town(size, year=YEAR, meters=50)
    for name in ("sewers", "inspections", "mains", "breaks", "readings"):
        frame = getattr(town, name)
        if "geometry" in frame:
            frame = frame.assign(geometry=shapely.to_wkb(frame["geometry"].to_numpy(), hex=True))
        frame.to_csv(FOLDER / f"{name}.csv", index=False)
    graded, logged = sewer.InspectionFields("grade", inspected="inspected"), failure.BreakFields("reported", "pipe_id")
    for method in ["boosted", "forest", "gompitz"][:methods]:
        settings = sewer.Settings(method=method, trees=10)
        training = sewer.train(read("sewers"), read("inspections"), NETWORK, graded, "1,2|3|4,5", settings)
        training.model.save(FOLDER / f"sewers_{method}.pipemodel")
    for method in ["boosted", "rusboost", "forest"][:methods]:
        prediction = failure.predict(read("mains"), read("breaks"), NETWORK, logged, failure.Settings(method))
        prediction.model.save(FOLDER / f"mains_{method}.pipemodel")
    profiling = meters.profile_meters(*READINGS, clusters=3)
    profiling.model.save(FOLDER / "meters.pipemodel")
    reports = {"sewers": training_report(training), "mains": prediction_report(prediction)}
    for name, page in (reports | {"meters": meter_report(profiling)}).items():
        (FOLDER / f"{name}.html").write_text(page, encoding="utf-8")


def predict(path):
    if path.stem.startswith("sewers"):
        return sewer.predict(sewer.ConditionModel.load(path), read("sewers"), read("inspections"), year=YEAR)
    if path.stem.startswith("mains"):
        return failure.apply(failure.FailureModel.load(path), read("mains"), read("breaks"))
    return meters.profile_meters(*READINGS, model=meters.ProfileModel.load(path))


if ACTION == "learn":
    learn(*map(int, sys.argv[3:]))
results = FOLDER / ("here" if ACTION == "learn" else "there")
results.mkdir()
for path in FOLDER.glob("*.pipemodel"):
    predict(path).table.to_csv(results / f"{path.stem}.csv", index=False)
print(pipe_outlook.__file__)
