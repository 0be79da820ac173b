"""The reader's kernels against the libraries that define them, and the reader against damaged files."""

import csv
import datetime as dt
import io
import zipfile

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipe_outlook.modelling.errors import InputError
from pipe_outlook.modelling.meters import ExportFormat, profile_meters
from pipe_outlook.modelling.meters.exports import ids, text
from pipe_outlook.modelling.meters.exports.cells import Cells, split
from pipe_outlook.modelling.meters.exports.readings import NO_TIME
from pipe_outlook.modelling.meters.exports.stamps import StampReader
from pipe_outlook.modelling.meters.exports.values import NumberReader

SEEDED = settings(max_examples=60, derandomize=True, deadline=None, database=None)
ROUNDS = 15
TIMES = pd.date_range("2025-06-02", periods=40, freq="h")
SMALL = pd.DataFrame({"meter": ["a"] * 40 + ["b"] * 40, "time": [*TIMES, *TIMES], "reading": np.arange(80) ** 2})
PATTERNS = [
    *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%f%z", "%d/%m/%Y %I:%M:%S %p", "%d.%m.%Y %H.%M", "%Y%m%d%H%M%S"),
    *("%a, %d %b %Y %H:%M", "%B %d, %Y %H:%M", "%Y/%m/%d"),
]


@SEEDED
@given(
    st.lists(st.lists(st.text('a1é ;,"\n', max_size=5), min_size=3, max_size=3), min_size=1, max_size=12),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_cells_are_those_of_pythons_csv_wherever_the_chunks_end(rows, quoting):
    written = io.StringIO()
    csv.writer(written, delimiter=";", quoting=quoting).writerows(rows)
    file = text.TextFile("", lambda: io.BytesIO(written.getvalue().encode()), 0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "CHUNK_BYTES", 64)
        grids = [grid for chunk in file.chunks() for grid in split(chunk, ";", 3, [2, 0], decode)]
    found = [cell for grid in grids for cell in grid.cells(0, 2).texts(np.arange(2 * len(grid.overlong)))]
    wanted = [(row[2].strip(" "), row[0].strip(" ")) for row in rows]
    assert found == [cell for pair in wanted if any(pair) for cell in pair]


def decode(texts):
    return [text.decode() for text in texts]


@SEEDED
@given(
    st.lists(st.datetimes(dt.datetime(1971, 1, 1), dt.datetime(2105, 1, 1)), min_size=1, max_size=8),
    st.sampled_from(PATTERNS),
    st.sampled_from([0, 60, -210]),
)
def test_stamps_are_those_of_strptime(times, pattern, minutes):
    zone = dt.timezone(dt.timedelta(minutes=minutes))
    texts = [time.replace(tzinfo=zone).strftime(pattern) for time in times]
    wanted = [pd.Timestamp(dt.datetime.strptime(text, pattern)).value // 10**9 for text in texts]
    assert StampReader("", [], "stamp", True, True).read(Cells.of(texts)).tolist() == wanted


def test_impossible_stamps_are_unreadable():
    texts = ["2025-02-29 00:00", "2025-13-01", "2025-01-01 25:00", "9999-12-31", "0001-01-01", "1 Foo 2025", "", "٣"]
    assert (StampReader("", [], "stamp", True, False).read(Cells.of(texts)) == NO_TIME).all()


@SEEDED
@given(
    st.lists(st.floats(-1e9, 1e9).filter(lambda number: abs(number) > 1e-30), min_size=1, max_size=8),
    st.sampled_from(["", ".0f", ".3f", ",.0f", ",.3f", "09.2f", ".4e"]),
    st.booleans(),
)
def test_numbers_are_those_of_float(numbers, pattern, german):
    english = [format(number, pattern) for number in numbers]
    texts = [text.translate(str.maketrans(".,", ",.")) for text in english] if german else english
    found = NumberReader("", "." if german else ",").read(Cells.of(texts))
    assert found.tolist() == pytest.approx([float(text.replace(",", "")) for text in english], rel=1e-14)


def outcome(path):
    """Anything but a result or a message fails the test."""
    try:
        return len(profile_meters([path], ExportFormat("l")).table)
    except InputError as error:
        return str(error)


def damaged(data, rng):
    data, pieces = bytearray(data), [b'"', b",", b";", b"\n", b"\r", b"\0", b"\xff", b"9999", b"-", b"e308", b" ", b"."]
    for _ in range(rng.integers(1, 6)):
        at = int(rng.integers(len(data) if rng.random() < 0.7 else min(len(data), 80)) if data else 0)
        change = [pieces[rng.integers(len(pieces))], rng.bytes(2), b"", data[at : at + 60] * 3][rng.integers(4)]
        data[at : at + int(rng.choice([0, 1, 2, 2, 30, 10**6], p=[0.3, 0.3, 0.2, 0.1, 0.07, 0.03]))] = change
    return bytes(data)


def repacked(data, rng):
    """Damage inside a zip, past its checksums."""
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(packed, "w") as new:
        victim = rng.choice(old.namelist())
        for name in old.namelist():
            new.writestr(name, damaged(old.read(name), rng) if name == victim else old.read(name))
    return packed.getvalue()


@pytest.mark.parametrize("name", ["long.csv", "columns.csv", "rows.csv", "a.zip", "a.csv.gz", "a.xlsx", "a.parquet"])
def test_a_damaged_file_gives_a_result_or_a_message(name, tmp_path):
    path, rng = tmp_path / name, np.random.default_rng(ROUNDS)
    wide = SMALL.pivot(index="time", columns="meter", values="reading")
    frame = {"columns.csv": wide.reset_index(), "rows.csv": wide.T.reset_index()}.get(name, SMALL)
    if name.endswith("parquet"):
        duckdb.connect().from_df(frame.astype({"meter": object})).write_parquet(str(path), compression="uncompressed")
    elif name.endswith("xlsx"):
        frame.to_excel(path, index=False)
    else:
        frame.to_csv(
            path, index=False, compression={"method": "zip", "archive_name": "a.csv"} if "zip" in name else "infer"
        )
    assert outcome(path) == 2
    sound, outcomes = path.read_bytes(), set()
    for _ in range(ROUNDS):
        path.write_bytes((repacked if sound[:2] == b"PK" and rng.random() < 0.6 else damaged)(sound, rng))
        outcomes.add(outcome(path))
    assert outcomes != {2}


def test_absurd_times_are_left_out_and_centuries_refused(tmp_path, profiled):
    unset = SMALL[:30].assign(time=pd.date_range("1980-01-01", periods=30, freq="h"), reading=0)
    rows = pd.concat([SMALL, unset]).to_csv(index=False) + "a,9999-12-31 23:59:59,5\nb,0001-01-01 00:00:00,1e400\n"
    (tmp_path / "a.csv").write_text(rows)
    assert profiled(tmp_path / "a.csv")["daily_l"].equals(profiled(SMALL)["daily_l"])
    with pytest.raises(InputError, match=r"meter 'a' run from 1971.*limit is 20 years"):
        profiled(SMALL.assign(meter="a", time=pd.date_range("1971", periods=80, freq="360D")))


def test_too_many_meters_are_refused(profiled, monkeypatch):
    monkeypatch.setattr(ids, "MAX_METERS", 1)
    with pytest.raises(InputError, match="have over 1,000,000 meters"):
        profiled(SMALL)


@pytest.mark.parametrize(
    ("files", "meters"),
    [
        ([["0017", "A3"], ["17", "a3"]], ["0017", "A3"]),
        ([["17", "5"], ['="0017"', "5.0"]], ["0017", "5"]),
        ([["0017", "17"], ["17", "8"]], ["0017", "17", "8"]),
        ([["0017", "8"], ["017", "8"], ["17", "8"]], ["0017", "017", "17", "8"]),
    ],
)
def test_an_id_that_lost_its_zeros_in_one_file_is_one_meter_if_only_one_fits(files, meters, profiled, tmp_path):
    for number, (one, other) in enumerate(files):
        later = SMALL.assign(
            time=SMALL["time"] + pd.Timedelta(hours=40 * number), reading=SMALL["reading"] + 7000 * number
        )
        later.replace({"a": one, "b": other}).to_csv(tmp_path / f"{number}.csv", index=False)
    paths = sorted(tmp_path.glob("*.csv"))
    assert profiled(paths).index.tolist() == profiled(paths[::-1]).index.tolist() == meters


def test_ids_that_a_spreadsheet_has_rounded_are_refused(profiled):
    with pytest.raises(InputError, match="rounded meter ids"):
        profiled(SMALL.replace({"a": "1.23457E+11"}))
