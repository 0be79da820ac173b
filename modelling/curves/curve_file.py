"""The curve file: what a run knew of each feature beyond its fields, as plain arrays that can run no code.

A feature is found in it by its values and not by its row, so sorted, filtered and derived layers find theirs too.
"""

import io
import math
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..archives import array_at, open_zip, read_member
from ..arrays import Ints
from ..files import replacing

VERSION = 1
Arrays = Mapping[str, Any]
Found = TypeVar("Found")
_LONGEST_HEADER = 4096


class Values:
    """One feature's attributes. The tool's own fields are asked for without their prefix."""

    def __init__(self, attributes: Mapping[str, object], prefix: str = "") -> None:
        self.attributes = {name.casefold(): value for name, value in attributes.items()}
        self.prefix = prefix.casefold()

    def text(self, name: str) -> str:
        value = self.attributes.get(self.prefix + name)
        return "" if value is None else str(value).strip()

    def number(self, name: str) -> float:
        """NaN where it is empty or no number."""
        try:
            number = float(self.text(name))
        except ValueError:
            return math.nan
        return number if math.isfinite(number) else math.nan

    def series(self, stem: str, numbers: Iterable[int]) -> dict[int, float]:
        """Those of the fields stem1, stem2… that are filled."""
        return {number: value for number in numbers if not math.isnan(value := self.number(f"{stem}{number}"))}

    def agree(self, name: str, stored: Any, tolerance: float = 0.0) -> Any:
        """Whether a field has the stored value. One that the layer lacks contradicts nothing."""
        if self.prefix + name not in self.attributes:
            return np.ones(np.shape(stored), dtype=bool)
        return np.isclose(stored, self.number(name), rtol=0, atol=tolerance, equal_nan=True)


class _Members(dict[str, Any]):
    """Each array is read when first asked for. numpy's own reader would believe any shape, and skip the checksum."""

    def __init__(self, archive: zipfile.ZipFile, file_size: int) -> None:
        self.archive, self.file_size = archive, file_size

    def __missing__(self, name: str) -> Any:
        data = read_member(self.archive, f"{name}.npy", self.file_size)
        header = io.BytesIO(data[:_LONGEST_HEADER])
        np.lib.format.read_magic(header)
        shape, by_column, dtype = np.lib.format.read_array_header_1_0(header)
        if by_column:
            raise ValueError("an array is stored by column")
        self[name] = array_at(data, header.tell(), dtype, shape)
        return self[name]


def save(path: Path, kind: str, arrays: Arrays) -> None:
    by_row: dict[str, Any] = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    # Not compressed, which would take longer than the prediction's own writing.
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, kind=kind, version=VERSION, **by_row)


def search(
    paths: Sequence[Path], kind: str, find: Callable[[Arrays, Values], Found | None], values: Values
) -> tuple[Found | None, list[Path]]:
    """The feature's curve from the first file that agrees with its fields, and the files that could not be read."""
    unreadable = []
    for path in paths:
        try:
            with open_zip(path) as archive, np.errstate(all="ignore"):
                arrays = _Members(archive, path.stat().st_size)
                if arrays["version"] != VERSION:
                    unreadable.append(path)
                elif arrays["kind"] == kind and (found := find(arrays, values)) is not None:
                    return found, unreadable
        except FileNotFoundError:
            continue
        except Exception:
            # Arrays that do not fit together can fail in any way.
            unreadable.append(path)
    return None, unreadable


def pack_texts(texts: Iterable[str]) -> Any:
    """As bytes, since numpy would pad every text to the length of the longest."""
    return np.frombuffer("\0".join(texts).encode(errors="replace"), dtype=np.uint8)


def rows_named(packed: Any, rows: Ints, name: str) -> Ints:
    texts = packed.tobytes().decode().split("\0")
    return rows[np.array([texts[row] == name for row in rows.tolist()], dtype=bool)]
