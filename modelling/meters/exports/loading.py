"""The one pass over the exports, which fills the store."""

import itertools
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from ...arrays import Ints
from ...errors import InputError
from ...progress import Progress
from ...threads import WORKERS
from .format import ExportFormat
from .ids import Ids
from .layout import find_layouts
from .readers import Reader, make_readers, refuse_mixed_units, refuse_untimed, units_in_headers
from .readings import Readings
from .scratch import Scratch
from .spool import FAMILIES_PER_BUCKET, Spool
from .store import Store
from .unpacking import Rows, Unpacker

# Each thread holds a part. A part takes a piece from every batch, so very large runs have larger ones.
PART_READINGS, _MOST_PARTS, _PART_METERS = 250_000, 500, 2000
_TALLY = ["rows", "no_time", "no_value", "unsound"]


@contextmanager
def open_store(sources: Sequence[str | Path | Rows], given: ExportFormat, progress: Progress) -> Iterator[Store]:
    with ExitStack() as stack:
        scratch = Scratch(stack)
        unpacker = Unpacker(stack, scratch, progress)
        sheets = [sheet for source in sources for sheet in unpacker.open(source)]
        layouts = find_layouts(sheets, given, unpacker.remarks, progress)
        refuse_mixed_units(units_in_headers(layouts))
        yield _fill(make_readers(layouts, given, progress), Spool(scratch), unpacker.remarks, progress)


def _in_order(readers: list[Reader], progress: Progress) -> Generator[tuple[int, Readings], None, None]:
    """Each reader's number with its readings, as they are in the files. Threads work a few chunks ahead."""
    total, done = sum(reader.layout.sheet.file.size for reader in readers), 0.0
    ahead: deque[tuple[int, Future[list[Readings]]]] = deque()

    def finished(left: int) -> Iterator[tuple[int, Readings]]:
        while len(ahead) > left:
            number, work = ahead.popleft()
            yield from ((number, readings) for readings in work.result())

    with ThreadPoolExecutor(WORKERS) as pool:
        for number, reader in enumerate(readers):
            for job, size in reader.jobs():
                ahead.append((number, pool.submit(job)))
                yield from finished(2 * WORKERS)
                progress.update(min((done := done + size) / max(total, 1), 1))
        yield from finished(0)


def _fill(readers: list[Reader], spool: Spool, remarks: list[str], progress: Progress) -> Store:
    ids, units = Ids(), units_in_headers([reader.layout for reader in readers])
    totals: Ints = np.zeros((1, len(_TALLY)), dtype=np.int64)
    sheets, file_names = {}, set[int]()
    with closing(_in_order(readers, progress)) as everything:
        for number, blocks in itertools.groupby(everything, key=lambda item: item[0]):
            layout = readers[number].layout
            in_header, tally, span = ids.codes(layout.ids), np.zeros_like(totals), np.array([2**32, 0])
            for _, readings in blocks:
                if not units.issuperset(readings.units):
                    refuse_mixed_units(units := units.union(readings.units))
                if readings.meters:
                    spellings = ids.vocabulary.codes(*readings.meters)
                    codes = ids.vocabulary.meanings.take(spellings)
                    codes = codes.repeat(len(layout.values)) if len(layout.values) > 1 else codes
                else:
                    codes = np.tile(in_header, len(readings.time) // len(in_header))
                tally = _resized(tally, 2 * len(ids.family)) if len(tally) < len(ids.family) else tally
                spool.add(number, codes, readings.time, readings.value, ids.family, tally, span)
            spool.end_batch(number, ids.family)
            ids.found_together(np.flatnonzero(tally[:, 0] > tally[:, 1]))
            file_names.update(in_header.tolist() if layout.is_one_meter else [])
            totals = _resized(totals, len(ids.family)) + _resized(tally, len(ids.family))
            sheets[number] = [*tally.sum(axis=0)[:3], tally[0, 0], *span, (tally[:, 0] - tally[:, 3]).argmax()]
            refuse_untimed(layout, sheets[number][0], sheets[number][1], progress)
    # No spreadsheet has changed the names of files.
    ids.found_together(np.array(sorted(file_names), dtype=np.int64))

    # A line of text below the table is no meter.
    real = np.flatnonzero(totals[1:, 0] > totals[1:, 1]) + 1
    if not (totals[:, 0] > totals[:, 3]).any():
        raise InputError(
            f"'{readers[0].layout.sheet.name}' has no reading with both a meter and a number ({readers[0].layout}). "
            "Check METER_COLUMN and VALUE_COLUMN."
        )
    names, place, joined = ids.meters(real)
    if joined:
        remarks.append(
            f"{len(joined):,} ids are spelled otherwise in another file, such as '{joined[0][0]}' for '{joined[0][1]}'."
        )
    meters = pd.DataFrame(totals[real], columns=_TALLY).groupby(place[real]).sum()
    meters["id"], meters["readings"] = pd.Series(names, dtype=object), meters["rows"] - meters["unsound"]
    meters["bucket"] = pd.Series(ids.family[real] // FAMILIES_PER_BUCKET).groupby(place[real]).first()
    by_sheet = pd.DataFrame.from_dict(sheets, "index", columns=[*_TALLY[:3], "no_id", "first", "last", "meter"])
    by_sheet["meter"] = place[by_sheet["meter"]].clip(0)
    return Store(readers, meters, by_sheet, remarks, _part_edges(meters), place, spool)


def _resized(tally: Ints, rows: int) -> Ints:
    return np.pad(tally[:rows], ((0, max(rows - len(tally), 0)), (0, 0)))


def _part_edges(meters: pd.DataFrame) -> Ints:
    """Parts of about equal work that split no bucket."""
    size = max(PART_READINGS, meters["readings"].sum() // _MOST_PARTS)
    work = meters["readings"].to_numpy() + size // _PART_METERS
    firsts = np.unique(meters["bucket"].to_numpy(), return_index=True)[1]
    return np.r_[firsts[np.unique((np.cumsum(work) - work)[firsts] // size, return_index=True)[1]], len(meters)]
