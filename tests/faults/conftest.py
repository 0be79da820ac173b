import pytest
from qgis.core import QgsProcessingContext, QgsProject

from pipe_outlook.tools.demo.mains import learning_inputs
from pipe_outlook.tools.demo.meters import meter_inputs
from pipe_outlook.tools.demo.sewers import training_inputs
from pipe_outlook.tools.headless import run


@pytest.fixture(scope="session")
def tools(qgis, tmp_path_factory):
    """The inputs of each tool that has outputs, from a tiny town in a folder with an awkward name."""
    folder = tmp_path_factory.mktemp("faults") / "Åse's 100% #1 ż"
    town, model, predicted = (str(folder / name) for name in ("town.gpkg", "sewers.pipemodel", "predicted.gpkg"))
    inventing = {"SIZE": 700, "METERS": 100, "YEAR": 2026}
    run("createexampledata", inventing | {"OUTPUT": town})
    sewers, mains = training_inputs(town), learning_inputs(town)
    run("trainconditionmodel", sewers | {"OUTPUT_MODEL": model})
    applying = {"PIPES": sewers["PIPES"], "INSPECTIONS": sewers["INSPECTIONS"], "MODEL": model}
    run("predictsewercondition", applying | {"OUTPUT": predicted})
    return {
        "createexampledata": inventing,
        "trainconditionmodel": sewers,
        "compareconditionmodels": sewers | {"TREES": 5},
        "predictsewercondition": applying,
        "addsurroundings": {"INPUT": mains["PIPES"], "FEATURES": f"{town}|layername=valves"},
        "predictfailure": mains,
        "comparefailuremodels": mains,
        "profilemeters": meter_inputs(town),
        "scorerisk": {"INPUT": predicted, "CONSEQUENCE": "3"},
        "planinspections": {"INPUT": predicted},
        "planrenewals": applying | {"COST": "1", "BUDGETS": "5", "YEARS": 3},
    }


@pytest.fixture
def in_project(qgis):
    context = QgsProcessingContext()
    context.setProject(QgsProject.instance())
    yield context
    QgsProject.instance().clear()
