"""A run's temporary files."""

import itertools
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from ...errors import InputError


class Scratch:
    """A folder that is made when it is first needed, and removed as `stack` closes."""

    def __init__(self, stack: ExitStack) -> None:
        self.stack, self._numbers = stack, itertools.count()

    @cached_property
    def _folder(self) -> Path:
        with needing_room():
            return Path(self.stack.enter_context(tempfile.TemporaryDirectory(prefix="pipe-outlook-")))

    def new_path(self) -> Path:
        return self._folder / f"{next(self._numbers)}.tmp"


def no_room(cause: object) -> InputError:
    return InputError(
        f"A temporary file could not be written in '{tempfile.tempdir}' ({cause}). Free some space on that disk, or "
        "start QGIS with the environment variable TMPDIR set to a folder on another."
    )


@contextmanager
def needing_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise no_room(error.strerror or error) from error
