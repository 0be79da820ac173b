"""Progress and cancelling, independent of whoever is listening."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from .errors import Cancelled


def _ignore(_: object) -> None:
    return None


@dataclass(frozen=True)
class Progress:
    """A stretch of a run, from `start` to `end` of the whole."""

    on_fraction: Callable[[float], None] = _ignore
    on_stage: Callable[[str], None] = _ignore
    is_cancelled: Callable[[], bool] = lambda: False
    start: float = 0.0
    end: float = 1.0

    def check(self) -> None:
        if self.is_cancelled():
            raise Cancelled

    def update(self, fraction: float) -> None:
        self.on_fraction(self._overall(fraction))
        self.check()

    def part(self, start: float, end: float, stage: str = "") -> "Progress":
        """Begin a part of this stretch."""
        self.update(start)
        if stage:
            self.on_stage(stage)
        return replace(self, start=self._overall(start), end=self._overall(end))

    def muted(self) -> "Progress":
        """For work that runs beside other work: it can be cancelled, but moves no bar."""
        return Progress(is_cancelled=self.is_cancelled)

    def _overall(self, fraction: float) -> float:
        return self.start + fraction * (self.end - self.start)


SILENT = Progress()
