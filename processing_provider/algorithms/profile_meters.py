from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ...modelling.errors import InputError
from ...modelling.fields.meters import MAX_PROFILES, METER_NUMBERS, METERS, PACKED_FILES, PROFILE_HOURS
from .. import parameters as p
from ..base import MODELS, Algorithm, import_modules
from ..meter_inputs import format_parameters, read_format, read_thresholds, threshold_parameters, unit_parameter
from ..meter_readings import file_behind_readings, reading_rows
from ..run import Run
from ..writing.curve_store import keep_curves

if TYPE_CHECKING:
    from ...modelling.meters import Profiling


class ProfileMeters(Algorithm):
    identifier = "profilemeters"
    title = "Profile meters"
    topic = "Meters"
    summary = (
        "Gives every smart meter a weekly profile, a user type and alerts for leaks and faults. It reads hourly or "
        "finer exports as they come, and needs only their unit. With a layer of meters, the result is a map."
    )
    keywords = "meter,ami,leak,consumption,demand,pattern,cluster"
    libraries = MODELS | {"duckdb": "duckdb", "openpyxl": "openpyxl"}
    modules = (".meter_layers", "..modelling.curves.meter_curves", "..reports.meters")
    fields = METERS
    numbers = METER_NUMBERS

    def prepare_run(self, run: Run) -> None:
        self._readings_file = file_behind_readings(run)
        suffixes = {Path(name).suffix.lower() for name in run.files("READING_FILES")}
        readers = [name for name, kinds in PACKED_FILES.items() if suffixes & {".zip", *kinds}]
        import_modules(f"..modelling.meters.exports.{name}" for name in readers)

    def parameters(self) -> list[p.Parameter]:
        return [
            p.files("READING_FILES", "Files of readings", "CSV, zipped CSV, Parquet or xlsx. They may overlap."),
            p.layer("READINGS", "Table of readings", "In place of files, or beside them.", optional=True),
            unit_parameter(),
            p.text("TIME_ZONE", "Time zone", "The town's, such as Europe/Madrid. Needed where the times are in UTC."),
            p.flag("STAMPS_UTC", "Times are in UTC", "Needed only where they do not say so, by Z or an offset."),
            p.layer("METERS", "Meters", "Their locations, for the map.", optional=True),
            p.field("METER_ID", "Meter id", "As in the readings. The field meter_id, if not set.", "METERS"),
            p.field("METER_TYPE", "Billed type", "The tariff or land use, from which user types are learnt.", "METERS"),
            p.field(
                "MULTIPLIER", "Register factor", "What a meter's values are multiplied by. 1 where empty.", "METERS"
            ),
            p.whole("CLUSTERS", "Number of profiles", f"0 searches from 2 to {MAX_PROFILES}.", 0, 0, MAX_PROFILES),
            p.model("Saved profiles to apply to new meters or a new month, in place of learning them.", optional=True),
            *p.advanced(
                *format_parameters(),
                p.text(
                    "RESIDENTIAL_TYPES",
                    "Billed types that are homes",
                    "Such as R1;R2. If not set, a type's name decides or else how most of its meters behave.",
                ),
                *threshold_parameters(),
                p.seed(),
                p.prefix(),
            ),
            p.output_layer("OUTPUT", "Meter profiles", "The meters in their order, then those without a location."),
            p.output_layer(
                "OUTPUT_PROFILES",
                "Profile weeks",
                "A row for each profile and hour of the week. "
                + " ".join(f"{field.name}: {field.meaning}" for field in PROFILE_HOURS[3:]),
                table=True,
                optional=True,
            ),
            p.output_file(
                "OUTPUT_MODEL",
                "Saved profiles",
                "For MODEL in a later run. It holds no ids and no readings.",
                "Pipe Outlook models (*.pipemodel)",
                optional=True,
            ),
            p.report("The profiles, the leaks by water lost, and the quality of the data."),
        ]

    def execute(self, run: Run) -> None:
        from ...modelling.curves import meter_curves
        from ...modelling.meters import MeterFields, ProfileModel, Rows, profile_hours, profile_meters
        from ...reports.meters import meter_report
        from ..meter_layers import MeterLayer, write_meters
        from ..writing.sinks import write_table

        progress, given = run.progress, read_format(run)
        sources: list[str | Rows] = [*run.files("READING_FILES")]
        if table := run.layers.get("READINGS"):
            sources.append(self._readings_file or Rows(table.name, reading_rows(table)))
        if not sources:
            raise InputError("Choose the readings, as READING_FILES or as the table READINGS.")
        fields = MeterFields(
            run.text("METER_ID"), run.text("METER_TYPE"), run.text("MULTIPLIER"), run.items("RESIDENTIAL_TYPES")
        )
        if fields.names() and "METERS" not in run.layers:
            raise InputError("METER_ID, METER_TYPE and MULTIPLIER are fields of the layer METERS. Choose that layer.")
        model = ProfileModel.load(run.file("MODEL")) if run.file("MODEL") else None
        meters = MeterLayer.read(run, fields, progress.part(0, 0.03)) if "METERS" in run.layers else None

        work = partial(
            profile_meters,
            sources,
            given,
            meters.layer.frame if meters else None,
            fields,
            read_thresholds(run),
            run.whole("CLUSTERS"),
            model,
            run.whole("SEED"),
            progress.part(0.03, 0.9),
        )
        # A layer's features may not be read once the run has ended.
        result = work() if any(isinstance(source, Rows) for source in sources) else run.compute(work)
        _log(run, result)
        hours = profile_hours(result)
        run.report(lambda: meter_report(result), progress.part(0.9, 0.94, "Saving the results"))
        write_meters(run, result, meters, progress.part(0.94, 0.99))
        write_table(run, "OUTPUT_PROFILES", hours, PROFILE_HOURS, progress.muted())
        if result.model and run.output_file("OUTPUT_MODEL"):
            result.model.save(run.output_file("OUTPUT_MODEL"))
        keep_curves(run, meter_curves, meter_curves.curve_arrays(result, hours))
        run.give_numbers(self.numbers, result.figures)


def _log(run: Run, result: "Profiling") -> None:
    from ...reports.meters.findings import cautions, summary

    run.inform(result.quality.remarks)
    run.inform((f"{count:,} × {reason}" for reason, count in result.quality.left_out.items()), "Readings left out: ")
    run.inform(result.notes, "Meters: ")
    run.inform(
        f"The billed type '{name}' is taken as {'' if home else 'non-'}residential."
        for name, home in list(result.homes.items())[:20]
    )
    run.inform(summary(result))
    run.warn(cautions(result))
    if result.applied and run.whole("CLUSTERS"):
        run.warn(["CLUSTERS was not used, since MODEL brings its own profiles."])
    if not result.model and "OUTPUT_MODEL" in run.destinations:
        run.warn(["There are no profiles to save as OUTPUT_MODEL."])
