from qgis.core import Qgis, QgsProcessingOutputVectorLayer

from ...modelling.errors import InputError, listed
from ...modelling.fields.planning import WRITEBACK_NUMBERS
from .. import parameters as p
from ..base import MODELS, Algorithm
from ..garbage import garbage_collection_paused
from ..reading.sources import Source
from ..run import Run


class WriteBack(Algorithm):
    identifier = "writeback"
    title = "Write results to your layer"
    topic = "Planning"
    summary = (
        "Puts results into your own GeoPackage, Shapefile or PostGIS layer, by id. It changes all or nothing, and can "
        "be undone if the layer is being edited. Run again, it updates the fields that it added, and none of yours."
    )
    keywords = "join,update,postgis,database,save"
    libraries = MODELS
    modules = (".writing.writeback", ".writing.editing")
    numbers = WRITEBACK_NUMBERS

    def flags(self) -> Qgis.ProcessingAlgorithmFlags:
        # It changes a layer of the project, which only the main thread may do.
        return super().flags() | Qgis.ProcessingAlgorithmFlag.NoThreading

    def parameters(self) -> list[p.Parameter]:
        return [
            p.editable_layer(
                "TARGET", "Your layer", "The layer to change. Features without a result stay as they are."
            ),
            p.field("TARGET_ID", "Id in your layer", "It must not repeat.", "TARGET", "pipe_id"),
            p.layer("INPUT", "Results", "The output of another tool."),
            p.field("INPUT_ID", "Id in the results", "It must not repeat.", "INPUT", "pipe_id"),
            p.fields("FIELDS", "Fields to write", "By default, all that Pipe Outlook's tools added.", "INPUT"),
            *p.advanced(
                p.flag("OVERWRITE", "Overwrite my own fields", "Replace the values of your fields of the same name.")
            ),
        ]

    def initAlgorithm(self, configuration: object = None) -> None:
        super().initAlgorithm(configuration)
        self.addOutput(QgsProcessingOutputVectorLayer("OUTPUT", "Your layer, updated"))

    def execute(self, run: Run) -> None:
        import pandas as pd

        from ...modelling.columns import Table
        from ..reading.frames import read_layer
        from ..writing.editing import write_values
        from ..writing.writeback import (
            as_before_saving,
            match_features,
            place_fields,
            result_fields,
            stale_fields,
            typed,
        )

        progress, source = run.progress, run.layers["INPUT"]
        layer = self.parameterAsVectorLayer(run.parameters, "TARGET", run.context)
        own = Source.open(self, {"INPUT": layer}, "INPUT", run.context) if layer else None
        if own is None:
            raise InputError("TARGET could not be opened. Choose a vector layer.")
        chosen = run.fields("FIELDS") or result_fields(source.fields.names())
        if not chosen:
            raise InputError(
                f"'{source.name}' holds no results of Pipe Outlook. Choose a tool's output, or set FIELDS."
            )
        reading = progress.part(0, 0.2, "Reading the layers")
        results = Table.of(read_layer(source, [run.text("INPUT_ID"), *chosen], run.context, reading).frame, "INPUT")
        target = Table.of(
            read_layer(own, [run.text("TARGET_ID")], run.context, progress.part(0.2, 0.3)).frame, "TARGET"
        )

        if source.is_text_file:
            results = run.compute(as_before_saving, results)
        chosen, target_ids = (
            list(dict.fromkeys(map(results.field, chosen))),
            run.compute(target.column, run.text("TARGET_ID"), blanks=[""]),
        )
        result_ids = run.compute(results.column, run.text("INPUT_ID"), blanks=[""])
        rows = run.compute(match_features, result_ids, target_ids)
        fields, columns = zip(*(run.compute(typed, results, source.fields.field(name)) for name in chosen), strict=True)
        names, added = place_fields(layer, fields, target_ids.name, run.flag("OVERWRITE"))
        stale = stale_fields(layer, chosen)
        # In the layer's own order, each page of its file is written once.
        matched = rows.argsort(kind="stable")[(rows < 0).sum() :]
        values = run.compute(lambda: pd.concat(columns, axis=1).set_axis(names, axis=1).take(matched))
        ids = target.frame.index[rows[matched]]
        values = values.assign(**dict.fromkeys(stale)).set_axis(ids)
        with garbage_collection_paused():
            write_values(layer, added, values, progress.part(0.3, 1, "Writing"))

        run.inform([f"{len(ids):,} of {len(target):,} features were given {listed(names, 40)}."])
        run.inform([f"Emptied, as these results have no such horizon: {listed(stale)}."] if stale else [])
        if (rows < 0).any():
            strays = listed(results.frame[result_ids.name][rows < 0], 5)
            run.warn([f"{(rows < 0).sum():,} results have an id that is not in '{own.name}': {strays}."])
        run.results["OUTPUT"] = (
            layer.id() if run.context.project() and run.context.project().mapLayer(layer.id()) else layer.source()
        )
        run.give_numbers(self.numbers, {"updated": len(ids), "unmatched": int((rows < 0).sum())})
