"""The one decorator for compiled loops, and the cache that keeps them between starts."""

# The plugin imports this file at QGIS's start to name a folder, so numba is imported where it is used.
import hashlib
import pickle  # nosec B403
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

# Compiled code goes into the first of these that can be written, or else into the user's cache folder. Never into a
# temporary folder, where another user could plant some.
FOLDERS = [Path(__file__).parent / "__pycache__" / "kernels"]
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
_DIGEST_BYTES = 32


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk and release the GIL.

    numba's own `parallel=True` can abort QGIS when two tasks run at once; use `threads.in_threads`.
    """
    import numba

    compiled = numba.njit(**_OPTIONS)(function)
    compiled._cache = _Cache(function)
    return cast(Function, compiled)


class _Cache:
    """A checksummed file for each signature. A file that is stale, damaged or half written is compiled anew.

    numba's own cache overlooks changes in other files, fails where nothing can be written, runs damaged code, and can
    mix up two signatures that two processes save at once.
    """

    cache_path = None

    def __init__(self, function: Any) -> None:
        self.function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        from numba.core.compiler import CompileResult

        context.refresh()
        self.recipe = hashlib.sha256(repr((_OPTIONS, _ingredients(self.function))).encode())
        # numba names machine code by this, and a reloaded plugin would be linked to its earlier version's.
        self.function.__qualname__ = f"{self.function.__name__}_{self.recipe.hexdigest()[:12]}"
        for path in self._paths(signature, context):
            with suppress(Exception):
                saved = path.read_bytes()
                if saved[:_DIGEST_BYTES] == self._digest(saved[_DIGEST_BYTES:]):
                    return CompileResult._rebuild(context, *pickle.loads(saved[_DIGEST_BYTES:]))  # nosec B301
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        from numba.core.serialize import dumps

        # Such code holds addresses of this process.
        if result.library.has_dynamic_globals:
            return
        code = dumps(result._reduce())
        for path in self._paths(signature, result.target_context):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(self._digest(code) + code)
                return

    def _digest(self, code: bytes) -> bytes:
        return hashlib.sha256(self.recipe.digest() + code).digest()

    def _paths(self, signature: Any, context: Any) -> list[Path]:
        import numba
        import numpy as np
        from numba.misc.appdirs import user_cache_dir

        machine = sys.version, numba.__version__, np.__version__, context.codegen().magic_tuple()
        key = repr((self.function.__module__, signature, machine, numba.config.BOUNDSCHECK))
        name = f"{self.function.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"
        return [folder / name for folder in (*FOLDERS, Path(user_cache_dir("pipe_outlook", False), "kernels"))]


def _ingredients(value: Any, callers: tuple[Any, ...] = ()) -> Any:
    """All that is compiled into a kernel: its code, the constants that it reads and the kernels that it calls."""
    # The Python function behind a kernel or an intrinsic.
    value = getattr(value, "__wrapped__", value)
    if isinstance(value, FunctionType) and value not in callers:
        names = _names(value.__code__)
        modules = [found for name in names if isinstance(found := value.__globals__.get(name), ModuleType)]
        package = value.__module__.partition(".")[0]
        scopes = [value.__globals__, *(vars(found) for found in modules if found.__name__.startswith(package))]
        used = [scope[name] for scope in scopes for name in names if name in scope]
        parts = [value.__code__, value.__defaults__, *(cell.cell_contents for cell in value.__closure__ or ()), *used]
        return [_ingredients(part, (*callers, value)) for part in parts]
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, value.co_varnames, _ingredients(value.co_consts)
    if isinstance(value, tuple):
        return getattr(value, "_fields", ()), [_ingredients(item, callers) for item in value]
    if isinstance(value, type | ModuleType | FunctionType):
        return value.__name__, getattr(value, "_fields", ())
    return (value.dtype, value.shape, value.tobytes()) if hasattr(value, "dtype") else value


def _names(code: CodeType) -> list[str]:
    inner = [name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant)]
    return [*code.co_names, *inner]
