"""The years that a forecast is for."""

import datetime as dt
import re
from collections.abc import Iterable
from itertools import islice

from .errors import InputError, listed
from .limits import FIRST_YEAR, LAST_YEAR, MAX_HORIZONS, MAX_YEARS_AHEAD


def read_horizons(horizons: Iterable[object] | int) -> list[int]:
    """Several years, one, or a text that lists them."""
    given = (
        re.split("[,;]", str(horizons)) if isinstance(horizons, str) or not isinstance(horizons, Iterable) else horizons
    )
    words = (word.removesuffix(".0") for horizon in given for word in str(horizon).split())
    texts = list(islice(words, MAX_YEARS_AHEAD + 1))
    wrong = [text for text in texts if not (text.isdecimal() and len(text) < 4 and 1 <= int(text) <= MAX_YEARS_AHEAD)]
    if wrong:
        raise InputError(
            f"HORIZONS must be whole years from 1 to {MAX_YEARS_AHEAD}, such as 5,10, not {listed(wrong)}."
        )
    years = sorted(set(map(int, texts)))
    if len(years) > MAX_HORIZONS or len(texts) > MAX_YEARS_AHEAD:
        raise InputError(f"Give at most {MAX_HORIZONS} HORIZONS.")
    return years


def base_year(year: int | None) -> int:
    """`year`, or this year where none is given."""
    if year and not FIRST_YEAR <= year <= LAST_YEAR:
        raise InputError(f"YEAR must be a calendar year from {FIRST_YEAR} to {LAST_YEAR}, not {year}.")
    return year or dt.date.today().year
