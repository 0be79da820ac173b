"""All readings, given out in parts by meter."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...arrays import Floats, Ints, Texts
from ...kernels import kernel
from .readers import Reader
from .spool import Records, Spool


@dataclass(frozen=True)
class Part:
    """Meter i has the readings from `starts[i]` to `starts[i + 1]`, as they came. `sheet` is each one's reader."""

    ids: Texts
    starts: Ints
    time: Ints
    value: Floats
    sheet: Ints


@dataclass(frozen=True)
class Store:
    """`meters` has each one's `id`, `bucket`, sound `readings`, and readings with `no_time` or `no_value`.

    `sheets` has a row per reader: its `rows`, those with `no_id`, `no_time` or `no_value`, its `first` and `last`
    time, and its fullest `meter`. Part i has the meters from `edges[i]`. `place` is the meter of each code.
    """

    readers: list[Reader]
    meters: pd.DataFrame
    sheets: pd.DataFrame
    remarks: list[str]
    edges: Ints
    place: Ints
    spool: Spool

    @property
    def parts(self) -> int:
        return len(self.edges) - 1

    def sample(self) -> Iterator[Part]:
        """The parts in an order in which the first few stand for all meters and for many sheets."""
        rng = np.random.default_rng(0)
        of_sheets = rng.permutation(np.searchsorted(self.edges, self.sheets["meter"], side="right") - 1)
        return map(self.part, dict.fromkeys([*of_sheets.tolist(), *rng.permutation(self.parts).tolist()]))

    def part(self, number: int) -> Part:
        first, end = self.edges[number : number + 2].tolist()
        ids, buckets, counts = (self.meters[name].to_numpy()[first:end] for name in ("id", "bucket", "readings"))
        starts = np.r_[0, np.cumsum(counts)]
        time, value, sheet = (np.empty(starts[-1], dtype=kind) for kind in (np.int64, float, np.int32))
        free = starts.copy()
        for source, records in self.spool.pieces(int(buckets[0]), int(buckets[-1]) + 1):
            _deal(records, source, self.place, first, free, time, value, sheet)
        return Part(ids, starts, time, value, sheet)


@kernel
def _deal(
    records: Records, source: int, place: Ints, first: int, free: Ints, time: Ints, value: Floats, sheet: Ints
) -> None:
    for row in range(len(records)):
        record = records[row]
        meter = np.uint64(place[np.uint64(record["code"])] - first)
        at = np.uint64(free[meter])
        free[meter] += 1
        time[at], value[at], sheet[at] = record["time"], record["value"], source
