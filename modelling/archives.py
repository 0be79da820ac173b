"""Reading the zips and arrays of model and curve files, none of whose sizes can be trusted."""

import io
import math
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

_CHUNK = 1024**2
# Real models pack to between a half and a tenth, apart from their smallest tables.
_MOST_PACKED, _SMALL = 100, 16 * 1024**2
# An array's first axis may run over pipes or nodes. The others run over classes, codes, ages or hours.
_LONGEST_INNER_AXIS = 1024


class _Cautious(io.FileIO):
    """zipfile reads a zip's whole list of members at once, and needs ten times its size to hold it."""

    def read(self, size: int | None = -1) -> bytes:
        if size is not None and size > _CHUNK:
            raise ValueError("it has too many parts")
        return super().read(size)


@contextmanager
def open_zip(path: str | Path) -> Iterator[zipfile.ZipFile]:
    with _Cautious(path) as file, zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        # zipfile puts no bound on what the other methods unpack.
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            raise ValueError("it is packed by an unknown method")
        if sum(member.file_size for member in members) > _SMALL + _MOST_PACKED * Path(path).stat().st_size:
            raise ValueError("it unpacks too far")
        yield archive


def read_member(archive: zipfile.ZipFile, name: str, most: int) -> bytearray:
    """In steps, as one read would unpack up to 2 GB whatever size the member claims."""
    if archive.getinfo(name).file_size > most:
        raise ValueError(f"its {name} unpacks to more than {most:,} bytes")
    data = bytearray()
    with archive.open(name) as member:
        while chunk := member.read(_CHUNK):
            data += chunk
    return data


def array_at(data: bytearray, offset: int, dtype: np.dtype[Any], shape: Sequence[int]) -> Any:
    """A view of `data`, so that no shape can ask for more memory than the file has bytes."""
    count = math.prod(shape) if len(shape) <= 3 and all(type(size) is int and size >= 0 for size in shape) else -1
    if count < 0 or not dtype.itemsize or max(shape[1:] if count else shape, default=0) > _LONGEST_INNER_AXIS:
        raise ValueError("an array has an impossible shape")
    return np.frombuffer(data, dtype, count, offset).reshape(shape)
