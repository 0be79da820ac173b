"""Run by QGIS Desktop at its start. It picks layers in the dialogs, and leaves the fields that they suggest."""

import json
import os
import traceback
from pathlib import Path

import processing
from qgis.core import QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QTimer


def suggested(algorithm, layers, parameters=None):
    dialog = processing.createAlgorithmDialog(f"pipeoutlook:{algorithm}", parameters or {})
    wrappers = dialog.mainWidget().wrappers
    for name, layer in layers.items():
        wrappers[name].setParameterValue(layer, dialog.processingContext())
    fields = [found.name() for found in dialog.algorithm().parameterDefinitions() if found.type() == "field"]
    return {name: value for name in fields if (value := wrappers[name].parameterValue())}


def use_the_dialogs():
    def load(name):
        return QgsProject.instance().addMapLayer(QgsVectorLayer(f"{os.environ['TOWN']}|layername={name}", name))

    sewers, inspections, mains, breaks, meters = map(load, ["sewers", "inspections", "mains", "breaks", "meters"])
    return {
        "sewers": suggested("trainconditionmodel", {"PIPES": sewers, "INSPECTIONS": inspections}),
        "mains": suggested("predictfailure", {"PIPES": mains, "BREAKS": breaks}),
        "meters": suggested("profilemeters", {"METERS": meters}),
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
