import sys
from pathlib import Path

from qgis.core import QgsProject, QgsReferencedRectangle, QgsVectorLayer

from ..headless import run, start_qgis
from . import mains, meters, planning, sewers

TOPICS = [sewers, mains, meters, planning]


def main(folder: Path, size: int = 8000) -> None:
    start_qgis()
    town = folder / "town.gpkg"
    run("createexampledata", {"SIZE": size, "OUTPUT": str(town)})
    results = []
    for topic in TOPICS:
        print(topic.__doc__, flush=True)
        results += topic.show(town, folder)
    inputs = [
        QgsVectorLayer(f"{town}|layername={name}", f"Invented {name}")
        for name in ("sewers", "inspections", "mains", "breaks", "meters")
    ]

    project = QgsProject.instance()
    project.setTitle("Pipe Outlook: an invented town")
    project.setCrs(results[0].crs())
    project.viewSettings().setDefaultViewExtent(QgsReferencedRectangle(results[0].extent(), results[0].crs()))
    for layer in (*results, *inputs):
        project.addMapLayer(layer, False)
        project.layerTreeRoot().addLayer(layer).setItemVisibilityChecked(layer is results[0])
    if not project.write(str(folder / "demo.qgz")):
        sys.exit(project.error())
    print(f"The project, maps and reports are in {folder}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "demo").resolve())
