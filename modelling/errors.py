"""The two ways in which a run ends early by design."""

from collections.abc import Iterable


class InputError(ValueError):
    """The user's data or settings cannot be used. The message says what to do about it."""


class Cancelled(Exception):
    """The user stopped the run."""


def listed(values: Iterable[object], most: int = 8) -> str:
    """Values quoted for a message, cut short where there are many."""
    texts = [f"'{value}'" for value in values]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more
