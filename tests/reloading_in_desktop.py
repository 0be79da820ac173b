"""Run by QGIS Desktop at its start. It unloads and reloads the plugin at rest, in use and in mid-run."""

import gc
import json
import os
import sys
import threading
import time
import traceback
from pathlib import Path

import processing
from qgis import utils
from qgis.core import (
    QgsApplication,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProject,
    QgsVectorLayer,
)
from qgis.gui import QgsModelDesignerDialog, QgsProcessingAlgorithmDialogBase
from qgis.PyQt.QtCore import QEvent, QObject, QTimer
from qgis.PyQt.QtWidgets import QLabel, QTextEdit
from qgis.utils import iface

FOLDER, NAME, ODD = Path(os.environ["FOLDER"]), "pipe_outlook", os.environ["ODD"]
REGISTRY, DIALOGS = QgsApplication.processingRegistry(), []


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        QgsApplication.processEvents()
        time.sleep(0.005)


def settle():
    for _ in range(5):
        QgsApplication.processEvents()
        QgsApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect(1)


def shown(kind):
    return [widget for widget in QgsApplication.allWidgets() if isinstance(widget, kind) and widget.isVisible()]


def traces():
    """All that the plugin could leave behind."""
    settle()
    children = iface.mainWindow().findChildren(QObject)
    return {
        "provider": REGISTRY.providerById("pipeoutlook") is not None,
        "menus": [action.text() for action in iface.pluginMenu().actions() if "Pipe" in action.text()],
        "objects": [type(c).__name__ for c in children if (type(c).__module__ + c.objectName()).count(NAME)],
        "messages": [item.text() for item in iface.messageBar().items() if item.title() == "Pipe Outlook"],
        "dialogs": len(shown(QgsProcessingAlgorithmDialogBase)),
        "signals": iface.receivers(iface.currentLayerChanged),
        "path": [entry for entry in sys.path if "libraries" in entry],
        "threads": [thread.name for thread in threading.enumerate() if "Executor" in thread.name],
        "tasks": [task.description() for task in QgsApplication.taskManager().activeTasks()],
        "modules": [name for name in sys.modules if name.startswith(NAME)],
    }


def start():
    assert utils.loadPlugin(NAME)
    assert utils.startPlugin(NAME)
    return utils.plugins[NAME].menu


def tools():
    return len(REGISTRY.providerById("pipeoutlook").algorithms())


def run_in_dialog(tool, parameters):
    dialog = processing.createAlgorithmDialog(tool, parameters)
    DIALOGS.append(dialog)
    dialog.show()
    dialog.runButton().click()
    return dialog


def show_odd_text(menu, found):
    layer = QgsVectorLayer(os.environ["RESULT"], ODD)
    QgsProject.instance().addMapLayer(layer)
    iface.setActiveLayer(layer)
    menu.show_inspector()
    dock = menu.inspector
    wait_until(lambda: dock.answer)
    found["dock title"] = dock.title.text()
    layer.selectByIds([next(layer.getFeatures("cond_why like '%<u>%' and last_class > 0")).id()])
    wait_until(lambda: dock.answer)
    settle()
    labels = [label for label in dock.findChildren(QLabel) if label.isVisible()]
    found["dock"] = [label.text() for label in labels if label.textFormat() == 0]
    found["charts"] = len(dock.answer.page.charts)

    dialog = run_in_dialog("pipeoutlook:scorerisk", {"INPUT": layer, "CONSEQUENCE": "absent"})
    wait_until(dialog.runButton().isEnabled)
    found["log"] = dialog.findChild(QTextEdit, "txtLog").toPlainText()
    menu.example()._fail(ODD)
    found["bar"] = iface.messageBar().currentItem().findChild(QTextEdit).toPlainText()
    settle()
    iface.mainWindow().grab().save(str(FOLDER / "odd_desktop.png"))
    dialog.grab().save(str(FOLDER / "odd_log.png"))
    iface.messageBar().clearWidgets()


def tour():
    found = {"before": traces()}
    menu = start()
    found["loaded"], found["tools"] = traces(), [tools()]
    utils.reloadPlugin(NAME)
    found["tools"].append(tools())

    menu = utils.plugins[NAME].menu
    show_odd_text(menu, found)
    sys.modules[f"{NAME}.ui.setup"].show_setup(iface)
    gc.collect()
    sys.modules[f"{NAME}.ui.menu"].open_copy(sys.modules[f"{NAME}.processing_provider.chains"].chain_files()[0])
    (builder,) = shown(QgsModelDesignerDialog)
    menu.inspector.layer.selectAll()
    found["in use"] = traces()
    assert utils.unloadPlugin(NAME)
    found["after use"] = traces()
    iface.activeLayer().removeSelection()
    found["builder"] = [builder.model().canExecute()[0]]

    start()
    found["builder"].append(builder.model().canExecute()[0])
    town = {"SIZE": 400_000, "OUTPUT": str(FOLDER / "big.gpkg")}
    run_in_dialog("pipeoutlook:createexampledata", town)
    wait_until(lambda: any(task.progress() for task in QgsApplication.taskManager().activeTasks()))
    assert utils.unloadPlugin(NAME)
    found["after a run"] = traces()

    start()
    model = QgsProcessingModelAlgorithm("My own model")
    for name in ("first", "second"):
        step = QgsProcessingModelChildAlgorithm("pipeoutlook:createexampledata")
        step.setChildId(name)
        for key, value in town.items():
            step.addParameterSources(key, [QgsProcessingModelChildParameterSource.fromStaticValue(value)])
        model.addChildAlgorithm(step)
    run_in_dialog(model, {})
    wait_until(lambda: any(task.progress() for task in QgsApplication.taskManager().activeTasks()))
    assert utils.unloadPlugin(NAME)
    found["after a model"] = traces()

    start().example()._prepare(FOLDER / "example")
    assert QgsApplication.taskManager().activeTasks()
    assert utils.unloadPlugin(NAME)
    found["after the example"] = traces()

    start()
    found["tools"].append(tools())
    twin = sys.modules[NAME].classFactory(iface)
    twin.initGui()
    found["twin"] = iface.messageBar().currentItem().text()
    found["tools"].append(tools())
    processing.run("pipeoutlook:createexampledata", {"SIZE": 200, "METERS": 50, "OUTPUT": str(FOLDER / "small.gpkg")})
    return found


def main():
    errors = []
    sys.excepthook = lambda *error: errors.append("".join(traceback.format_exception(*error)))
    utils.showException = lambda *error, **_: sys.excepthook(*error[:3])
    try:
        found = tour()
        assert not errors
    except Exception:
        found = "".join([*errors, traceback.format_exc()])
    (FOLDER / "found.json").write_text(json.dumps(found))
    os._exit(0)


QTimer.singleShot(0, main)
