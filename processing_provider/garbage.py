"""Pausing Python's garbage collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from ..modelling.switches import shared


@shared
@contextmanager
def garbage_collection_paused() -> Iterator[None]:
    """While features are read or libraries imported, it would walk the same new objects again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
