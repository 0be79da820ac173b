"""The demo's plans: risk, inspections and renewals, from the sewer and mains results."""

from pathlib import Path

from qgis.core import QgsVectorLayer

from ..headless import run
from ..maps import render_map

CONSEQUENCE = """scale_linear("diameter", 150, 1000, 1, 3.5) + 1.5 * ("road_class" = 'Main road')"""
COST = '$length * (400 + coalesce("diameter", 150))'


def show(town: Path, folder: Path) -> list[QgsVectorLayer]:
    pipes = QgsVectorLayer(f"{town}|layername=sewers").featureCount()
    predicted = {"INPUT": str(folder / "sewer_condition.gpkg"), "CONSEQUENCE": CONSEQUENCE}
    sewers = {"PIPES": f"{town}|layername=sewers", "INSPECTIONS": f"{town}|layername=inspections"}
    renewing = {"MODEL": str(folder / "sewers.pipemodel"), "COST": COST, "YEARS": 30, "GOAL": 0.15}
    budgets = {"BUDGETS": [400 * pipes, 200 * pipes, 600 * pipes]}
    plans = [
        ("scorerisk", "sewer_risk", "Sewer risk", predicted),
        ("planinspections", "sewer_inspections", "Inspection programme", predicted | {"KM_PER_YEAR": pipes / 500}),
        ("planrenewals", "sewer_renewals", "Renewal plan", sewers | renewing | budgets),
    ]
    layers = []
    for algorithm, name, title, inputs in plans:
        output = str(folder / f"{name}.gpkg")
        run(algorithm, {**inputs, "OUTPUT": output, "REPORT": str(folder / f"{name}.html")})
        layers.append(QgsVectorLayer(output, title))
        render_map(layers[-1], f"{title} in an invented town", folder / f"{name}.png")
    return layers
