"""Opening every kind of export as sheets. DuckDB and openpyxl are imported only for the files that need them."""

import csv
import datetime as dt
import gzip
import itertools
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ...columns.column import as_text
from ...errors import InputError
from ...fields.meters import PACKED_FILES
from ...progress import Progress
from .scratch import Scratch, needing_room
from .sheets import Sheet, text_sheet
from .text import CHUNK_BYTES, KINDS, TextFile, naming_faults

MAX_UNPACKED_BYTES = 500 * 10**9
_FULLY_SAMPLED, _SHORT_SAMPLE = 1000, 60
_WORKBOOKS, _PARQUET = PACKED_FILES["workbooks"], PACKED_FILES["parquet"]
_IN_ZIPS = (".csv", ".txt", ".tsv", ".dat", *_WORKBOOKS, *_PARQUET)


@dataclass(frozen=True)
class Rows:
    """A table that is in no file, such as a layer. Its first row is the header."""

    name: str
    rows: Iterable[Sequence[Any]]


class Unpacker:
    """Whatever the sheets need stays open until `stack` closes."""

    def __init__(self, stack: ExitStack, scratch: Scratch, progress: Progress) -> None:
        self.stack, self.scratch, self.progress = stack, scratch, progress
        self.remarks: list[str] = []
        self._opened = itertools.count()

    def open(self, source: str | Path | Rows) -> list[Sheet]:
        self.progress.check()
        if isinstance(source, Rows):
            return self._rows(source.name, source.rows)
        path = Path(source)
        with naming_faults(str(path)):
            return list(self._zip(path)) if path.suffix.lower() == ".zip" else self._file(path.resolve(), path.name)

    def _file(self, path: Path, name: str) -> list[Sheet]:
        suffix = Path(name).suffix.lower()
        if suffix in _WORKBOOKS:
            from .workbooks import pages

            return [
                sheet for title, rows in pages(path, name, self.progress) for sheet in self._rows(title, rows, name)
            ]
        if suffix in _PARQUET:
            from .parquet import parquet_sheet

            return parquet_sheet(path, name, self.scratch, self.progress)
        if suffix == ".gz":
            # The unpacked size is a guess, for the progress bar.
            packed = TextFile(Path(name).stem, partial(gzip.open, path), 5 * path.stat().st_size)  # type: ignore[arg-type]
            return self._text(packed)
        if suffix in (".xls", ".ods", ".gpkg", ".shp", ".dbf", ".7z"):
            raise InputError(f"'{name}' is no {KINDS} file. Save it as one, or load it and choose it as READINGS.")
        return self._text(TextFile.at(path, name))

    def _text(self, file: TextFile, separator: str = "", book: str = "") -> list[Sheet]:
        # With a file for each meter, the samples would fill the memory.
        kept = None if next(self._opened) < _FULLY_SAMPLED else _SHORT_SAMPLE
        return [replace(sheet, sample=sheet.sample[:kept]) for sheet in text_sheet(file, self.remarks, separator, book)]

    def _zip(self, path: Path) -> Iterator[Sheet]:
        archive = self.stack.enter_context(zipfile.ZipFile(path))
        members = [m for m in archive.infolist() if m.filename[-1:] != "/" and not m.filename.startswith("__MACOSX")]
        if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
            raise InputError(f"'{path.name}' unpacks to over 500 GB. Export fewer meters or months at a time.")
        for member in sorted(members, key=lambda member: member.filename):
            self.progress.check()
            name, suffix = Path(member.filename).name, Path(member.filename).suffix.lower()
            if suffix not in _IN_ZIPS or name.lower().startswith(("readme", "licen")):
                self.remarks.append(f"'{name}' in '{path.name}' was not read.")
            elif suffix in (*_WORKBOOKS, *_PARQUET):
                yield from self._file(self._unpacked(archive, member), name)
            else:
                yield from self._text(TextFile(name, partial(archive.open, member), member.file_size))

    def _unpacked(self, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Path:
        with archive.open(member) as packed, needing_room(), (copy := self.scratch.new_path()).open("wb") as unpacked:
            while block := packed.read(CHUNK_BYTES):
                self.progress.check()
                unpacked.write(block)
        return copy

    def _rows(self, name: str, rows: Iterable[Sequence[Any]], book: str = "") -> list[Sheet]:
        with needing_room(), (copy := self.scratch.new_path()).open("w", encoding="utf-8", newline="") as file:
            writer, remaining = csv.writer(file, delimiter="\t"), iter(rows)
            while batch := list(itertools.islice(remaining, 50)):
                self.progress.check()
                writer.writerows([[cell if type(cell) is str else _cell_text(cell) for cell in row] for row in batch])
        return self._text(TextFile.at(copy, name), "\t", book)


def _cell_text(value: object) -> str:
    if type(value) is int:
        return str(value)
    if value is None:
        return ""
    if isinstance(value, dt.datetime):
        # Spreadsheets hold times as fractions of a day, which can fall just short of the second.
        return (value + dt.timedelta(milliseconds=500 * (value.year < dt.MAXYEAR))).isoformat(" ", "seconds")
    if isinstance(value, dt.timedelta):
        minutes = round(value.total_seconds() / 60)
        return f"{minutes // 60}:{minutes % 60:02d}"
    text = as_text(value)
    # A fourth decimal shows that 1.234 is no thousand.
    return text + "0" if isinstance(value, float) and text[-4:-3] == "." else text
