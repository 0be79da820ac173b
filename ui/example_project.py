"""The QGIS project that shows the invented town."""

from pathlib import Path
from typing import Any

from qgis.core import QgsProject, QgsVectorLayer
from qgis.PyQt.QtGui import QColor

from ..processing_provider.translation import tr
from .example_tools import TOWN

PROJECT = "Pipe Outlook example.qgz"
# From the top down: the colour, and whether it is shown at first.
_LAYERS = {
    "meters": ("#0a5a96", False),
    "breaks": ("#b2182b", False),
    "mains": ("#8fb8d6", False),
    "sewers": ("#9aa3ab", True),
    "inspections": ("", False),
    "readings": ("", False),
}


def source(folder: Path, name: str) -> str:
    return f"{folder / TOWN}|layername={name}"


def is_town(folder: Path) -> bool:
    return all(QgsVectorLayer(source(folder, name)).isValid() for name in (*_LAYERS, "sewer_truth"))


def example_folder() -> Path | None:
    """Where the town is, if the open project is the example. Its layers tell, as it may have been saved elsewhere."""
    project = QgsProject.instance()
    if not project.readEntry("PipeOutlook", "example")[1]:
        return None
    files = [*(path for path, _ in _tables()), Path(project.absolutePath(), TOWN)]
    return next((path.parent for path in files if path.name == TOWN and path.is_file()), None)


def loaded(folder: Path, name: str) -> Any:
    """The project's layer, or the table itself where the user has removed that."""
    return _tables().get((folder / TOWN, name), source(folder, name))


def _tables() -> dict[tuple[Path, str], Any]:
    found = ((layer, *layer.source().partition("|layername=")) for layer in QgsProject.instance().mapLayers().values())
    return {(Path(path), table): layer for layer, path, _, table in found}


def open_project(iface: Any, folder: Path) -> bool:
    """In place of an empty project. One that is not there yet is made and saved."""
    project, path = QgsProject.instance(), folder / PROJECT
    if path.exists():
        return bool(iface.addProject(str(path)))
    # QGIS's yellow would pass for the class medium.
    project.setSelectionColor(QColor("#ff00ff"))
    group = project.layerTreeRoot().addGroup(tr("Invented town"))
    for name, (colour, shown) in _LAYERS.items():
        layer = project.addMapLayer(QgsVectorLayer(source(folder, name), name), False)
        if colour:
            layer.renderer().symbol().setColor(QColor(colour))
        group.addLayer(layer).setItemVisibilityChecked(shown)
        if shown:
            project.setCrs(layer.crs())
            iface.mapCanvas().setExtent(layer.extent().scaled(1.05))
    # Results are added above the current item, and so outside the group.
    iface.layerTreeView().setCurrentIndex(iface.layerTreeView().rootIndex())
    project.setFileName(str(path))
    project.writeEntry("PipeOutlook", "example", True)
    return bool(project.write())
