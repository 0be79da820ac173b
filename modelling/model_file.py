"""The model file: a zip of JSON and plain arrays, which can run no code.

A model is a tree of dataclasses. Their type annotations say how to write them and what to accept on reading.
"""

import dataclasses
import json
import math
import types
import typing
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from .errors import InputError
from .files import replacing
from .version import plugin_version

FORMAT = "pipe-outlook-model"
FORMAT_VERSION = 1
MAX_BYTES = 1024**3
MAX_HEADER_BYTES = 32 * 1024**2
_HEADER = "model.json"
_ARRAY_TYPES = ("<f4", "<f8", "<i4", "<i8")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, LookupError, TypeError, ValueError, OverflowError)

Model = TypeVar("Model")


def save(model: object, kind: str, path: str | Path) -> None:
    arrays: list[bytes] = []
    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "plugin_version": plugin_version(),
        "kind": kind,
        "model": _pack(model, arrays),
    }
    members = {_HEADER: json.dumps(header, indent=1, allow_nan=False).encode()}
    members |= {f"arrays/{index}": data for index, data in enumerate(arrays)}
    if sum(map(len, members.values())) > MAX_BYTES:
        raise InputError("The model is larger than 1 GB. Use fewer trees or a larger node size.")
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, data in members.items():
            # A bare ZipInfo has a fixed date, so the same model gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)


def load(model_type: type[Model], kind: str, path: str | Path) -> Model:
    return load_any({kind: model_type}, path)


def load_any(types_by_kind: Mapping[str, type[Model]], path: str | Path) -> Model:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError("it unpacks to more than 1 GB")
            if archive.getinfo(_HEADER).file_size > MAX_HEADER_BYTES:
                raise ValueError("its header is too large")
            header = json.loads(archive.read(_HEADER))
            _check_header(header, list(types_by_kind), path)
            unread = {name: archive.read(name) for name in archive.namelist() if name != _HEADER}
            return typing.cast(Model, _unpack(types_by_kind[header["kind"]], header["model"], unread))
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"The model file '{path}' could not be read ({error.strerror or error}).") from error
    except _DAMAGE as error:
        raise InputError(
            f"'{path}' is damaged or is no Pipe Outlook model ({error}). "
            "Choose the file that training saved, or train the model again."
        ) from error


def _check_header(header: dict[str, Any], kinds: list[str], path: str | Path) -> None:
    if header["format"] != FORMAT:
        raise ValueError("another format")
    if header["format_version"] > FORMAT_VERSION:
        raise InputError(f"'{path}' was saved by a newer Pipe Outlook ({header['plugin_version']}). Update the plugin.")
    if header["kind"] not in kinds:
        needed = " or ".join(f"'{kind}'" for kind in kinds)
        raise InputError(f"'{path}' is a '{header['kind']}' model, but this tool needs a {needed} model.")


def _pack(value: Any, arrays: list[bytes]) -> Any:
    if dataclasses.is_dataclass(value):
        fields = {field.name: _pack(getattr(value, field.name), arrays) for field in dataclasses.fields(value)}
        return {"type": type(value).__name__, **fields}
    if isinstance(value, np.ndarray):
        arrays.append(value.tobytes())
        return {"array": f"arrays/{len(arrays) - 1}", "dtype": value.dtype.str, "shape": value.shape}
    if isinstance(value, list):
        return [_pack(item, arrays) for item in value]
    if isinstance(value, dict):
        return {key: _pack(item, arrays) for key, item in value.items()}
    plain = value.item() if isinstance(value, np.generic) else value
    return str(plain) if isinstance(plain, float) and not math.isfinite(plain) else plain


def _unpack(expected: Any, data: Any, unread: dict[str, bytes]) -> Any:
    origin, arguments = typing.get_origin(expected), typing.get_args(expected)
    if origin is types.UnionType:
        options = {option.__name__: option for option in arguments}
        return _unpack(options["NoneType" if data is None else data["type"]], data, unread)
    if isinstance(expected, type) and dataclasses.is_dataclass(expected):
        hints = typing.get_type_hints(expected)
        return expected(**{f.name: _unpack(hints[f.name], data[f.name], unread) for f in dataclasses.fields(expected)})
    if origin is list:
        return [_unpack(arguments[0], item, unread) for item in _of_type(list, data)]
    if origin is dict:
        return {key: _unpack(arguments[1], item, unread) for key, item in _of_type(dict, data).items()}
    if expected is float:
        return float(data)
    if expected in (str, int, bool, types.NoneType):
        return _of_type(expected, data)
    if data["dtype"] not in _ARRAY_TYPES:
        raise ValueError("an array of an unknown type")
    # Each member is used once, so a small file cannot ask for one large array many times over.
    array = np.frombuffer(unread.pop(data["array"]), dtype=data["dtype"]).reshape(data["shape"])
    if not np.isfinite(array).all():
        raise ValueError("an array holds values that are no numbers")
    return array.copy()


def _of_type(expected: type, data: Any) -> Any:
    if not isinstance(data, expected):
        raise TypeError(f"expected {expected.__name__}")
    return data
