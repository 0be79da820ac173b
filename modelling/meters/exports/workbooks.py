"""The rows of an xlsx workbook."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import openpyxl  # type: ignore[import-untyped, unused-ignore]

from ...errors import Cancelled, InputError
from ...progress import Progress

_EXCEL_ROWS = 1_048_576


class _CancellableFile(io.FileIO):
    """openpyxl reads all of a workbook's texts in one call."""

    def __init__(self, path: Path, progress: Progress) -> None:
        super().__init__(path)
        self.progress = progress

    def read(self, size: int | None = -1) -> bytes:
        self.progress.check()
        return super().read(size)


@contextmanager
def _naming_damage(name: str) -> Iterator[None]:
    try:
        yield
    except Cancelled:
        raise
    # openpyxl has no error of its own, and raises whatever a damaged part happens to cause.
    except Exception as error:
        raise InputError(f"'{name}' is damaged or is no xlsx workbook ({error}).") from error


def pages(path: Path, name: str, progress: Progress) -> Iterator[tuple[str, Iterator[Sequence[Any]]]]:
    """Each worksheet's name for messages, and its rows."""

    def rows(page: Any) -> Iterator[Sequence[Any]]:
        with _naming_damage(name):
            # Some programs write a wrong size, which would cut the sheet short.
            page.reset_dimensions()
            for number, row in enumerate(page.iter_rows(values_only=True)):
                if number > 10 * _EXCEL_ROWS:
                    raise ValueError("it has far more rows than a worksheet can hold")
                yield row

    with _CancellableFile(path, progress) as file:
        with _naming_damage(name):
            worksheets = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False).worksheets
        for page in worksheets:
            yield name if len(worksheets) == 1 else f"{name}, {page.title}", rows(page)
