"""What was estimated, ignored or left out: as a note on each row, and as a count by reason."""

from dataclasses import dataclass

import numpy as np

from .arrays import Flags, Texts

EXAMPLES = 5
# The planning tools look for this in a prediction's notes.
COPY = "repeats another row's pipe, and is left out of totals"


@dataclass(frozen=True)
class Count:
    reason: str
    rows: int
    examples: list[str]

    def __str__(self) -> str:
        return f"{self.rows:,} × {self.reason} (such as {', '.join(self.examples)})"


class Notes:
    """The notes on the rows of one table, whose `labels` name the rows in examples. Give a count to number them."""

    def __init__(self, labels: Texts | int) -> None:
        self._labels: Texts | None = None if isinstance(labels, int) else labels
        count = labels if isinstance(labels, int) else len(labels)
        self.counts: list[Count] = []
        self.noted: Flags = np.zeros(count, dtype=bool)
        self._texts: Texts = np.full(count, "", dtype=object)

    def add(self, where: Flags, reason: str, details: Texts | None = None) -> None:
        """Note a reason on some rows. `details` has a value for each of those rows."""
        rows = np.flatnonzero(where)
        if not len(rows):
            return
        named = (f"row {row + 1}" if self._labels is None else self._labels[row] for row in rows[:100])
        self.counts.append(Count(reason, len(rows), list(dict.fromkeys(named))[:EXAMPLES]))
        self._texts[where & self.noted] += "; "
        self._texts[rows] += reason if details is None else reason + ": " + details
        self.noted[rows] = True

    def add_first(self, where: Flags, reason: str) -> None:
        """Note a reason on the rows that have none yet, so that the counts add up."""
        self.add(where & ~self.noted, reason)

    def texts(self) -> Texts:
        texts = self._texts.copy()
        texts[~self.noted] = None
        return texts
