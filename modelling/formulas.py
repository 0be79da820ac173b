"""Keeping users' text from opening as a formula in a spreadsheet."""

import re

_STARTS = "=+-@\t\r"
# Signed numbers, and the dashes that stand for an unknown value.
_HARMLESS = re.compile(r"-+|[-+][\d.,]+( \d{3}[\d.,]*)*([eE][-+]?\d+)?")


def csv_text(text: str) -> str:
    """With an apostrophe before it, where a spreadsheet would otherwise work it out."""
    start = text.lstrip(" ")[:1]
    return f"'{text}" if start and start in _STARTS and not _HARMLESS.fullmatch(text.strip(" ")) else text


def ods_text(text: str) -> str:
    """GDAL stores a text with this beginning as a formula."""
    return f"'{text}" if text.startswith("of:=") else text


def original_text(text: str) -> str:
    """Undoes `csv_text`."""
    return text[1:] if text.startswith("'") and csv_text(text[1:]) == text else text
