"""Working out what a spelling means once, however many cells have it."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import Ints
from ...errors import InputError
from ...kernels import kernel

MOST_SHAPES = 5000


class Vocabulary:
    """Numbers the keys as they turn up. `meanings` has a row for each, which `learn` makes from the new texts."""

    def __init__(self, learn: Callable[[list[str]], NDArray[Any]], too_many: str, most: int = MOST_SHAPES) -> None:
        self.meanings = learn([])
        self._learn, self._too_many, self._most = learn, too_many, most
        self._keys: Ints = np.empty(0, dtype=np.uint64)
        self._table: Ints = np.full(64, -1, dtype=np.int32)
        self._lock = threading.Lock()

    def codes(self, keys: Ints, texts: Callable[[Ints], list[str]]) -> Ints:
        """Each key's row in `meanings`. `texts` gives the text at some positions of `keys`."""
        with self._lock:
            codes, known, table, new = _look_up(keys, self._keys, self._table)
            if len(known) > self._most:
                raise InputError(self._too_many)
            if len(new):
                self.meanings = np.concatenate([self.meanings, self._learn(texts(new))])
                self._keys, self._table = known, table
        return codes


@kernel
def _look_up(keys: Ints, known: Ints, table: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """The codes, the keys and the table with the new ones, and where each of those first stands. Changes no input."""
    codes, new = np.empty(len(keys), dtype=np.int32), np.empty(0, dtype=np.int64)
    done, count, before = _find(keys, 0, known, table, codes), len(known), len(known)
    if done < len(keys):
        table, new = table.copy(), np.empty(len(keys), dtype=np.int64)
        known = np.concatenate((known, np.empty(len(keys), dtype=np.uint64)))
    while done < len(keys):
        known[count], new[count - before] = keys[done], done
        table[_slot(keys[done], known, table)] = count
        count += 1
        if 4 * count > len(table):
            table = np.full(2 * len(table), -1, dtype=np.int32)
            for code in range(count):
                table[_slot(known[code], known, table)] = code
        done = _find(keys, done, known, table, codes)
    return codes, known[:count], table, new[: count - before]


@kernel
def _find(keys: Ints, start: int, known: Ints, table: Ints, codes: Ints) -> int:
    """Fills `codes` up to the first key that is not known, and gives its position."""
    code = -1
    for row in range(start, len(keys)):
        if code < 0 or keys[row] != keys[row - 1]:
            code = table[_slot(keys[row], known, table)]
            if code < 0:
                return row
        codes[row] = code
    return len(keys)


@kernel
def _slot(key: Any, known: Ints, table: Ints) -> Any:
    last = np.uint64(len(table) - 1)
    slot = (key * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(36) & last
    while table[slot] >= 0 and known[table[slot]] != key:
        slot = (slot + np.uint64(1)) & last
    return slot
