"""A small model of every kind and method, and a prediction with each."""

import tempfile
from functools import cache

import numpy as np
from towns import METHODS, town, trained

from pipe_outlook.benchmarks.mains import TOWN_FIELDS
from pipe_outlook.modelling import failure, sewer
from pipe_outlook.modelling.example.meters import invent_meters
from pipe_outlook.modelling.example.streets import lay_out
from pipe_outlook.modelling.example.town import ORIGIN
from pipe_outlook.modelling.fields.failure import METHODS as MAIN_METHODS
from pipe_outlook.modelling.meters import ExportFormat, MeterFields, ProfileModel, profile_meters
from pipe_outlook.modelling.meters.use_types import meter_traits
from pipe_outlook.modelling.progress import SILENT

SEWERS, MAINS = [f"sewer {name}" for name in METHODS], [f"main {name}" for name in MAIN_METHODS]
KINDS = [*SEWERS, *MAINS, "meter profiles"]
TYPES = {"sewer": sewer.ConditionModel, "main": failure.FailureModel, "meter": ProfileModel}


@cache
def main_prediction(method="boosted"):
    return failure.predict(town().mains, town().breaks, *TOWN_FIELDS, failure.Settings(method))


def model_of(kind):
    topic, method = kind.split()
    if topic == "sewer":
        return trained(method).model
    return main_prediction(method).model if topic == "main" else profiling().model


@cache
def profiling():
    rng = np.random.default_rng(5)
    invented = invent_meters(lay_out(300, rng, SILENT).runs, 2026, ORIGIN, rng, 80)
    with tempfile.TemporaryDirectory() as folder:
        invented.readings.to_csv(path := f"{folder}/readings.csv", index=False)
        return profile_meters(
            [path], ExportFormat(unit="l"), invented.meters, MeterFields("meter_id", "billed"), clusters=3
        )


def load(kind, path):
    return TYPES[kind.split()[0]].load(path)


def chances(model):
    """What the model says of a few pipes or weeks."""
    if isinstance(model, sewer.ConditionModel):
        return sewer.predict(model, town(200).sewers, town(200).inspections).worse
    if isinstance(model, failure.FailureModel):
        return failure.apply(model, town(600).mains, town(600).breaks).table.filter(like="p_fail").dropna(how="all")
    weeks = np.random.default_rng(0).random((5, 168))
    distances = model.distances(weeks)
    homes = model.types.chance_of_home(meter_traits(weeks, np.ones(5), distances)) if model.types else []
    return np.r_[model.assign(distances) / len(model.profiles), homes]
