"""Finding the table in a text file or a sheet: its encoding, its separator, its header and the rows that are no data.

It imports no library until a file has accents, since a dialog asks too.
"""

import codecs
import csv
import locale
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, TypeVar

from .errors import InputError

Row = TypeVar("Row")

HEAD_ROWS = 100
UNNAMED = re.compile(r"(field_?|unnamed: )\d+", re.IGNORECASE)
_BLOCK = 1 << 20
_UTF16_SAMPLE = 4096
_SEPARATORS = ";\t|,"
_NUMBER_OR_DATE = re.compile(r"[-+]?\d[\d.,:/' \u00a0-]*")
_UNIT = re.compile(r"\[.{0,12}\]|\(.{0,12}\)|-|[mck]?m|in|ft|%|‰|bar|psi|years?|jahre?", re.IGNORECASE)
_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|totale|totaal|sum|(gesamt|zwischen)?summe|(ins)?gesamt|(gesamt)?ergebnis|somme)"
    r"([:\s].*)?",
    re.IGNORECASE,
)


def encoding_of(path: Path, start: int = 0) -> str:
    """Of the text from the byte `start` on."""
    with path.open("rb") as file:
        file.seek(start)
        blocks = iter(lambda: file.read(_BLOCK) + file.readline(_BLOCK), b"")
        telling = next((block for block in blocks if not block.isascii()), b"")
    if not telling:
        return "utf_8"
    import charset_normalizer

    # Windows encodings cannot be told apart in a table of codes, so the choice is a spreadsheet's: this computer's.
    windows = own if (own := locale.getpreferredencoding(False)).startswith("cp125") else "cp1252"
    guess = charset_normalizer.from_bytes(
        telling[:_UTF16_SAMPLE] if telling.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else telling,
        cp_isolation=["utf_8", "utf_16", windows],
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    if guess is None:
        raise InputError(
            f"The text encoding of '{path.name}' is not known. Save it as UTF-8, or choose its encoding under "
            "Layer Properties, Source."
        )
    return guess.encoding


def split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """An empty line has no cells."""
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def separator_of(lines: Sequence[str]) -> str:
    """The one under which most rows split, and the header has most names. Decimal commas split no header."""

    def merit(separator: str) -> tuple[bool, float]:
        rows = [row for row in islice(split(lines, separator), HEAD_ROWS) if any(row)]
        width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
        return width > 1, min(max(_likeness_to_names(rows), default=0), width)

    return max(_SEPARATORS, key=merit)


def header_row(rows: Sequence[Sequence[str]]) -> int:
    """The row that is most like field names; -1 if it has numbers where the rows below have them."""
    likeness = _likeness_to_names(rows)
    if not any(likeness):
        return -1
    best = likeness.index(max(likeness))
    worded = [
        not _NUMBER_OR_DATE.fullmatch(name)
        for name, *cells in zip_longest(*rows[best:], fillvalue="")
        if name and 2 * sum(bool(_NUMBER_OR_DATE.fullmatch(cell)) for cell in cells) > sum(map(bool, cells))
    ]
    return best if 2 * sum(worded) >= len(worded) + (best > 0 and len(worded) > 1) else -1


def _likeness_to_names(rows: Sequence[Sequence[str]]) -> list[float]:
    """A name is no number, and does not recur in its column. Ids and titles are apt to hold long numbers."""
    seen = Counter(place for row in set(map(tuple, rows)) for place in enumerate(row))
    return [
        sum(
            0.5 if re.search(r"\d{3}", cell) else 1
            for column, cell in enumerate(row)
            if cell.strip() and seen[column, cell] == 1 and not _NUMBER_OR_DATE.fullmatch(cell)
        )
        for row in rows
    ]


def field_names(header: Sequence[str], width: int) -> list[str]:
    """A name for each column, on one line and different from the others."""
    names: dict[str, str] = {}
    for number, cell in zip_longest(range(1, width + 1), header[:width], fillvalue=""):
        name = first_choice = " ".join(str(cell).split()) or f"field_{number}"
        copy = 1
        while name.casefold() in names:
            name = f"{first_choice}_{(copy := copy + 1)}"
        names[name.casefold()] = name
    return list(names.values())


def only_data(
    rows: Iterable[tuple[Row, list[Any], bool]], header: Sequence[str], width: int
) -> Iterator[tuple[Row, list[Any]]]:
    """Without empty rows, a row of units, repeated headers, totals, and notes below the table.

    Each of `rows` is a row, its cells with None for the empty ones, and whether it is data for certain. Cells
    beyond `width` are not the file's.
    """
    names, waiting = [name for name in header if name], list[tuple[Row, list[Any]]]()
    is_first = True
    for row, cells, certain in rows:
        if not certain:
            filled = [cell for cell in cells[:width] if cell is not None]
            if not filled or filled == names or _is_total(filled) or (is_first and _are_units(filled)):
                continue
            if len(filled) <= 2 and _may_be_footer(filled, cells[:width]):
                waiting.append((row, cells))
                continue
        if waiting:
            yield from waiting
            waiting = []
        is_first = False
        yield row, cells


def _are_numbers(cells: Sequence[Any]) -> bool:
    return all(not isinstance(cell, str) or _NUMBER_OR_DATE.match(cell) for cell in cells)


def _are_units(filled: list[Any]) -> bool:
    return all(_UNIT.fullmatch(str(cell)) for cell in filled)


def _is_total(filled: list[Any]) -> bool:
    return isinstance(filled[0], str) and bool(_TOTAL.fullmatch(filled[0])) and _are_numbers(filled[1:])


def _may_be_footer(filled: list[Any], cells: list[Any]) -> bool:
    """A sentence on its own, or sums without a label."""
    if 3 * len(filled) > len(cells):
        return False
    is_note = len(filled) == 1 and len(str(filled[0]).split()) > 2
    return is_note or (cells[0] is None and _are_numbers(filled))
