"""The plugin as QGIS and Python load it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import tomllib
from qgis.core import QgsProcessingException, QgsProject

import pipe_outlook
from pipe_outlook.modelling.version import plugin_version
from pipe_outlook.processing_provider.base import Algorithm
from pipe_outlook.tools import reference
from pipe_outlook.tools.demo.__main__ import main as demo
from pipe_outlook.tools.headless import run

ROOT = Path(pipe_outlook.__file__).resolve().parent


def python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.fixture
def algorithms(qgis):
    return [
        found
        for found in qgis.processingRegistry().providerById("pipeoutlook").algorithms()
        if isinstance(found, Algorithm)
    ]


def test_the_modelling_runs_without_qgis_and_without_a_console():
    code = """
import sys
console, sys.stdout, sys.stderr = sys.stdout, None, None
sys.modules.update(dict.fromkeys(["qgis", "PyQt5", "osgeo", "tslearn", "duckdb", "statsmodels"]))
from pipe_outlook.modelling import example, sewer
from pipe_outlook.reports.sewer import training_report
town = example.invent_town(600)
fields = sewer.NetworkFields("pipe_id", "installed"), sewer.InspectionFields("grade", inspected="inspected")
training = sewer.train(town.sewers, town.inspections, *fields, "1,2|3|4,5")
console.write(f"{len(sewer.predict(training.model, town.sewers).table)} {training_report(training)[:9]}")
"""
    assert python(code) == ["600", "<!DOCTYPE"]


def test_loading_imports_no_heavy_library_and_unloading_removes_the_tools():
    code = """
import sys
from qgis.core import QgsApplication
application = QgsApplication([], False)
before = set(sys.modules)
import pipe_outlook
plugin = pipe_outlook.classFactory(None)
plugin.initProcessing()
print(len(application.processingRegistry().algorithms()) > 3)
print(*set("numpy pandas scipy numba sklearn matplotlib shapely duckdb".split()) & (set(sys.modules) - before))
plugin.unload()
print(len(application.processingRegistry().algorithms()))
"""
    assert python(code) == ["True", "0"]


def test_a_missing_library_is_named(qgis, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "shapely", None)
    algorithm = qgis.processingRegistry().createAlgorithmById("pipeoutlook:createexampledata")
    assert algorithm.canExecute()[0] is False
    with pytest.raises(QgsProcessingException, match=r"lacks: shapely\. .*Set up libraries.*install_libraries\.py"):
        run("createexampledata", {"OUTPUT": str(tmp_path / "town.gpkg")})


def test_every_parameter_has_help_and_every_new_field_fits_a_shapefile(algorithms):
    for algorithm in algorithms:
        assert [found.name() for found in algorithm.parameterDefinitions() if not found.help()] == []
        assert [field.name for field in algorithm.fields if len(field.name) > 10] == []


def test_the_reference_is_current(qgis):
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "run: python dev.py reference"


def test_the_package_lists_agree_with_the_folder():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    folders = [path.parent.relative_to(ROOT).parts for path in ROOT.glob("**/__init__.py")]
    shipped = {
        ".".join(["pipe_outlook", *parts]) for parts in folders if not {"tools", "benchmarks", "build"} & set(parts)
    }
    assert set(project["tool"]["setuptools"]["packages"]) == shipped
    assert project["project"]["version"] == plugin_version()
    assert all(f"ui/icons/{icon.name}" in (ROOT / "resources.qrc").read_text() for icon in ROOT.glob("ui/icons/*"))


def test_the_demo_leaves_a_project_maps_and_reports(qgis, tmp_path):
    demo(tmp_path, 1500)
    QgsProject.instance().clear()
    project = QgsProject()
    assert project.read(str(tmp_path / "demo.qgz"))
    assert all(layer.isValid() for layer in project.mapLayers().values())
    assert project.mapLayersByName("Sewers in 20 years")[0].renderer().classAttribute() == "cond_20"
    assert {"sewer_condition.png", "sewer_training.html", "sewer_prediction.html"} <= set(os.listdir(tmp_path))
