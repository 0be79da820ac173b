"""Every kind of export as a table that DuckDB can read, with its header and a sample of its rows."""

import csv
import datetime as dt
import glob
import io
import itertools
import shutil
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import charset_normalizer
import duckdb
import openpyxl  # type: ignore[import-untyped, unused-ignore]

from ...columns.column import as_text
from ...errors import InputError
from ...progress import Progress

SAMPLE_ROWS = 1000
MAX_UNPACKED_BYTES = 200 * 1024**3
_SAMPLE_CELLS = 200_000
_BLOCK = 1 << 22
_SEPARATORS = ";\t|,"
_TEXT_FILES = {".csv", ".txt", ".tsv", ".dat"}
_KINDS = "CSV, zipped CSV, Parquet or xlsx"


@dataclass(frozen=True)
class Rows:
    """A table that is in no file, such as a layer. Its first row is the header."""

    name: str
    rows: Iterable[Sequence[Any]]


@dataclass(frozen=True)
class Sheet:
    """`relation` is SQL for a table with the columns c0, c1…, which are text unless `types` says otherwise.

    `overflow` is SQL that holds for a row with more cells than the header. `book` names a sheet's workbook.
    """

    name: str
    relation: str
    header: list[str]
    sample: list[list[str]]
    rows: int
    types: dict[int, str] = field(default_factory=dict)
    overflow: str = "false"
    book: str = ""
    with_header: str = ""

    def without_header(self) -> "Sheet":
        """For a file whose first row turns out to be a reading."""
        names = [f"column {index + 1}" for index in range(len(self.header))]
        return replace(self, relation=self.with_header, header=names, sample=[self.header, *self.sample])

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.sample if row[column]]

    def text(self, column: int) -> str:
        return f"c{column}::VARCHAR"


def literal(text: object) -> str:
    """A text as SQL."""
    return "'" + str(text).replace("\0", "").replace("'", "''") + "'"


def file_literal(path: Path) -> str:
    # DuckDB takes every file name for a pattern.
    return literal(glob.escape(str(path)))


class Unpacker:
    """Opens exports, with `folder` for the copies that DuckDB needs of some."""

    def __init__(self, database: duckdb.DuckDBPyConnection, folder: Path, progress: Progress) -> None:
        self.database, self.progress = database, progress
        self.remarks: list[str] = []
        self._scratch = (folder / f"{number}.copy" for number in itertools.count())

    def open(self, source: str | Path | Rows) -> list[Sheet]:
        if isinstance(source, Rows):
            return self._rows(source.name, source.rows)
        path = Path(source)
        try:
            if path.suffix.lower() == ".zip":
                return list(self._zip(path))
            return self._file(path.resolve(), path.name)
        except OSError as error:
            raise InputError(f"'{path}' could not be read ({error.strerror or error}).") from error
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, csv.Error, UnicodeError) as error:
            raise InputError(f"'{path.name}' is damaged, locked or no {_KINDS} file ({error}).") from error

    def _file(self, path: Path, name: str) -> list[Sheet]:
        suffix = Path(name).suffix.lower()
        if suffix in (".xlsx", ".xlsm"):
            return list(self._workbook(path, name))
        if suffix in (".parquet", ".pq"):
            return self._parquet(path, name)
        if suffix in (".xls", ".ods", ".gpkg", ".shp", ".dbf", ".gz", ".7z"):
            raise InputError(f"'{name}' is no {_KINDS} file. Save it as one, or load it and choose it as READINGS.")
        return self._csv(self._as_utf8(path, name), name)

    def _zip(self, path: Path) -> Iterator[Sheet]:
        with zipfile.ZipFile(path) as archive:
            members = [m for m in archive.infolist() if not m.is_dir() and not m.filename.startswith("__MACOSX")]
            if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
                raise InputError(f"'{path.name}' unpacks to over 200 GB. Export fewer meters or months at a time.")
            for member in sorted(members, key=lambda member: member.filename):
                self.progress.check()
                name, suffix = Path(member.filename).name, Path(member.filename).suffix.lower()
                if suffix not in {*_TEXT_FILES, ".xlsx", ".parquet"} or name.lower().startswith(("readme", "licen")):
                    self.remarks.append(f"'{name}' in '{path.name}' was not read.")
                    continue
                copy = next(self._scratch)
                with archive.open(member) as packed, copy.open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked, _BLOCK)
                yield from self._file(copy, name)

    def _workbook(self, path: Path, name: str) -> Iterator[Sheet]:
        with path.open("rb") as file:
            try:
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
                for page in book.worksheets:
                    # Some programs write a wrong size, which would cut the sheet short.
                    page.reset_dimensions()
                    title = name if len(book.worksheets) == 1 else f"{name}, {page.title}"
                    yield from self._rows(title, page.iter_rows(values_only=True), book=name)
            except (KeyError, SyntaxError) as error:
                raise InputError(f"'{name}' is damaged or is no xlsx workbook ({error}).") from error

    def _rows(self, name: str, rows: Iterable[Sequence[Any]], book: str = "") -> list[Sheet]:
        copy, remaining = next(self._scratch), iter(rows)
        with copy.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter="\t")
            while batch := list(itertools.islice(remaining, 2000)):
                self.progress.check()
                writer.writerows([[cell if type(cell) is str else _cell_text(cell) for cell in row] for row in batch])
        return self._csv(copy, name, "\t", book)

    def _parquet(self, path: Path, name: str) -> list[Sheet]:
        table = f"read_parquet({file_literal(path)}, hive_partitioning = false)"
        try:
            header, types, *_ = zip(*self.database.execute(f"DESCRIBE FROM {table}").fetchall(), strict=True)
            count = max(min(SAMPLE_ROWS, _SAMPLE_CELLS // len(header)), 30)
            relation = f"{table} AS sheet({', '.join(f'c{index}' for index in range(len(header)))})"
            sample = self.database.sql(f"FROM {relation}").select("COLUMNS(*)::VARCHAR").limit(count).fetchall()
            rows = self.database.sql(f"FROM {table}").count("*").fetchall()[0][0]
        except duckdb.Error as error:
            raise InputError(f"'{name}' is damaged or is no Parquet file.") from error
        cells = [[(cell or "").strip() for cell in row] for row in sample]
        return [Sheet(name, relation, list(header), cells, rows, dict(enumerate(types)))] if rows else []

    def _as_utf8(self, path: Path, name: str) -> Path:
        with path.open("rb") as file:
            blocks = iter(lambda: file.read(_BLOCK) + file.readline(), b"")
            telling = next((block for block in blocks if not block.isascii()), b"")
        if not telling:
            return path
        guess = charset_normalizer.from_bytes(
            telling[: len(telling) // 2 * 2] if b"\0" in telling else telling,
            cp_isolation=["utf_8", "utf_16", "cp1252", "cp1250"],
            threshold=1.0,
        ).best()
        if guess is None:
            raise InputError(f"'{name}' is no text file. Choose a {_KINDS} file, or save it as UTF-8.")
        if guess.encoding == "utf_8":
            return path
        copy = next(self._scratch)
        with path.open(encoding=guess.encoding) as original, copy.open("w", encoding="utf-8") as recoded:
            shutil.copyfileobj(original, recoded, _BLOCK)
        return copy

    def _csv(self, path: Path, name: str, separator: str = "", book: str = "") -> list[Sheet]:
        with path.open(encoding="utf-8-sig") as file:
            head = "".join(file.readlines(_BLOCK // 4) + list(itertools.islice(file, 30)))
        if not head.strip():
            self.remarks.append(f"'{name}' is empty.")
            return []
        separator = separator or max(_SEPARATORS, key=lambda mark: _regularity(_split(head, mark, 60)))
        rows = _split(head, separator, SAMPLE_ROWS)
        start = _header_row(rows)
        body = [row for row in rows[start + 1 :] if any(row)]
        if not body:
            self.remarks.append(f"'{name}' has no rows below its header.")
            return []
        width = max(len(rows[start]), Counter(map(len, body)).most_common(1)[0][0])
        header, *sample = [(row + [""] * width)[:width] for row in (rows[start], *body)]
        columns = ", ".join(f"c{index}: 'VARCHAR'" for index in range(width + 1))
        below, whole = (
            f"read_csv({file_literal(path)}, auto_detect = false, header = false, skip = {skip}, quote = '\"', "
            f"escape = '\"', delim = {literal(separator)}, columns = {{{columns}}}, null_padding = true, "
            "strict_mode = false, compression = 'none', hive_partitioning = false"
            f"{', parallel = false' if any(chr(10) in cell for row in rows for cell in row) else ''})"
            for skip in (start + 1, start)
        )
        count = path.stat().st_size * (head.count("\n") + 1) // len(head)
        return [
            Sheet(
                name,
                below,
                header,
                sample,
                count,
                {},
                f"CASE WHEN c{width} IS NOT NULL THEN trim(c{width}) <> '' END",
                book,
                whole,
            )
        ]


def _cell_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, dt.datetime):
        # Spreadsheets hold times as fractions of a day, which can fall just short of the second.
        return (value + dt.timedelta(milliseconds=500)).isoformat(" ", "seconds")
    if isinstance(value, dt.timedelta):
        minutes = round(value.total_seconds() / 60)
        return f"{minutes // 60}:{minutes % 60:02d}"
    text = as_text(value)
    # A fourth decimal shows that 1.234 is no thousand.
    return text + "0" if isinstance(value, float) and text[-4:-3] == "." else text


def _split(text: str, separator: str, count: int) -> list[list[str]]:
    rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in itertools.islice(rows, count)]


def _regularity(rows: list[list[str]]) -> float:
    """The share of rows that split at all. Decimal commas split the rows too, but not the header."""
    filled = [row for row in rows if any(row)]
    return sum(len(row) > 1 for row in filled) / max(len(filled), 1) // 0.25


def _header_row(rows: list[list[str]]) -> int:
    """The first row that is as full as those of the table. Titles and notes above it are shorter."""
    filled = [sum(map(bool, row)) for row in rows]
    counts = sorted(count for count in filled[:200] if count) or [0]
    usual = counts[len(counts) // 2]
    for index, (row, count) in enumerate(zip(rows, filled, strict=True)):
        # The corner above the times or the row numbers is often left empty.
        if count and count + (not row[0]) >= usual:
            return index
    return 0
