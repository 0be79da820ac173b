"""The one decorator for compiled loops."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and cache beside the source or else in the user's cache folder.

    numba's own `parallel=True` can abort QGIS when two tasks run at once; use `threads.in_threads`.
    """
    # numba names cache files and machine code by __qualname__. It cannot load code from another package name, and
    # would not notice that an update changed a constant or a kernel in another file.
    function.__qualname__ = f"{function.__module__}.{function.__qualname__}_{_fingerprint(function):08x}"
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
    except RuntimeError:
        # No folder can be written.
        return cast(Function, numba.njit(nogil=True, error_model="numpy")(function))


def _fingerprint(function: Any) -> int:
    """Of the function's file, and of the numbers and kernels that it has imported."""
    known = function.__globals__.values()
    numbers = [value for value in known if isinstance(value, int | float)]
    kernels = [value.py_func.__qualname__ for value in known if hasattr(value, "py_func")]
    return zlib.crc32(Path(function.__code__.co_filename).read_bytes() + repr([numbers, kernels]).encode())
