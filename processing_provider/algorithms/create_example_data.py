from functools import partial

from qgis.core import QgsProcessingContext, QgsProcessingOutputVectorLayer

from ...modelling.errors import InputError
from ...modelling.limits import (
    FIRST_YEAR,
    LAST_YEAR,
    MAX_TOWN_METERS,
    MAX_TOWN_PIPES,
    MIN_TOWN_METERS,
    MIN_TOWN_PIPES,
    TOWN_METERS,
    TOWN_PIPES,
)
from .. import parameters as p
from ..base import TABLES, Algorithm
from ..guard import place_of_file, refuse_losing_layers
from ..run import Run

# The layers that other tools take. Each is an output too, so that a model can chain it.
_INPUT_LAYERS = ["sewers", "inspections", "mains", "breaks", "meters", "readings"]


class CreateExampleData(Algorithm):
    identifier = "createexampledata"
    title = "Create example data"
    topic = "Examples"
    summary = (
        "Invents a town to try the tools on. Its GeoPackage has sewers, inspections, water mains, breaks, meters and "
        "readings, with the usual gaps and errors; fittings, land use and districts; and the truth that no utility "
        "knows. Nothing in it is real. Its CLASSES are 1,2|3|4,5."
    )
    keywords = "demo,sample,invented"
    libraries = TABLES
    modules = (".writing.sinks", "..modelling.example")

    def parameters(self) -> list[p.Parameter]:
        return [
            p.whole(
                "SIZE",
                "Number of pipes",
                "How many sewers the town has, and how many mains.",
                TOWN_PIPES,
                MIN_TOWN_PIPES,
                MAX_TOWN_PIPES,
            ),
            *p.advanced(
                p.whole(
                    "METERS",
                    "Number of meters",
                    "Each has four weeks of hourly readings.",
                    TOWN_METERS,
                    MIN_TOWN_METERS,
                    MAX_TOWN_METERS,
                ),
                p.whole(
                    "YEAR",
                    "Year",
                    "The records end as this year begins. This year, if not set.",
                    None,
                    FIRST_YEAR + 200,
                    LAST_YEAR,
                ),
                p.seed(),
            ),
            p.output_file("OUTPUT", "Example town", "One GeoPackage with every layer.", "GeoPackage (*.gpkg)"),
        ]

    def initAlgorithm(self, configuration: object = None) -> None:
        super().initAlgorithm(configuration)
        for layer in _INPUT_LAYERS:
            self.addOutput(QgsProcessingOutputVectorLayer(layer.upper(), f"Invented {layer}"))

    def execute(self, run: Run) -> None:
        from ...modelling.example import Town, invent_town
        from ...modelling.example.town import CRS
        from ..writing.sinks import add_to_geopackage

        path, progress = run.output_path("OUTPUT"), run.progress
        place = place_of_file(path)
        if place.suffix != ".gpkg":
            raise InputError(f"OUTPUT must be a GeoPackage, ending in .gpkg, not '{path}'.")
        # Only a file with the table of true grades is an earlier example; a layer named sewers may be real.
        refuse_losing_layers("OUTPUT", place, list(Town.__annotations__), only_with="sewer_truth")
        size, seed, year, meters = map(run.whole, ("SIZE", "SEED", "YEAR", "METERS"))
        town = vars(run.compute(invent_town, size, seed, year, progress.part(0, 0.4), meters))
        saving, rows, done = progress.part(0.4, 1, "Saving the town"), sum(map(len, town.values())), 0
        draft = run.outputs.file(place)
        for name, frame in town.items():
            part = saving.part(done / rows, (done + len(frame)) / rows)
            add_to_geopackage(run, draft, name, frame, CRS, part, run.compute)
            done += len(frame)
        for layer in _INPUT_LAYERS:
            run.results[layer.upper()] = source = f"{path}|layername={layer}"
            run.on_main_thread.append(partial(_load, source, f"Invented {layer}", layer.upper()))


def _load(source: str, name: str, output: str, context: QgsProcessingContext) -> None:
    if context.project():
        details = QgsProcessingContext.LayerDetails(name, context.project(), output)
        details.forceName = True
        context.addLayerToLoadOnCompletion(source, details)
