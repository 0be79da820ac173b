"""Finding the table in a text file or a sheet: its encoding, its separator, its header and the rows that are no data.

It imports no library until a file has accents, since a dialog asks too.
"""

import csv
import locale
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from statistics import median_high
from typing import TYPE_CHECKING, Any, TypeVar

from .errors import InputError

if TYPE_CHECKING:
    from _csv import Reader

Row = TypeVar("Row")

HEAD_ROWS = 100
UNNAMED = re.compile(r"(field_?|unnamed: )\d+", re.IGNORECASE)
# Windows encodings cannot be told apart in a table of codes, so the choice is a spreadsheet's: this computer's.
_ENCODINGS = ["utf_8", "utf_16", _own if (_own := locale.getpreferredencoding(False)).startswith("cp125") else "cp1252"]
_SEPARATORS = ";\t|,"
# A comma between digits or before a space is part of a number or a sentence.
_LEFT_UNSPLIT = re.compile(r"[;\t|]|,(?! )(?!(?<=\d,)\d)")
_NUMBER_OR_DATE = re.compile(r"[-+]?\d[\d.,:/' \u00a0-]*")
_UNIT = re.compile(r"\[.{0,12}\]|\(.{0,12}\)|-|[mck]?m|in|ft|%|‰|bar|psi|years?|jahre?", re.IGNORECASE)
_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|totale|totaal|sum|(gesamt|zwischen)?summe|(ins)?gesamt|(gesamt)?ergebnis|somme)"
    r"(\s*:.*|\s+(?P<of>.+))?",
    re.IGNORECASE,
)
_SERIAL = re.compile(r"(?!(19|20)\d\d$)\S*\d\S*")
_AMOUNT = re.compile(r"(?!\d\d?\.\d\d?\.)[-+]?\d[\d.,' \u00a0]*[^\d]{0,6}")


def encoding_of(lines: bytes, name: str, advice: str = "Save it as UTF-8.") -> str:
    """The first that fits. Ids are no language, so the library's ranking would be chance, and gets little to rank."""
    import charset_normalizer

    # A line of UTF-16 that is cut after its line feed lacks one byte.
    fitting = charset_normalizer.from_bytes(
        lines + b" " * (len(lines) % 2),
        steps=1,
        chunk_size=16,
        threshold=math.inf,
        cp_isolation=_ENCODINGS,
        preemptive_behaviour=False,
    )
    if not fitting:
        raise InputError(f"The text encoding of '{name}' is not known. {advice}")
    return min((encoding for match in fitting for encoding in match.could_be_from_charset), key=_ENCODINGS.index)


def split(lines: Iterable[str], separator: str) -> "Reader":
    """An empty line has no cells."""
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def separator_of(lines: Sequence[str]) -> str:
    """The one that splits most rows, and gives most cells in a row that it splits cleanly, as it does the header."""

    def merit(separator: str) -> tuple[bool, int, int]:
        rows = [row for row in islice(split(lines, separator), HEAD_ROWS) if any(row)]
        width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
        clean = [len(row) for row in rows if len(row) > 1 and not _LEFT_UNSPLIT.search(" ".join(row))]
        return width > 1, min(max(clean, default=0), width), len(clean)

    present = [mark for mark in _SEPARATORS if any(mark in line for line in lines[:HEAD_ROWS])] or [_SEPARATORS[0]]
    return max(present, key=merit) if len(present) > 1 else present[0]


def header_row(rows: Sequence[Sequence[str]], any_names: bool = False) -> int:
    """The first row that is most like field names; -1 if it has numbers where the rows below have them.

    With `any_names`, such as meters' numbers or dates, only its length tells it from a title.
    """
    likeness = _fullness(rows) if any_names else _likeness_to_names(rows)
    if not any(likeness):
        return -1
    best = likeness.index(max(likeness))
    if any_names:
        return best
    worded = [
        not _NUMBER_OR_DATE.fullmatch(name)
        for name, *cells in zip_longest(*rows[best:], fillvalue="")
        if name and 2 * sum(bool(_NUMBER_OR_DATE.fullmatch(cell)) for cell in cells) > sum(map(bool, cells))
    ]
    return best if 2 * sum(worded) >= len(worded) + (best > 0 and len(worded) > 1) else -1


def _fullness(rows: Sequence[Sequence[str]]) -> list[float]:
    """Up to that of the usual row. The corner above the times or the row numbers is often left empty."""
    filled = [sum(map(bool, row)) for row in rows[: 2 * HEAD_ROWS]]
    usual = median_high([count for count in filled if count] or [0])
    return [count and min(count + (not row[0]), usual) for row, count in zip(rows, filled, strict=False)]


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
    rows: Iterable[tuple[Row, list[Any], bool]], header: Sequence[str], width: int, skip: Callable[[Row, Any], None]
) -> Iterator[tuple[Row, list[Any]]]:
    """Without empty rows, a row of units, repeated headers, totals, and notes below the table.

    Each of `rows` is a row, its cells with None for the empty ones, and whether it is data for certain. Cells
    beyond `width` are not the file's. `skip` is told of each row that is left out though it has a first cell.
    """
    names, waiting = [name for name in header if name], list[tuple[Row, list[Any]]]()
    first_name, above = names[0] if names else None, list[Any]()
    for row, cells, certain in rows:
        first = cells[0] if cells else None
        # Most rows show by their first cell that they are data.
        is_plain = above and type(first) is str and first != first_name and " " not in first and not _TOTAL.match(first)
        if not (certain or is_plain):
            filled = [cell for cell in cells[:width] if cell is not None]
            if not filled:
                continue
            if filled == names or _is_total(filled, above[:width]) or (not above and _are_units(filled, first)):
                skip(row, filled[0])
                continue
            if len(filled) <= 2 and above and _may_be_footer(filled, cells[:width], above):
                waiting.append((row, cells))
                continue
        if waiting:
            yield from waiting
            waiting = []
        above = cells
        yield row, cells
    for row, cells in waiting:
        skip(row, next(cell for cell in cells if cell is not None))


def _are_units(filled: list[Any], first: Any) -> bool:
    return filled != [first] and all(_UNIT.fullmatch(str(cell)) for cell in filled)


def _is_total(filled: list[Any], above: list[Any]) -> bool:
    """'Sum 12' is an id. 'Total north' and 'Total 2025' are names too, in a row as full as the data `above` it."""
    label = _TOTAL.fullmatch(filled[0]) if isinstance(filled[0], str) else None
    if not label or not all(not isinstance(cell, str) or _NUMBER_OR_DATE.match(cell) for cell in filled[1:]):
        return False
    return not label["of"] or (not _SERIAL.fullmatch(label["of"]) and len(filled) < len(above) - above.count(None))


def _may_be_footer(filled: list[Any], cells: list[Any], above: list[Any]) -> bool:
    """A sentence on its own that is unlike the cell `above` it, or sums that begin to the right of the data."""
    if 3 * len(filled) > len(cells):
        return False
    at = cells.index(filled[0])
    if len(filled) == 1 and len(str(filled[0]).split()) > 2:
        return not (isinstance(above[at], str) and _is_alike(str(filled[0]), above[at]))
    return any(cell is not None for cell in above[:at]) and all(_AMOUNT.fullmatch(str(cell)) for cell in filled)


def _is_alike(text: str, other: str) -> bool:
    """As two names of several words are, or two ids of about as many. Neither has the punctuation of a note."""
    words, numbered = len(other.split()), any(map(str.isdigit, other))
    if words < 2 or not set(re.findall(r"[():©*]|\.$", text)) <= set(other):
        return False
    return numbered == any(map(str.isdigit, text)) and (not numbered or len(text.split()) <= words + 1)
