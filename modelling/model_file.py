"""The model file: a zip of JSON, plain arrays and their checksum, which can run no code.

A model is a tree of dataclasses. Their type annotations say how to write them and what to accept on reading.
"""

import dataclasses
import hashlib
import json
import math
import types
import typing
import zipfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from .archives import array_at, open_zip, read_member
from .arrays import Floats, Ints
from .errors import InputError
from .files import replacing
from .limits import MAX_MODEL_BYTES, MAX_MODEL_HEADER_BYTES, MAX_MODEL_VALUES
from .version import plugin_version

FORMAT = "pipe-outlook-model"
FORMAT_VERSION = 1
# The arrays follow each other in the order in which the header names them.
_HEADER, _ARRAYS, _CHECKSUM = "model.json", "arrays", "sha256"
_ARRAY_TYPES = {Floats: ("<f4", "<f8"), Ints: ("<i4", "<i8")}
_ALIGNMENT = 8
# Of traits, cohorts, profiles and the like, each of which costs a column for every pipe.
_MOST_PARTS = 2000

Model = TypeVar("Model")


class _Unsuited(InputError):
    """A sound file, but not for this tool or version."""


def save(model: object, kind: str, path: str | Path) -> None:
    arrays = bytearray()
    described = {"format": FORMAT, "format_version": FORMAT_VERSION, "plugin_version": plugin_version(), "kind": kind}
    header = json.dumps(described | {"model": _pack(model, arrays)}, indent=1, allow_nan=False).encode()
    if len(arrays) > MAX_MODEL_BYTES:
        raise InputError(
            f"The model is larger than {MAX_MODEL_BYTES / 1024**3:g} GB. Use fewer trees or a larger node size."
        )
    if _is_too_long(header):
        raise InputError(
            "The model has too many categories or cohorts. Leave out predictors such as ids and addresses."
        )
    members: dict[str, Any] = {_HEADER: header, _ARRAYS: arrays, _CHECKSUM: _checksum(header, arrays)}
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, data in members.items():
            # A bare ZipInfo has a fixed date, so the same model gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)


def load(model_type: type[Model], kind: str, path: str | Path) -> Model:
    return load_any({kind: model_type}, path)


def load_any(types_by_kind: Mapping[str, type[Model]], path: str | Path) -> Model:
    try:
        header, arrays = _read(path, list(types_by_kind))
        # A model's own checks judge what a trial prediction gives.
        with np.errstate(all="ignore"):
            return typing.cast(Model, _Unpacker(arrays).unpack(types_by_kind[header["kind"]], header["model"]))
    except (_Unsuited, MemoryError):
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"The model file '{path}' could not be read ({error.strerror}).") from error
    except Exception as error:
        # Parts that do not fit together can fail in any way, in any library.
        raise InputError(
            f"'{path}' is damaged or is no Pipe Outlook model ({str(error)[:200]}). "
            "Choose the file that training saved, or train the model again."
        ) from error


def _read(path: str | Path, kinds: list[str]) -> tuple[dict[str, Any], bytearray]:
    with open_zip(path) as archive:
        text = read_member(archive, _HEADER, MAX_MODEL_HEADER_BYTES)
        if _is_too_long(text):
            raise ValueError("its header is too large")
        header = json.loads(text)
        _check_header(header, kinds, path)
        arrays = read_member(archive, _ARRAYS, MAX_MODEL_BYTES)
        checksum = _checksum(text, arrays)
        if read_member(archive, _CHECKSUM, len(checksum)) != checksum:
            raise ValueError("it was changed after it was saved")
    return header, arrays


def _is_too_long(header: bytes | bytearray) -> bool:
    """Two bytes of JSON can take a hundred of memory, so values are counted before they are parsed."""
    return len(header) > MAX_MODEL_HEADER_BYTES or sum(map(header.count, b",[{")) > MAX_MODEL_VALUES


def _checksum(header: bytes | bytearray, arrays: bytearray) -> bytes:
    """The zip's own would not notice a file that was unpacked, edited and packed again."""
    digest = hashlib.sha256(header)
    digest.update(arrays)
    return digest.hexdigest().encode()


def _check_header(header: dict[str, Any], kinds: list[str], path: str | Path) -> None:
    if header["format"] != FORMAT:
        raise ValueError("another format")
    if header["format_version"] > FORMAT_VERSION:
        version = header["plugin_version"]
        raise _Unsuited(f"'{path}' was saved by a newer Pipe Outlook ({version:.40s}). Update the plugin.")
    if header["kind"] not in kinds:
        needed = " or ".join(f"'{kind}'" for kind in kinds)
        raise _Unsuited(f"'{path}' is a '{header['kind']:.40s}' model, but this tool needs a {needed} model.")


def _pack(value: Any, arrays: bytearray) -> Any:
    if dataclasses.is_dataclass(value):
        fields = {field.name: _pack(getattr(value, field.name), arrays) for field in dataclasses.fields(value)}
        return {"type": type(value).__name__, **fields}
    if isinstance(value, np.ndarray):
        arrays.extend(value.tobytes())
        arrays.extend(bytes(-len(arrays) % _ALIGNMENT))
        return {"dtype": value.dtype.str, "shape": value.shape}
    if isinstance(value, list):
        return [_pack(item, arrays) for item in value]
    if isinstance(value, dict):
        return {key: _pack(item, arrays) for key, item in value.items()}
    plain = value.item() if isinstance(value, np.generic) else value
    return str(plain) if isinstance(plain, float) and not math.isfinite(plain) else plain


class _Unpacker:
    def __init__(self, arrays: bytearray) -> None:
        self.arrays, self.offset, self.hints = arrays, 0, cache(typing.get_type_hints)

    def unpack(self, expected: Any, data: Any) -> Any:
        origin, arguments = typing.get_origin(expected), typing.get_args(expected)
        if origin in (types.UnionType, typing.Union):
            options = [option for option in arguments if (option is types.NoneType) == (data is None)]
            named = {option.__name__: option for option in options}
            return self.unpack(options[0] if len(options) == 1 else named[data["type"]], data)
        if isinstance(expected, type) and dataclasses.is_dataclass(expected):
            hints = self.hints(expected)
            return expected(**{f.name: self.unpack(hints[f.name], data[f.name]) for f in dataclasses.fields(expected)})
        if origin is list:
            if len(_of_type(list, data)) > _MOST_PARTS and arguments[0] is not str:
                raise ValueError("a list is too long")
            return [self.unpack(arguments[0], item) for item in data]
        if origin is dict:
            return {key: self.unpack(arguments[1], item) for key, item in _of_type(dict, data).items()}
        if expected is float:
            return float(data if type(data) is int or data in ("nan", "inf", "-inf") else _of_type(float, data))
        return self._array(expected, data) if expected in _ARRAY_TYPES else _of_type(expected, data)

    def _array(self, expected: Any, data: Any) -> Any:
        if data["dtype"] not in _ARRAY_TYPES[expected]:
            raise ValueError("an array is of the wrong type")
        array = array_at(self.arrays, self.offset, np.dtype(data["dtype"]), _of_type(list, data["shape"]))
        self.offset += array.nbytes + -array.nbytes % _ALIGNMENT
        if not np.isfinite(array).all():
            raise ValueError("an array holds values that are no numbers")
        return array


def _of_type(expected: Any, data: Any) -> Any:
    if type(data) is not expected:
        raise TypeError(f"expected {expected.__name__}")
    if expected is int and data.bit_length() > 128:
        raise ValueError("a number is too large")
    if expected is str:
        # JSON can spell half a character, which no report could be saved with.
        data.encode()
    return data
