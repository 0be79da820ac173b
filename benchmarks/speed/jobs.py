"""What each tool is asked to do, through QGIS and through Python, and its peer."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ...modelling import failure, meters, planning, sewer
from ...modelling.example import invent_town
from ...modelling.example.sewers import CLASSES
from ...modelling.surroundings import distance_to
from ...tools.demo.mains import learning_inputs
from ...tools.demo.planning import CONSEQUENCE, COST
from ...tools.demo.sewers import training_inputs
from ...tools.headless import read_frame, run
from ..mains import TOWN_FIELDS
from ..sewers import TOWN_INSPECTIONS, TOWN_NETWORK
from . import peers
from .inputs import Inputs

Parameters = dict[str, Any]
Work = Callable[[], object]
PLAN_YEARS = 50


@dataclass(frozen=True)
class Job:
    """`in_python` loads the frames that the parameters name, and gives the work to be timed."""

    algorithm: str
    parameters: Callable[[Inputs], Parameters]
    in_python: Callable[[Parameters], Work] | None
    peer: peers.Peer = peers.NATIVE_COPY


def _outputs(inputs: Inputs, **files: str) -> Parameters:
    return {name: inputs.result(file) for name, file in files.items()}


def _made_by(job: str, output: str, inputs: Inputs) -> str:
    parameters = JOBS[job].parameters(inputs)
    if not Path(parameters[output]).exists():
        run(JOBS[job].algorithm, parameters)
    return str(parameters[output])


def _frames(parameters: Parameters, *names: str) -> list[pd.DataFrame]:
    return [read_frame(parameters[name]) for name in names]


def _training(inputs: Inputs, **files: str) -> Parameters:
    layers = training_inputs(inputs.training_town()) | {"INSPECTIONS": inputs.inspections()}
    return layers | _outputs(inputs, REPORT="report.html", **files)


def _train_with(learn: Callable[..., object], parameters: Parameters) -> Work:
    return partial(learn, *_frames(parameters, "PIPES", "INSPECTIONS"), TOWN_NETWORK, TOWN_INSPECTIONS, CLASSES)


def _learn_breaks_with(learn: Callable[..., object], parameters: Parameters) -> Work:
    return partial(learn, *_frames(parameters, "PIPES", "BREAKS"), *TOWN_FIELDS)


def _sewers(inputs: Inputs, output: str) -> Parameters:
    layers = {name: training_inputs(inputs.town())[name] for name in ("PIPES", "INSPECTIONS")}
    model = _made_by("trainconditionmodel", "OUTPUT_MODEL", inputs)
    return layers | {"MODEL": model} | _outputs(inputs, OUTPUT=output, REPORT="report.html")


def _mains(inputs: Inputs, **files: str) -> Parameters:
    return learning_inputs(inputs.town()) | _outputs(inputs, REPORT="report.html", **files)


def _predicted(inputs: Inputs, **more: object) -> Parameters:
    layer = {"INPUT": _made_by("predictsewercondition", "OUTPUT", inputs)}
    return layer | _outputs(inputs, OUTPUT="out.gpkg", REPORT="report.html") | more


def _renewing(inputs: Inputs) -> Parameters:
    budgets = [inputs.size.pipes * step * 150 for step in range(1, 6)]
    return {"COST": COST, "BUDGETS": budgets, "YEARS": PLAN_YEARS} | _outputs(inputs, OUTPUT_SCENARIOS="scenarios.csv")


def _renewing_mains(inputs: Inputs) -> Parameters:
    layers = {name: learning_inputs(inputs.town())[name] for name in ("PIPES", "BREAKS")}
    model = {"MODEL": _made_by("predictfailure", "OUTPUT_MODEL", inputs)}
    return layers | model | _renewing(inputs) | _outputs(inputs, OUTPUT="out.gpkg", REPORT="report.html")


def _renew(prospects: Callable[..., Any], model: Any, records: str, parameters: Parameters) -> Work:
    pipes, known = _frames(parameters, "PIPES", records)
    return lambda: planning.plan_renewals(
        prospects(model.load(parameters["MODEL"]), pipes, known, PLAN_YEARS), pipes, 30_000, parameters["BUDGETS"]
    )


def _score_risk(parameters: Parameters) -> Work:
    pipes = read_frame(parameters["INPUT"])
    return partial(planning.score_risk, pipes, consequence=pipes["diameter"].to_numpy(float) / 300)


def _surroundings(inputs: Inputs) -> Parameters:
    layers = {
        name: f"{inputs.town()}|layername={table}" for name, table in (("INPUT", "mains"), ("FEATURES", "valves"))
    }
    return layers | {"MEASURE": "distance", "NAME": "valve"} | _outputs(inputs, OUTPUT="out.gpkg")


def _writing_back(inputs: Inputs) -> Parameters:
    target = shutil.copyfile(inputs.town(), inputs.result("target.gpkg"))
    layers = {"TARGET": f"{target}|layername=sewers", "INPUT": _made_by("predictsewercondition", "OUTPUT", inputs)}
    return layers | {"TARGET_ID": "pipe_id", "INPUT_ID": "pipe_id"}


JOBS = {
    "createexampledata": Job(
        "createexampledata",
        lambda inputs: {"SIZE": inputs.size.pipes, "SEED": inputs.seed} | _outputs(inputs, OUTPUT="example.gpkg"),
        lambda parameters: partial(invent_town, parameters["SIZE"], parameters["SEED"]),
    ),
    "trainconditionmodel": Job(
        "trainconditionmodel",
        partial(_training, OUTPUT_MODEL="sewers.pipemodel"),
        partial(_train_with, sewer.train),
        peers.FOREST_FIT,
    ),
    "compareconditionmodels": Job(
        "compareconditionmodels",
        partial(_training, OUTPUT="methods.csv"),
        partial(_train_with, sewer.compare),
        peers.FOREST_FIT,
    ),
    "predictsewercondition": Job(
        "predictsewercondition",
        partial(_sewers, output="predicted.gpkg"),
        lambda p: partial(sewer.predict, sewer.ConditionModel.load(p["MODEL"]), *_frames(p, "PIPES", "INSPECTIONS")),
    ),
    "predictfailure": Job(
        "predictfailure",
        partial(_mains, OUTPUT="out.gpkg", OUTPUT_BREAKS="breaks.gpkg", OUTPUT_MODEL="mains.pipemodel"),
        partial(_learn_breaks_with, failure.predict),
    ),
    "comparefailuremodels": Job(
        "comparefailuremodels",
        partial(_mains, OUTPUT="methods.csv"),
        partial(_learn_breaks_with, failure.compare),
    ),
    "addsurroundings": Job(
        "addsurroundings",
        _surroundings,
        lambda parameters: partial(distance_to, *_frames(parameters, "INPUT", "FEATURES")),
        peers.NATIVE_NEAREST,
    ),
    "scorerisk": Job("scorerisk", partial(_predicted, CONSEQUENCE=CONSEQUENCE), _score_risk),
    "planinspections": Job(
        "planinspections",
        lambda inputs: _predicted(inputs, KM_PER_YEAR=inputs.size.pipes / 500),
        lambda p: partial(planning.plan_inspections, read_frame(p["INPUT"]), p["KM_PER_YEAR"]),
    ),
    "planrenewals-sewers": Job(
        "planrenewals",
        lambda inputs: _sewers(inputs, "out.gpkg") | _renewing(inputs),
        partial(_renew, planning.sewer_prospects, sewer.ConditionModel, "INSPECTIONS"),
    ),
    "planrenewals-mains": Job(
        "planrenewals", _renewing_mains, partial(_renew, planning.main_prospects, failure.FailureModel, "BREAKS")
    ),
    # Writing into a layer has no counterpart in Python.
    "writeback": Job("writeback", _writing_back, None, peers.NATIVE_JOIN),
    "profilemeters": Job(
        "profilemeters",
        lambda inputs: (
            {"READING_FILES": [inputs.readings()], "UNIT": "l"}
            | _outputs(inputs, OUTPUT="out.gpkg", REPORT="report.html")
        ),
        lambda parameters: partial(meters.profile_meters, parameters["READING_FILES"], meters.ExportFormat("l")),
        peers.BARE_READ,
    ),
}
