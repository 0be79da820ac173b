"""The cells of a piece of delimited text, as places in its bytes. No cell becomes a string until it is asked for.

DuckDB's own read of a city's file takes longer than all that is done here. Python's csv is the oracle in the tests.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import Flags, Floats, Ints
from ...kernels import kernel

Bytes = NDArray[np.uint8]
_SPACE, _QUOTE, _LF, _CR, _ZERO, _LETTER_A = b' "\n\r0a'
_FNV_START, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)


@dataclass(frozen=True)
class Cells:
    """Cell i is `data[starts[i] : ends[i]]`. A key is a 64-bit hash."""

    data: Bytes
    starts: Ints
    ends: Ints
    decode: Callable[[list[bytes]], list[str]]

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Cells":
        encoded = [text.encode() for text in texts]
        edges = np.cumsum([0, *map(len, encoded)]).astype(np.uint32)
        data = np.frombuffer(b"".join(encoded), dtype=np.uint8)
        return cls(data, edges[:-1], edges[1:], lambda found: [text.decode() for text in found])

    def texts(self, rows: Ints) -> list[str]:
        spans = zip(self.starts[rows].tolist(), self.ends[rows].tolist(), strict=True)
        return self.decode([self.data[start:end].tobytes().replace(b'""', b'"') for start, end in spans])

    def cut(self, length: int) -> "Cells":
        return replace(self, ends=np.minimum(self.ends, self.starts + np.uint32(length)))

    def keys(self) -> Ints:
        return _keys(self.data, self.starts, self.ends, False)

    def shapes(self) -> Ints:
        """One key for all cells that differ only in their digits."""
        return _keys(self.data, self.starts, self.ends, True)

    def digits(self) -> tuple[Ints, Floats]:
        """The digits before any letter as a whole number, with a key for all else, a leading zero included."""
        return _digits(self.data, self.starts, self.ends)


@dataclass(frozen=True)
class Grid:
    """`starts` and `ends` have a row for each column that was asked for. `overlong` rows have cells beyond the last."""

    data: Bytes
    starts: Ints
    ends: Ints
    overlong: Flags
    decode: Callable[[list[bytes]], list[str]]

    def cells(self, first: int, count: int = 1) -> Cells:
        """Of `count` columns, row by row."""
        starts, ends = (edges[first : first + count].T.ravel() for edges in (self.starts, self.ends))
        return Cells(self.data, starts, ends, self.decode)


def split(
    text: bytes, separator: str, width: int, columns: Sequence[int], decode: Callable[[list[bytes]], list[str]]
) -> Iterator[Grid]:
    """The rows that have anything in the distinct `columns`, which are among the first `width`."""
    data = np.frombuffer(text if text.endswith((b"\n", b"\r")) else text + b"\n", dtype=np.uint8)
    slots = np.full(width, -1, dtype=np.int32)
    slots[columns] = np.arange(len(columns))
    at, room = 0, len(data) // (4 * len(columns)) + 1
    while at < len(data):
        starts, ends = np.empty((2, len(columns), room), dtype=np.uint32)
        overlong = np.zeros(room, dtype=bool)
        at, rows = _split(data, at, ord(separator), slots, starts, ends, overlong)
        yield Grid(data, starts[:, :rows], ends[:, :rows], overlong[:rows], decode)


@kernel
def _split(data: Bytes, at: int, separator: int, slots: Ints, starts: Ints, ends: Ints, long: Flags) -> tuple[int, int]:
    """Fills rows until there is no more room or text. Unsigned positions spare numba its test for negative ones."""
    row, column, filled, overlong = 0, 0, False, False
    while at < len(data) and row < len(long):
        while data[np.uint64(at)] == _SPACE:
            at += 1
        begin, end = at, -1
        if data[np.uint64(at)] == _QUOTE:
            end = _closing_quote(data, at, separator)
        if end >= 0:
            begin, at = at + 1, end
            while data[begin] == _SPACE:
                begin += 1
        byte = data[np.uint64(at)]
        while byte != separator and (byte > _CR or (byte != _LF and byte != _CR)):
            at += 1
            byte = data[np.uint64(at)]
        end = at if end < 0 else end
        while end > begin and data[np.uint64(end - 1)] == _SPACE:
            end -= 1
        slot = slots[np.uint64(column)] if column < len(slots) else -1
        if slot >= 0:
            starts[np.uint64(slot), np.uint64(row)] = begin
            ends[np.uint64(slot), np.uint64(row)] = end
        if end > begin:
            filled, overlong = filled or slot >= 0, overlong or column >= len(slots)
        at, column = at + 1, column + 1
        if byte != separator:
            if filled:
                for missing in range(column, len(slots)):
                    slot = slots[missing]
                    if slot >= 0:
                        starts[slot, row], ends[slot, row] = 0, 0
                long[row] = overlong
                row += 1
            column, filled, overlong = 0, False, False
    return at, row


@kernel
def _closing_quote(data: Bytes, opening: int, separator: int) -> int:
    """-1 for a quote that does not close at the end of a cell. It is then plain text, and swallows no rows."""
    at = opening + 1
    while at < len(data) - 1:
        if data[np.uint64(at)] != _QUOTE:
            at += 1
        elif data[at + 1] == _QUOTE:
            at += 2
        else:
            after = at + 1
            while data[after] == _SPACE:
                after += 1
            return at if data[after] == separator or data[after] == _LF or data[after] == _CR else -1
    return -1


@kernel
def _keys(data: Bytes, starts: Ints, ends: Ints, digits_alike: bool) -> Ints:
    keys, spelled = np.empty(len(starts), dtype=np.uint64), np.arange(256).astype(np.uint64)
    if digits_alike:
        spelled[_ZERO : _ZERO + 10] = _ZERO
    for cell in range(len(starts)):
        key = _FNV_START
        for at in range(starts[cell], ends[cell]):
            key = (key ^ spelled[data[np.uint64(at)]]) * _FNV_PRIME
        keys[cell] = key
    return keys


@kernel
def _digits(data: Bytes, starts: Ints, ends: Ints) -> tuple[Ints, Floats]:
    keys, numbers = np.empty(len(starts), dtype=np.uint64), np.empty(len(starts))
    for cell in range(len(starts)):
        key, number, count, lettered = _FNV_START, 0.0, 0, False
        for at in range(starts[cell], ends[cell]):
            byte: Any = np.int64(data[np.uint64(at)])
            if _ZERO <= byte < _ZERO + 10 and not lettered:
                number = number * 10 + (byte - _ZERO)
                byte, count = _ZERO + (count > 0 or byte > _ZERO), count + 1
            else:
                lettered |= count > 0 and 0 <= (byte | 32) - _LETTER_A < 26
            key = (key ^ np.uint64(byte)) * _FNV_PRIME
        keys[cell], numbers[cell] = key, number
    return keys, numbers
