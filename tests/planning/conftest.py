import pytest

from pipe_outlook.tools.demo.sewers import training_inputs
from pipe_outlook.tools.headless import run


@pytest.fixture(scope="session")
def sewer_layers(town_file, tmp_path_factory):
    """The town's sewers and inspections, with a model of them."""
    inputs, model = training_inputs(town_file), str(tmp_path_factory.mktemp("planning") / "sewers.pipemodel")
    run("trainconditionmodel", inputs | {"OUTPUT_MODEL": model})
    return {"PIPES": inputs["PIPES"], "INSPECTIONS": inputs["INSPECTIONS"], "MODEL": model}


@pytest.fixture(scope="session")
def predicted(sewer_layers, tmp_path_factory):
    output = str(tmp_path_factory.mktemp("predicted") / "predicted.gpkg")
    return run("predictsewercondition", sewer_layers | {"YEAR": 2026, "OUTPUT": output})["OUTPUT"]
