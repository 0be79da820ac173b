"""Run by QGIS Desktop at its start. It picks layers in the dialogs, and leaves the fields that they suggest."""

import json
import os
import time
import traceback
from pathlib import Path

import processing
from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog
from qgis.core import QgsApplication, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QTimer


def suggested(algorithm, layers, parameters=None):
    dialog = processing.createAlgorithmDialog(f"pipeoutlook:{algorithm}", parameters or {})
    wrappers = dialog.mainWidget().wrappers
    for name, layer in layers.items():
        wrappers[name].setParameterValue(layer, dialog.processingContext())
    fields = [found.name() for found in dialog.algorithm().parameterDefinitions() if found.type() == "field"]
    return {name: value for name in fields if (value := wrappers[name].parameterValue())}


def in_batch_mode(sewers):
    """Opens every tool's batch dialog, and runs one on two rows. Gives the legends of the saved results."""
    tools = QgsApplication.processingRegistry().providerById("pipeoutlook").algorithms()
    dialogs = {tool.name(): BatchAlgorithmDialog(tool.create(), None) for tool in tools}
    paths = [str(Path(os.environ["FOLDER"], f"risk{number}.gpkg")) for number in (1, 5)]
    common = {"INPUT": sewers, "LIKELIHOOD": "depth", "LIKELIHOOD_BOUNDS": "1,2,3,4"}
    dialog = dialogs["scorerisk"]
    dialog.execute([common | {"CONSEQUENCE": path[-6], "OUTPUT": path} for path in paths])
    deadline = time.monotonic() + 100
    while not dialog.runButton().isEnabled() and time.monotonic() < deadline:
        QgsApplication.processEvents()
    layers = [QgsVectorLayer(path) for path in paths]
    return [[next(layer.getFeatures())["risk_cof"], layer.renderer().classAttribute()] for layer in layers]


def use_the_dialogs():
    def load(name):
        return QgsProject.instance().addMapLayer(QgsVectorLayer(f"{os.environ['TOWN']}|layername={name}", name))

    def titled(name):
        path = str(Path(os.environ["FOLDER"], f"{name}.csv"))
        processing.run("native:savefeatures", {"INPUT": f"{os.environ['TOWN']}|layername={name}", "OUTPUT": path})
        Path(path).write_text("Export\n\n" + Path(path).read_text(), encoding="utf-16")
        return QgsProject.instance().addMapLayer(QgsVectorLayer(path, name))

    sewers, inspections, mains, breaks, meters = map(load, ["sewers", "inspections", "mains", "breaks", "meters"])
    return {
        "sewers": suggested("trainconditionmodel", {"PIPES": sewers, "INSPECTIONS": inspections}),
        "mains": suggested("predictfailure", {"PIPES": mains, "BREAKS": breaks}),
        "meters": suggested("profilemeters", {"METERS": meters}),
        "titled": suggested("trainconditionmodel", {"PIPES": titled("sewers"), "INSPECTIONS": titled("inspections")}),
        "batch": in_batch_mode(sewers),
        "given": suggested("predictfailure", {}, {"PIPES": mains, "BREAKS": breaks, "INSTALLED": "lined"}),
    }


def main():
    try:
        found = use_the_dialogs()
    except Exception:
        found = traceback.format_exc()
    Path(os.environ["FOLDER"], "found.json").write_text(json.dumps(found))
    os._exit(0)


QTimer.singleShot(0, main)
