"""Parallel work in threads. A process pool would relaunch QGIS on Windows and macOS."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from .progress import Progress
from .switches import shared

Item = TypeVar("Item")
Result = TypeVar("Result")

WORKERS = min(os.cpu_count() or 1, 8)


def in_threads(work: Callable[[Item], Result], items: Sequence[Item], progress: Progress) -> list[Result]:
    """`work` on each item, with the results in order. Only the calling thread reports progress."""

    def unless_cancelled(item: Item) -> Result:
        progress.check()
        return work(item)

    results = []
    # Three long jobs on two cores end sooner side by side than with one left over.
    pool = ThreadPoolExecutor(len(items) if WORKERS < len(items) < 2 * WORKERS else WORKERS)
    try:
        for result in pool.map(unless_cancelled, items):
            results.append(result)
            progress.update(len(results) / len(items))
    finally:
        pool.shutdown(cancel_futures=True)
    return results


def chunks(count: int, size: int = 8192) -> list[slice]:
    """Slices that cover `count` rows; at least one, so that results can always be concatenated."""
    return [slice(start, min(start + size, count)) for start in range(0, max(count, 1), size)]


@shared
def one_blas_thread() -> AbstractContextManager[Any]:
    """For a whole run. BLAS's idle threads spin, and take the processors from ours."""
    return ThreadpoolController().limit(limits=1, user_api="blas")
