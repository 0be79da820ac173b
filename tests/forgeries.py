"""Model files with one part changed and the checksum made good, so that only the reader's other checks stand."""

import copy
import hashlib
import json
import math
import zipfile

import numpy as np

ODD = [None, True, -1, 0, 1, 255, 10**9, 10**30, 10**400, 0.5, -1e308, 1e308, "nan", "inf", "", "x", "\ud800", [], {}]


def unpacked(path):
    """The header, with each array in its place."""
    with zipfile.ZipFile(path) as archive:
        text, data, offset = archive.read("model.json"), archive.read("arrays"), 0

    def with_array(item):
        nonlocal offset
        if set(item) != {"dtype", "shape"}:
            return item
        array = np.frombuffer(data, item["dtype"], math.prod(item["shape"]), offset).reshape(item["shape"])
        offset += array.nbytes + -array.nbytes % 8
        return array

    return json.loads(text, object_hook=with_array)


def pack(header, path):
    data = bytearray()

    def described(array):
        data.extend(array.tobytes() + bytes(-array.nbytes % 8))
        return {"dtype": array.dtype.str, "shape": array.shape}

    text = json.dumps(header, default=described).encode()
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", text)
        archive.writestr("arrays", bytes(data))
        archive.writestr("sha256", hashlib.sha256(text + data).hexdigest())
    return path


def odd_arrays(array):
    """Other shapes, types and values, by name."""
    array = np.asarray(array)
    found = {"flat": array.ravel(), "first axis": array[None], "last axis": array[..., None], "turned": array.T}
    for axis in range(array.ndim):
        size = array.shape[axis]
        for name, kept in {"none": [], "one": [0], "short": range(size - 1), "twice": [*range(size)] * 2}.items():
            found[f"{name} on {axis}"] = array.take(np.array(kept if size else [], dtype=int), axis)
        found[f"reversed on {axis}"] = np.flip(array, axis)
    if array.dtype.kind in "iuf":
        with np.errstate(all="ignore"):
            found["other type"] = array.astype("<i4" if array.dtype.kind == "f" else "<f4")
            for value in (0, -1, 2**31 - 1, -(2**31), *([1e30, np.nan] if array.dtype.kind == "f" else [])):
                found[f"all {value}"] = np.full(array.shape, value, "<i4" if array.dtype.kind != "f" else array.dtype)
    return found


def changes(value, place=()):
    """Every place in a header, of a list only its ends, with each thing that could stand there instead."""
    for odd in ODD:
        yield place, repr(odd)[:12], odd
    if isinstance(value, np.ndarray):
        yield from ((place, name, array) for name, array in odd_arrays(value).items())
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from changes(item, (*place, key))
    elif isinstance(value, list) and value:
        yield from ((place, "short", value[1:]), (place, "twice", value * 2), (place, "reversed", value[::-1]))
        for index in {0, len(value) - 1}:
            yield from changes(value[index], (*place, index))


def changed(header, place, value):
    if not place:
        return value
    header = copy.copy(header)
    header[place[0]] = changed(header[place[0]], place[1:], value)
    return header
