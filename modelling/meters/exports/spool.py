"""Readings kept so that those of a few meters are quick to get: in memory while they fit, and beyond that in a file.

They are kept in batches, each in order of bucket and otherwise as they came. A bucket is a few families of ids.
"""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats, Ints
from ...kernels import kernel
from .scratch import Scratch, needing_room

MEMORY_BYTES = 1200 * 10**6
BATCH_READINGS = 1_000_000
FAMILIES_PER_BUCKET = 8
_RECORD = np.dtype([("value", "f8"), ("time", "u4"), ("code", "i4")])
Records = NDArray[Any]


@dataclass(frozen=True)
class _Batch:
    """Bucket `first + i` has the records from `starts[i]`. `records` is an array, or else their place in the file."""

    sheet: int
    first: int
    starts: Ints
    records: Records | int


class Spool:
    def __init__(self, scratch: Scratch) -> None:
        self._scratch, self._lock = scratch, threading.Lock()
        self._batches: list[_Batch] = []
        self._file: IO[bytes] | None = None
        self._waiting: Records = np.empty(BATCH_READINGS, dtype=_RECORD)
        self._count = self._in_memory = 0

    def add(self, sheet: int, codes: Ints, time: Ints, value: Floats, family: Ints, tally: Ints, span: Ints) -> None:
        """Keeps the sound readings. `tally` counts each code's rows, and those without a time or a value.

        `span` is widened to the first and last time.
        """
        while len(codes):
            room = len(self._waiting) - self._count
            self._count = _gather(codes[:room], time[:room], value[:room], self._waiting, self._count, tally, span)
            codes, time, value = codes[room:], time[room:], value[room:]
            if self._count > 0.99 * len(self._waiting):
                self.end_batch(sheet, family)

    def end_batch(self, sheet: int, family: Ints) -> None:
        if not self._count:
            return
        records: Records | int
        records = ordered = np.empty(self._count, dtype=_RECORD)
        first, starts = _by_bucket(self._waiting[: self._count], family, ordered)
        self._count = 0
        if self._in_memory + ordered.nbytes <= MEMORY_BYTES:
            self._in_memory += ordered.nbytes
        else:
            with needing_room():
                # Unbuffered, so that a full disk shows here and not again on closing.
                self._file = self._file or self._scratch.stack.enter_context(self._scratch.new_path().open("w+b", 0))
                records, rest = self._file.tell(), ordered.view(np.uint8).data
                while len(rest):
                    rest = rest[self._file.write(rest) :]
        self._batches.append(_Batch(sheet, first, starts, records))

    def pieces(self, first: int, end: int) -> Iterator[tuple[int, Records]]:
        """The records of some buckets, in the order in which they came, each piece with its sheet."""
        for batch in self._batches:
            count = len(batch.starts) - 1
            if batch.first < end and first < batch.first + count:
                start, stop = (int(batch.starts[min(max(edge - batch.first, 0), count)]) for edge in (first, end))
                if not isinstance(batch.records, int):
                    yield batch.sheet, batch.records[start:stop]
                elif self._file:
                    piece = np.empty(stop - start, dtype=_RECORD)
                    with self._lock:
                        self._file.seek(batch.records + start * _RECORD.itemsize)
                        self._file.readinto(piece.view(np.uint8))  # type: ignore[attr-defined]
                    yield batch.sheet, piece


@kernel
def _gather(codes: Ints, time: Ints, value: Floats, records: Records, count: int, tally: Ints, span: Ints) -> int:
    first, last = span[0], span[1]
    for row in range(len(codes)):
        code = np.uint64(codes[row])
        # From the second day of 1970 to 2106. Anything else is a placeholder or a misread.
        timed, valued = 86_400 < time[row] < 2**32, abs(value[row]) < 1e15
        if timed:
            first, last = min(first, time[row]), max(last, time[row])
        tally[code, 0] += 1
        if timed and valued and code > 0:
            record = records[np.uint64(count)]
            record["value"], record["time"], record["code"] = value[row], time[row], code
            count += 1
        else:
            tally[code, 1] += not timed
            tally[code, 2] += not valued
            tally[code, 3] += 1
    span[0], span[1] = first, last
    return count


@kernel
def _by_bucket(records: Records, family: Ints, ordered: Records) -> tuple[int, Ints]:
    """Fills `ordered`, and gives the first bucket and where each from that one on starts."""
    bucket = (family // FAMILIES_PER_BUCKET).astype(np.uint32)
    free = np.zeros(bucket.max() + 2, dtype=np.uint32)
    for row in range(len(records)):
        free[bucket[np.uint64(records[row]["code"])] + np.uint32(1)] += 1
    first, end = 0, len(free)
    for index in range(1, len(free)):
        first, end = first + (free[index - 1] + free[index] == 0), index + 1 if free[index] else end
        free[index] += free[index - 1]
    starts = free[first:end].copy()
    for row in range(len(records)):
        own = bucket[np.uint64(records[row]["code"])]
        ordered[free[own]] = records[row]
        free[own] += 1
    return first, starts
