"""Spellings that begin below the sample are read rightly, counted or refused, but never misread."""

import numpy as np
import pandas as pd
import pytest

from pipe_outlook.modelling.errors import InputError
from pipe_outlook.modelling.meters import ExportFormat
from pipe_outlook.modelling.meters.exports import loading, open_store, spool, text
from pipe_outlook.modelling.progress import SILENT

TIMES = pd.date_range("2025-06-02", periods=1500, freq="h")


@pytest.fixture
def last_meter(tmp_path):
    """The times and values of meter b, whose rows follow those of a, and how many of its rows were left out."""

    def read(rows, pattern="%Y-%m-%d %H:%M", unit="l", **options):
        lines = ["meter;time;volume", *(f"a;{time};0" for time in TIMES.strftime(pattern)), *(f"b;{r}" for r in rows)]
        (tmp_path / "a.csv").write_text("\n".join(lines))
        with open_store([tmp_path / "a.csv"], ExportFormat(unit, **options), SILENT) as store:
            part = store.part(0)
        times = pd.to_datetime(part.time[len(TIMES) :], unit="s").strftime("%m-%d %H:%M").tolist()
        return times, part.value[len(TIMES) :].tolist(), int(store.sheets[["no_time", "no_value"]].to_numpy().sum())

    return read


def test_the_order_of_late_dates_is_not_guessed(last_meter):
    assert last_meter(["06/07/2025 10:00;1", "08.06.2025 10:00;2"]) == (["06-08 10:00"], [2], 1)
    assert last_meter(["06/07/2025 10:00;1"], date_order="month_first") == (["06-07 10:00"], [1], 0)


def test_utc_and_the_local_clock_are_not_mixed(last_meter):
    rows, zone = ["2025-06-07T10:00Z;1", "2025-06-07 15:00;2"], {"time_zone": "Europe/Madrid"}
    assert last_meter(rows, **zone) == (["06-07 15:00"], [2], 1)
    assert last_meter(rows, "%Y-%m-%dT%H:%MZ", **zone) == (["06-07 10:00"], [1], 1)
    assert last_meter(rows, "%Y-%m-%dT%H:%MZ", stamps_utc=True, **zone)[1:] == ([1, 2], 0)


@pytest.mark.parametrize("mark", ".,")
def test_late_decimals_are_not_taken_for_thousands(last_meter, mark):
    with pytest.raises(InputError, match="decimals or for thousands"):
        last_meter([f"2025-06-07 10:00;2{mark}345", f"2025-06-07 11:00;0{mark}345"])
    assert last_meter([f"2025-06-07 10:00;2{mark}5"])[1] == [2.5]


@pytest.mark.parametrize("code", ["E01", "ERR 5", "Error 12", "F3", "12:30", "2025-06-07", "07.06.2025"])
def test_an_error_code_is_no_volume(last_meter, code):
    assert last_meter([f"2025-06-07 10:00;{code}", "2025-06-07 11:00;5"])[1:] == ([5], 1)


@pytest.mark.parametrize("stamp", ["2025-06-07 10:00", "07.06.2025 10:00", "7 Jun 2025 10:00"])
def test_spelled_stamps_below_spreadsheet_days(tmp_path, stamp):
    days = "".join(f"a;{day:.5f};1\n" for day in 45810 + np.arange(1500) / 24)
    (tmp_path / "a.csv").write_text(f"meter;time;volume\n{days}b;{stamp};2")
    with open_store([tmp_path / "a.csv"], ExportFormat("l"), SILENT) as store:
        assert store.part(0).time[-1] == pd.Timestamp("2025-06-07 10:00").timestamp()


@pytest.mark.parametrize("by_rows", [False, True])
def test_joined_exports_must_have_the_same_columns(tmp_path, by_rows):
    wide = pd.DataFrame({"A": 1, "B": 2}, TIMES[:60].rename("time"))
    first, other = (wide[:30].T, wide[30:].T) if by_rows else (wide[:30], wide[30:][["B", "A"]])

    def readings(*frames):
        (tmp_path / "a.csv").write_text("".join(f.to_csv(index_label="meter" if by_rows else "time") for f in frames))
        with open_store([tmp_path / "a.csv"], ExportFormat("l"), SILENT) as store:
            return store.meters["readings"].tolist()

    assert readings(first, first) == [60, 60]
    with pytest.raises(InputError, match="second header"):
        readings(first, other)


def test_spilled_files_give_every_reading_to_its_meter(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"meter": rng.integers(90, size=3000), "time": [*TIMES, *TIMES], "volume": range(3000)})
    rows = rows.assign(meter=rows["meter"].map('M "{}"'.format), status=rng.choice(["", "a;b", "c\r\nd"], len(rows)))
    for number, ending in enumerate(["\r\n", "\n", "\r\n"]):
        rows[1000 * number :][:1000].to_csv(tmp_path / f"{number}.csv", sep=";", index=False, lineterminator=ending)
    for module, name, size in [
        (text, "CHUNK_BYTES", 997),
        (spool, "BATCH_READINGS", 170),
        (spool, "MEMORY_BYTES", 9000),
    ]:
        monkeypatch.setattr(module, name, size)
    monkeypatch.setattr(loading, "PART_READINGS", 300)
    with open_store(sorted(tmp_path.iterdir()), ExportFormat("l"), SILENT) as store:
        parts = list(map(store.part, range(store.parts)))
    found = {
        name: values.tolist()
        for part in parts
        for name, values in zip(part.ids, np.split(part.value, part.starts[1:-1]), strict=True)
    }
    assert len(parts) > 1
    assert found == rows.groupby("meter")["volume"].agg(list).to_dict()
