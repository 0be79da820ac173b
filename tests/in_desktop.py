"""Run by QGIS Desktop at its start. It works the dialogs as a user would, and leaves its findings and pictures."""

import json
import os
import sys
import time
import traceback
from pathlib import Path

import processing
from qgis.core import QgsApplication, QgsFeatureRequest, QgsProject, QgsRenderContext, QgsVectorLayer
from qgis.gui import QgsFileWidget, QgsModelDesignerDialog
from qgis.PyQt.QtCore import Qt, QTimer
from qgis.PyQt.QtWidgets import QDialog, QDialogButtonBox, QDockWidget, QLabel, QMenu, QMessageBox, QTextEdit
from qgis.utils import iface, plugins, unloadPlugin

FOLDER = Path(os.environ["FOLDER"])


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        QgsApplication.processEvents()
        time.sleep(0.01)


def choose(*texts):
    """Follows the plugin's menu by the beginnings of its entries."""
    menu = iface.mainWindow().findChild(QMenu, "pipe_outlook_menu")
    for text in texts:
        menu.aboutToShow.emit()
        action = next(action for action in menu.actions() if action.text().startswith(text))
        if not action.isEnabled():
            return False
        menu = action.menu()
    action.trigger()
    return True


def answer(kind, respond):
    """Responds to the next modal dialog of a kind. Gives a list that then holds its title."""
    asked = []

    def look():
        dialog = QgsApplication.activeModalWidget()
        if isinstance(dialog, kind):
            asked.append(dialog.windowTitle())
            respond(dialog)
        else:
            QTimer.singleShot(20, look)

    QTimer.singleShot(0, look)
    return asked


def open_example(folder="my example"):
    def accept(dialog):
        dialog.findChild(QgsFileWidget).setFilePath(str(FOLDER / folder))
        dialog.grab().save(str(FOLDER / "open_example.png"))
        dialog.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Open).click()

    answer(QDialog, accept)
    choose("Open example project")


def shown(kind):
    return [widget for widget in QgsApplication.topLevelWidgets() if isinstance(widget, kind) and widget.isVisible()]


def run_from_the_menu(title, picture):
    before, finished = set(QgsProject.instance().mapLayers()), []
    choose("Run on the example", title)
    (dialog,) = shown(processing.gui.AlgorithmDialog.AlgorithmDialog)
    dialog.resize(900, 720)
    wait_until(dialog.isVisible)
    settle()
    dialog.grab().save(str(FOLDER / f"dialog_{picture}.png"))
    dialog.algorithmFinished.connect(lambda *_: finished.append(True))
    dialog.runButton().click()
    wait_until(lambda: finished and dialog.runButton().isEnabled())
    added = [layer for key, layer in QgsProject.instance().mapLayers().items() if key not in before]
    assert len(added) == 1, dialog.findChild(QTextEdit, "txtLog").toPlainText()
    (layer,) = added
    dialog.close()
    for dock in iface.mainWindow().findChildren(QDockWidget):
        if dock.windowTitle() == "Results Viewer":
            dock.hide()
    return layer


def settle():
    for _ in range(5):
        QgsApplication.processEvents()
        time.sleep(0.01)


def inspect(layer, where, picture=""):
    """What the dock shows once the first such feature is selected."""
    dock = plugins["pipe_outlook"].menu.inspector
    feature = next(layer.getFeatures(QgsFeatureRequest().setFilterExpression(where)))
    iface.setActiveLayer(layer)
    layer.selectByIds([feature.id()])
    wait_until(lambda: dock.answer)
    settle()
    if picture:
        iface.mapCanvas().waitWhileRendering()
        dock.grab().save(str(FOLDER / f"dock_{picture}.png"))
        iface.mainWindow().grab().save(str(FOLDER / f"desktop_{picture}.png"))
    page = dock.answer.page
    return {
        "texts": [label.text() for label in dock.findChildren(QLabel) if label.isVisible()],
        "charts": [[list(series.y) for series in chart.series if series.style == "line"] for chart in page.charts],
        "events": sum(len(chart.events) for chart in page.charts),
        "fields": {k: v for k, v in feature.attributeMap().items() if isinstance(v, str | int | float)},
    }


JOBS = {
    "sewer": (
        "Predict sewer",
        "prediction",
        "last_class = 2 and last_insp > base_year - 8 and poor_year < base_year + 25",
    ),
    "main": ("Predict failure", "mains", "n_past = 3 and p_fail_10 < 0.8"),
    "meter": ("Profile meters", "meters", "alerts = 'leak' and use_type = 'residential' and profile is not null"),
}


def tour_the_example():
    project, found = QgsProject.instance(), {"platform": QgsApplication.platformName()}
    iface.mainWindow().resize(1400, 900)
    found["tools before"] = choose("Run on the example", "Predict sewer")

    (FOLDER / "town.gpkg").write_text("my own town")
    for folder in (".", "town.gpkg/inside a file"):
        open_example(folder)
        wait_until(lambda: plugins["pipe_outlook"].menu.example().task is None)
        found.setdefault("refusals", []).append(iface.messageBar().currentItem().text())
    found["own town"] = (FOLDER / "town.gpkg").read_text()

    project.setTitle("my unsaved work")
    project.addMapLayer(QgsVectorLayer("Point", "my scratch layer", "memory"))
    open_example()
    asked = answer(QMessageBox, lambda box: box.button(QMessageBox.StandardButton.Cancel).click())
    wait_until(lambda: asked, 200)
    settle()
    found["after cancelling"] = [project.title(), *(layer.name() for layer in project.mapLayers().values())]
    answer(QMessageBox, lambda box: box.button(QMessageBox.StandardButton.Discard).click())
    open_example()
    found["example"] = sorted(layer.name() for layer in project.mapLayers().values())
    iface.mainWindow().resizeDocks([plugins["pipe_outlook"].menu.inspector], [420], Qt.Orientation.Horizontal)

    ids = {}
    for job, (title, picture, where) in JOBS.items():
        layer = run_from_the_menu(title, picture)
        ids[job], found[job] = layer.id(), inspect(layer, where, job)
        found[job] |= {
            "style": sorted(layer.renderer().usedAttributes(QgsRenderContext()) & set(layer.fields().names()))
        }

    found["folders"] = list({Path(layer.source()).parent.name for layer in project.mapLayers().values()})
    found["loaded"] = [node.name() for node in project.layerTreeRoot().children()]
    iface.actionSaveProject().trigger()
    name = Path(project.fileName()).name
    iface.newProject(False)
    settle()
    (FOLDER / "my example").rename(FOLDER / "moved")
    iface.addProject(str(FOLDER / "moved" / name))
    found["reopened"] = {job: inspect(project.mapLayer(ids[job]), JOBS[job][2]) for job in JOBS}
    project.write(str(FOLDER / "saved elsewhere.qgz"))
    found["tools after"] = choose("Run on the example", "Train")
    (dialog,) = shown(processing.gui.AlgorithmDialog.AlgorithmDialog)
    dialog.resize(900, 720)
    settle()
    dialog.grab().save(str(FOLDER / "dialog_sewers.png"))
    found["next model"] = os.path.relpath(dialog.createProcessingParameters()["OUTPUT_MODEL"], FOLDER)
    dialog.close()

    choose("Open a copy", "")
    (builder,) = shown(QgsModelDesignerDialog)
    settle()
    builder.grab().save(str(FOLDER / "model_builder.png"))
    model = builder.model()
    found["copy"] = [model.name(), model.sourceFilePath(), len(model.childAlgorithms())]

    dock = plugins["pipe_outlook"].menu.inspector
    project.removeMapLayer(ids["meter"])
    wait_until(lambda: dock.answer)
    found["unloaded"] = unloadPlugin("pipe_outlook")
    settle()
    return found


def main():
    errors = []
    sys.excepthook = lambda *error: errors.append("".join(traceback.format_exception(*error)))
    try:
        found = tour_the_example()
        assert not errors
    except Exception:
        found = "".join([*errors, traceback.format_exc()])
    (FOLDER / "found.json").write_text(json.dumps(found))
    os._exit(0)


QTimer.singleShot(0, main)
