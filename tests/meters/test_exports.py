"""The same readings, saved in the ways that utilities save them, give the same result."""

import zipfile

import duckdb
import numpy as np
import pandas as pd
import pytest

from pipe_outlook.modelling.errors import InputError
from pipe_outlook.modelling.example.demand import invent_use
from pipe_outlook.modelling.meters import ExportFormat, profile_meters
from pipe_outlook.modelling.meters.exports import loading, spool, text

IDS = ["007", "7", "0012", "31"]
TIMES = pd.date_range("2025-06-02", periods=21 * 24 + 1, freq="h")
COMPARED = ["use_type", "daily_l", "coverage", "alerts", "leak_lph", "leak_from", "prof_name"]


def wide_registers():
    kinds = np.array(["household"] * 3 + ["office"], dtype=object)
    use = invent_use(kinds, TIMES[0].to_datetime64(), len(TIMES) - 1, np.random.default_rng(1))
    use[0, -100:] += 12
    return pd.DataFrame(np.c_[np.zeros(4), use].cumsum(axis=1).T.astype(int) + 5001, TIMES.rename("time"), IDS)


def long(wide, name="reading"):
    return wide.melt(var_name="meter_id", value_name=name, ignore_index=False).reset_index()[["meter_id", "time", name]]


WIDE = wide_registers()
LONG, VOLUMES = long(WIDE), WIDE.diff().iloc[1:]


def spelled(pattern, frame=LONG):
    return frame.assign(time=frame["time"].dt.strftime(pattern))


def saved(frame, name="export.csv", **options):
    def write(folder):
        (frame.to_excel if name.endswith("xlsx") else frame.to_csv)(folder / name, **{"index": False} | options)
        return [folder / name]

    return write


def typed(text, encoding="utf-8"):
    def write(folder):
        (folder / "export [1].csv").write_bytes(text.encode(encoding))
        return [folder / "export [1].csv"]

    return write


def parquet(frame, columns="*"):
    def write(folder):
        with duckdb.connect() as database:
            database.execute("SET TimeZone = 'Europe/Madrid'")
            database.from_df(frame).select(columns).write_parquet(str(folder / "it's.parquet"))
        return [folder / "it's.parquet"]

    return write


def zipped_by_day(folder):
    with zipfile.ZipFile(folder / "days.zip", "w") as archive:
        archive.writestr("readme.txt", "Readings by day")
        for day, rows in LONG.groupby(LONG["time"].dt.date):
            archive.writestr(f"june/{day}.csv", spelled("%m/%d/%Y %H:%M", rows).to_csv(index=False))
    return [folder / "days.zip"]


def overlapping(folder):
    early, late = LONG[LONG["time"] < "2025-06-16"], WIDE["2025-06-10":]
    return [*saved(early, sep=";")(folder), *saved(late, "late.xlsx", index=True)(folder)]


def file_for_each_meter(folder):
    return [path for name in IDS for path in saved(WIDE[name].rename("Reading"), f"{name}.csv", index=True)(folder)]


def workbook_with_notes(folder):
    with pd.ExcelWriter(folder / "book.xlsx") as book:
        pd.DataFrame({"meter": IDS, "installed": TIMES[:96:24], "size": 20}).to_excel(
            book, sheet_name="List", index=False
        )
        pd.DataFrame({"About": ["Readings", "of June"]}).to_excel(book, sheet_name="Notes", index=False)
        LONG.assign(time=LONG["time"].dt.time, date=LONG["time"].dt.normalize()).to_excel(
            book, sheet_name="Data", startrow=2
        )
    return [folder / "book.xlsx"]


def rows_by_day(clock):
    starts = long(VOLUMES.shift(-1, freq="h"))
    table = starts.assign(date=starts["time"].dt.date, hour=starts["time"].dt.hour)
    return table.pivot(index=["meter_id", "date"], columns="hour", values="reading").rename(columns=clock).reset_index()


LOCAL = LONG["time"].dt.tz_localize("Europe/Madrid")
IN_UTC = LONG.assign(time=LOCAL.dt.tz_convert("UTC"))
MADRID = {"time_zone": "europe/madrid"}
GERMAN = spelled("%d.%m.%Y %H:%M").assign(reading=LONG["reading"] / 1000).set_axis(["Zähler", "Zeit", "Stand"], axis=1)
VARIANTS = {
    "shuffled": (saved(LONG.sample(frac=1, random_state=0)), {}),
    "by time, unknown names": (saved(LONG.sort_values("time").set_axis(["a", "b", "c"], axis=1)), {}),
    "no header": (saved(LONG, header=False), {}),
    "every row twice": (saved(pd.concat([LONG, LONG])), {}),
    "title and empty rows": (
        typed("Meter export\n\nFrom;June\n" + LONG.to_csv(index=False, sep=";") + ";;\n\nTotal;;9\n"),
        {},
    ),
    "joined end to end": (
        typed(LONG[:900].to_csv(index=False) + LONG[900:].to_csv(index=False, lineterminator="\r\n")),
        {},
    ),
    "spaces": (typed(LONG.to_csv(index=False).replace(",", " , ")), {}),
    "cp1252, decimal commas": (typed(GERMAN.to_csv(index=False, sep=";", decimal=","), "cp1252"), {"unit": "m3"}),
    "utf-16": (typed(GERMAN.to_csv(index=False, sep="\t"), "utf-16"), {"unit": "m3"}),
    "big-endian": (typed("\ufeff" + LONG.to_csv(index=False), "utf-16-be"), {}),
    "numbers as names, decimal commas": (
        typed("Export, June\n" + (WIDE / 1000).to_csv(sep=";", decimal=",")),
        {"unit": "m3"},
    ),
    "flags with bars": (saved(LONG.assign(status="a|b|c|d|e|f")), {}),
    "thousands": (saved(LONG.assign(reading=LONG["reading"].map("{:,.1f}".format))), {}),
    "gallons": (saved(LONG.assign(reading=LONG["reading"] / 3.785411784)), {"unit": "gal_us"}),
    "day first": (saved(spelled("%d/%m/%Y %H:%M").sort_values("time")), {}),
    "month first, am and pm": (saved(spelled("%m/%d/%y %I:%M:%S %p")), {}),
    "named months": (saved(spelled("%d-%b-%Y %H:%M")), {}),
    "compact": (saved(spelled("%Y%m%d%H%M")), {}),
    "midnight left out": (typed(LONG.to_csv(index=False).replace(" 00:00:00", "")), {}),
    "spreadsheet days": (
        saved(LONG.assign(time=(LONG["time"] - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1))),
        {},
    ),
    "two columns": (saved(spelled("%H:%M").assign(Date=LONG["time"].dt.strftime("%d.%m.%Y"))), {}),
    "date and hour": (saved(LONG.assign(time=LONG["time"].dt.date, hour=LONG["time"].dt.hour)), {}),
    "offsets": (saved(LONG.assign(time=LOCAL)), {}),
    "offsets and a zone": (saved(LONG.assign(time=LOCAL.dt.tz_convert("America/St_Johns"))), MADRID),
    "Z": (saved(spelled("%Y-%m-%dT%H:%M:%S.000Z", IN_UTC)), MADRID),
    "said to be UTC": (saved(spelled("%Y-%m-%d %H:%M", IN_UTC)), MADRID | {"stamps_utc": True}),
    "Unix time": (saved(LONG.assign(time=LOCAL.map(pd.Timestamp.timestamp).astype(int))), MADRID),
    "named columns": (saved(LONG.assign(total=1, site="x")), {"value_column": "READING", "meter_column": "meter_id"}),
    "meter columns": (saved(WIDE, index=True, index_label=""), {}),
    "meter columns with remarks": (saved(WIDE.assign(Remarks="checked"), index=True), {}),
    "meter rows under spreadsheet days": (
        saved(WIDE.set_axis((TIMES - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)).T, index=True),
        {},
    ),
    "weekdays and German months": (saved(spelled("Mo, %d. Juni %Y %H:%M Uhr")), {}),
    "returns alone, all quoted": (saved(LONG, lineterminator="\r", quoting=1), {}),
    "gzip": (saved(LONG, "export.csv.gz"), {}),
    "meter rows": (saved(WIDE.T, index=True, index_label="meter"), {}),
    "meter rows in a workbook": (saved(WIDE.T, "rows.xlsx", index=True), {}),
    "a row for each day": (saved(rows_by_day("{:02d}:00".format)), {}),
    "hours from 1 to 24": (saved(rows_by_day(lambda hour: f"H{hour + 1}")), {}),
    "volumes": (saved(long(VOLUMES, "consumption")), {}),
    "flows": (saved(VOLUMES.shift(-1, freq="h") / 3600, index=True), {"unit": "l/s"}),
    "parquet": (parquet(LONG), {}),
    "parquet with a zone": (parquet(LONG, "meter_id, time::TIMESTAMPTZ AS time, reading"), MADRID),
    "wide parquet": (parquet(WIDE.reset_index()), {}),
    "zipped by day": (zipped_by_day, {}),
    "overlapping": (overlapping, {}),
    "a file for each meter": (file_for_each_meter, {}),
    "workbook with notes": (workbook_with_notes, {}),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return profile_meters(saved(LONG)(tmp_path_factory.mktemp("clean")), ExportFormat("l")).table.set_index("meter_id")


def test_the_clean_file_keeps_leading_zeros_and_every_litre(clean):
    assert sorted(clean.index) == sorted(IDS)
    assert clean["daily_l"][IDS].tolist() == pytest.approx(VOLUMES.sum() / 21, abs=0.06)
    assert clean["leak_lph"].dropna().to_dict() == {"007": 12}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_gives_the_clean_files_result(name, clean, profiled, tmp_path):
    write, options = VARIANTS[name]
    pd.testing.assert_frame_equal(profiled(write(tmp_path), **options)[COMPARED], clean[COMPARED], atol=0.11)


@pytest.mark.parametrize(
    ("step", "shift"), [("1min", "0min"), ("15min", "0min"), ("20min", "7min"), ("60min", "41min")]
)
def test_other_steps_give_the_same_totals_and_leak(step, shift, clean, profiled):
    times = pd.date_range(TIMES[0], TIMES[-1], freq=step, name="time") + pd.Timedelta(shift)
    finer = WIDE.reindex(WIDE.index.union(times)).interpolate("time").loc[times[times <= TIMES[-1]]].round()
    for frame in (finer, finer.diff().iloc[1:]):
        found = profiled(frame.reset_index())
        assert found["daily_l"].tolist() == pytest.approx(clean["daily_l"].tolist(), rel=0.01)
        assert found["leak_lph"].dropna().to_dict() == {"007": pytest.approx(12, abs=1)}
        assert found["use_type"].equals(clean["use_type"])


def test_many_parts_give_the_result_of_one(clean, profiled, monkeypatch):
    small = {"PART_READINGS": loading, "BATCH_READINGS": spool, "MEMORY_BYTES": spool, "CHUNK_BYTES": text}
    for name, module in small.items():
        monkeypatch.setattr(module, name, 6000 if "BYTES" in name else 300)
    many = pd.concat([LONG.assign(meter_id=letter + LONG["meter_id"]) for letter in "abcde"]).sort_values("time")
    same = ["daily_l", "coverage", "leak_lph", "leak_from"]
    pd.testing.assert_frame_equal(
        profiled(many)[same].rename(index=lambda name: name[1:]), pd.concat([clean[same]] * 5)
    )


@pytest.mark.parametrize("mark", ",.")
def test_thousands_that_begin_below_the_sample_are_thousands(mark, profiled):
    values = LONG["reading"].where(LONG.index > 1100, LONG["reading"] % 7 + 1)
    frame = LONG.assign(reading=values.map("{:,}".format).str.replace(",", mark))
    pd.testing.assert_frame_equal(
        profiled(frame, values="volume"), profiled(LONG.assign(reading=values), values="volume")
    )


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-8-sig"])
def test_accents_in_ids_are_kept_also_where_they_begin_below_the_sample(encoding, profiled, tmp_path):
    name = "Reë Bâsö-Teçmôdô"
    rows = pd.concat([LONG, LONG, LONG.replace({"31": name})]).to_csv(index=False)
    assert name in profiled(typed(rows, encoding)(tmp_path)).index


def test_17_and_17_point_0_are_one_meter(profiled):
    mixed = LONG.assign(meter_id=LONG["meter_id"].mask((LONG["meter_id"] == "31") & (LONG.index % 2 == 0), "31.0"))
    assert profiled(mixed)["coverage"].to_dict() == dict.fromkeys(IDS, 1)


def test_unreadable_rows_are_counted_and_stray_years_left_out(clean, tmp_path):
    rows = "7,soon,5\n7,2025-06-03 00:30,error\n,2025-06-03 00:30,5\n7,2000-01-01 00:00,0\n7,2025-06-03 00:40,5,5\n"
    result = profile_meters(typed(LONG.to_csv(index=False) + rows)(tmp_path), ExportFormat("l"))
    assert list(result.quality.left_out.values()) == [1, 1, 2, 1]
    assert result.table["daily_l"].tolist() == clean["daily_l"].tolist()


@pytest.mark.parametrize("start", ["2025-03-20", "2025-10-16"])
@pytest.mark.parametrize("zone", ["", "Europe/Madrid"])
@pytest.mark.parametrize("step", [15, 60])
def test_a_change_of_the_clocks_creates_and_loses_no_water(start, zone, step, tmp_path):
    times = pd.date_range(start, periods=20 * 24 * 60 // step, freq=f"{step}min", tz="Europe/Madrid")
    volumes = np.random.default_rng(0).integers(1, 50, len(times))
    stamps = [times.tz_localize(None), *([times.tz_convert("UTC")] if zone else [])]
    for time in stamps:
        for values, total in ((volumes, volumes.sum()), (volumes.cumsum(), volumes[1:].sum())):
            frame = pd.DataFrame({"meter": "a", "time": time, "value": values})
            facts = profile_meters(saved(frame)(tmp_path), ExportFormat("l", time_zone=zone)).survey.facts
            assert facts["litres"].item() == pytest.approx(total)
            assert facts["measured_hours"].item() == pytest.approx(facts["hours"].item())


def test_a_unit_that_the_header_contradicts_is_warned_of(tmp_path):
    path = saved(LONG.rename(columns={"reading": "Reading (m³)"}))(tmp_path)
    assert "UNIT is l" in profile_meters(path, ExportFormat("l")).quality.cautions[0]
    assert not profile_meters(path, ExportFormat("m3")).quality.cautions


REFUSED = {
    "daily": (saved(LONG[LONG["time"].dt.hour == 0]), {}, "24 hours apart.*hourly data"),
    "monthly": (typed("meter,date,reading\na,2025-01-31,1\na,2025-02-28,9\na,2025-03-31,20\n"), {}, "hourly data"),
    "UTC": (saved(IN_UTC), {}, "Set TIME_ZONE"),
    "unknown zone": (saved(LONG), {"time_zone": "Atlantis"}, "'Atlantis' is not known"),
    "two values": (saved(LONG.rename(columns={"reading": "x"}).assign(y=2.5)), {}, "'x', 'y'.*VALUE_COLUMN"),
    "absent column": (saved(LONG), {"meter_column": "serial"}, "no column 'serial'"),
    "one doubtful day": (saved(spelled("%d/%m/%Y %H:%M", LONG[LONG["time"].dt.day == 3])), {}, "Set DATE_ORDER"),
    "wrong order": (
        saved(spelled("%d/%m/%Y %H:%M")),
        {"date_order": "month_first"},
        "no date and time that can be read",
    ),
    "both orders, far apart": (
        saved(pd.concat([*[spelled("%d/%m/%Y %H:%M")] * 3, spelled("%m/%d/%Y %H:%M")[-300:]])),
        {},
        "dates both as",
    ),
    "thousands or decimals": (saved(LONG.assign(reading=LONG["reading"].map("{:,}".format))), {}, "thousands"),
    "mixed kinds": (lambda to: saved(LONG)(to) + saved(long(VOLUMES), "b.csv")(to), {}, "holds registers, but 'b.csv'"),
    "never changes": (saved(LONG.assign(reading=5)), {}, "Set VALUES"),
    "flow as register": (saved(LONG), {"unit": "l/s", "values": "register"}, "Change UNIT or VALUES"),
    "no unit": (saved(LONG), {"unit": ""}, "Set UNIT"),
    "UTF-16 that does not say so": (typed(LONG.to_csv(index=False), "utf-16-le"), {}, "save it as UTF-8"),
    "empty": (typed(""), {}, "no readings.*is empty"),
    "header only": (typed("meter,time,reading\n"), {}, "no rows below"),
    "no times": (typed("meter,reading\na,1\nb,2\n"), {}, "Set TIME_COLUMN"),
    "absent file": (lambda to: [to / "gone.csv"], {}, "gone.csv' could not be read"),
    **{
        f"damaged {kind}": (lambda to, kind=kind: [typed("junk")(to)[0].rename(to / f"a.{kind}")], {}, "is damaged")
        for kind in ("zip", "xlsx", "parquet")
    },
}


@pytest.mark.parametrize("name", REFUSED)
def test_doubt_gets_a_message_that_names_the_cause(name, profiled, tmp_path):
    write, options, message = REFUSED[name]
    with pytest.raises(InputError, match=message):
        profiled(write(tmp_path), **options)
