"""Run by QGIS Desktop at its start. It works the dialogs as a user would, and leaves its findings and pictures."""

import json
import os
import time
import traceback
from pathlib import Path

import processing
from qgis.core import QgsApplication, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QTimer
from qgis.utils import iface

from pipe_outlook.tools.demo.sewers import training_inputs

FOLDER = Path(os.environ["FOLDER"])


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        QgsApplication.processEvents()
        time.sleep(0.01)


def run_dialog(algorithm, parameters):
    dialog = processing.createAlgorithmDialog(f"pipeoutlook:{algorithm}", parameters)
    dialog.resize(1000, 900)
    dialog.show()
    QgsApplication.processEvents()
    dialog.grab().save(str(FOLDER / f"{algorithm}.png"))
    shown, finished = dialog.createProcessingParameters(), []
    dialog.algorithmFinished.connect(lambda *_: finished.append(True))
    dialog.runButton().click()
    wait_until(lambda: finished and dialog.runButton().isEnabled())
    dialog.close()
    return shown


def use_the_plugin():
    project, inputs = QgsProject.instance(), training_inputs(os.environ["TOWN"])
    layers = {
        name: project.addMapLayer(QgsVectorLayer(inputs[name], name.lower())) for name in ("PIPES", "INSPECTIONS")
    }
    del inputs["GRADE"]
    model = str(FOLDER / "sewers.pipemodel")
    shown = run_dialog("trainconditionmodel", inputs | layers | {"OUTPUT_MODEL": model})
    run_dialog("predictsewercondition", layers | {"MODEL": model})
    (result,) = project.mapLayersByName("Sewer condition")
    iface.mapCanvas().zoomToFullExtent()
    iface.mapCanvas().waitWhileRendering()
    iface.mainWindow().grab().save(str(FOLDER / "desktop.png"))
    styled_by = result.renderer().classAttribute()
    return {"layer": result.name(), "styled by": styled_by, "features": result.featureCount(), "grade": shown["GRADE"]}


def main():
    try:
        found = use_the_plugin()
    except Exception:
        found = traceback.format_exc()
    (FOLDER / "found.json").write_text(json.dumps(found))
    os._exit(0)


QTimer.singleShot(0, main)
