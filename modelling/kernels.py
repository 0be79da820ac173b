"""The one decorator for compiled loops."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk and release the GIL.

    numba's own `parallel=True` can abort QGIS when two tasks run at once; use `threads.in_threads`.
    """
    # numba names cache files by __qualname__, and cannot load one written under another package name.
    function.__qualname__ = f"{function.__module__}.{function.__qualname__}"
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
