"""Parquet files, through DuckDB. The SQL is made of column positions and `literal` texts, so Bandit may pass it."""

import glob
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from ...errors import InputError
from ...fields.meters import MAX_METERS
from ...progress import Progress
from ...threads import WORKERS
from .ids import TOO_MANY_METERS
from .readings import NO_TIME, Readings
from .scratch import Scratch, no_room
from .sheets import Sheet, literal, sample_rows
from .text import TextFile

_VECTORS_AT_ONCE = 128
# QGIS exits without finalising Python, and DuckDB then aborts the process as it frees its default connection
# without the GIL. A reference that outlives this plugin keeps it from being freed.
vars(duckdb)["_kept_by_pipe_outlook"] = duckdb.default_connection()


class ParquetFile:
    """Stamps and numbers that are stored as such come as `readings`. Other files are read as a copy in text."""

    def __init__(self, path: Path, name: str, scratch: Scratch, progress: Progress) -> None:
        self.name, self.size, self._scratch, self._progress = name, 5 * path.stat().st_size, scratch, progress
        # DuckDB takes every file name for a pattern.
        self._table = f"read_parquet({literal(glob.escape(str(path)))}, hive_partitioning = false)"
        with self._connected() as database:
            self.header, self.types, *_ = zip(*database.execute(f"DESCRIBE FROM {self._table}").fetchall(), strict=True)
            self._table += f" AS sheet({', '.join(f'c{index}' for index in range(len(self.header)))})"
            sample = f"SELECT COLUMNS(*)::VARCHAR FROM {self._table} LIMIT {sample_rows(len(self.header))}"  # nosec B608
            self.sample = [[(cell or "").strip() for cell in row] for row in self._fetch(database, sample)]
            self._rows = self._fetch(database, f"SELECT count(*) FROM {self._table}")[0][0]  # nosec B608

    def chunks(self, skip: int) -> Iterator[bytes]:
        return self._as_text.chunks(skip)

    def decode(self, texts: list[bytes]) -> list[str]:
        return self._as_text.decode(texts)

    def distinct(self, column: int) -> dict[int, str]:
        """The texts of a column by their keys, up to one more than there may be meters."""
        found = f"SELECT DISTINCT c{column} AS cell FROM {self._table} LIMIT {MAX_METERS + 1}"  # nosec B608
        with self._connected() as database:
            return dict(self._fetch(database, f"SELECT hash(cell), coalesce(cell::VARCHAR, '') FROM ({found})"))  # nosec B608

    def readings(self, meter: int | None, time: int, values: Sequence[int]) -> Iterator[tuple[Readings, float]]:
        """With each, its share of `size`."""
        ids = {} if meter is None else self.distinct(meter)
        if len(ids) > MAX_METERS:
            raise InputError(TOO_MANY_METERS)
        columns = [
            "0" if meter is None else f"hash(c{meter})",
            f"coalesce(epoch_ms(c{time}) // 1000, {NO_TIME})",
            *(f"coalesce(c{column}::DOUBLE, 'nan')" for column in values),
        ]
        filled = " OR ".join(f"c{column} IS NOT NULL" for column in (time, meter, values[0]) if column is not None)

        def block(frame: pd.DataFrame) -> Readings:
            keys, times = frame.iloc[:, 0].to_numpy(np.uint64), frame.iloc[:, 1].to_numpy(np.int64)
            named = None if meter is None else (keys, lambda rows: [ids[key] for key in keys[rows].tolist()])
            return Readings(named, times.repeat(len(values)), frame.iloc[:, 2:].to_numpy().flatten())

        with self._connected() as database:
            database.execute(f"SELECT {', '.join(columns)} FROM {self._table} WHERE {filled}")  # nosec B608
            while len(frame := database.fetch_df_chunk(max(_VECTORS_AT_ONCE // len(values), 1))):
                yield block(frame), self.size * len(frame) / self._rows

    @cached_property
    def _as_text(self) -> TextFile:
        copy = self._scratch.new_path()
        with self._connected() as database:
            self._fetch(database, f"COPY (FROM {self._table}) TO {literal(copy)} (FORMAT csv, HEADER false)")
        return TextFile.at(copy, self.name)

    @contextmanager
    def _connected(self) -> Iterator[duckdb.DuckDBPyConnection]:
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "temp_directory": "",
            "memory_limit": "2GB",
            "threads": WORKERS,
        }
        try:
            with duckdb.connect(config=settings) as database:
                # Everything is read once, so a cache would only fill the memory.
                database.execute("SET enable_external_file_cache = false; SET enable_progress_bar = false")
                database.execute("SET TimeZone = 'UTC'; SET streaming_buffer_size = '32MB'")
                yield database
        except (duckdb.Error, UnicodeError) as error:
            cause = " ".join(str(error).split())[:200]
            if "Could not write" in cause:
                raise no_room(cause) from error
            raise InputError(f"'{self.name}' is damaged or is no Parquet file ({cause}).") from error

    def _fetch(self, database: duckdb.DuckDBPyConnection, sql: str) -> list[Any]:
        """In a thread, so that this one can cancel."""
        with ThreadPoolExecutor(1) as pool:
            work = pool.submit(lambda: database.execute(sql).fetchall())
            try:
                while wait([work], timeout=0.1).not_done:
                    self._progress.check()
            finally:
                while wait([work], timeout=0.05).not_done:
                    database.interrupt()
            return work.result()


def parquet_sheet(path: Path, name: str, scratch: Scratch, progress: Progress) -> list[Sheet]:
    file = ParquetFile(path, name, scratch, progress)
    return [Sheet(name, file, list(file.header), file.sample, types=dict(enumerate(file.types)))] if file.sample else []
