"""The meters' ids, in all the ways that the exports spell them."""

import re
from collections import defaultdict

import numpy as np

from ...arrays import Ints, Texts
from ...columns import category_key
from ...columns.column import BLANKS, as_text
from ...errors import InputError
from ...fields.meters import MAX_METERS
from .vocabulary import Vocabulary

TOO_MANY_METERS = (
    f"The readings have over {MAX_METERS:,} meters. Check METER_COLUMN, or run one district at a time, "
    "with the profiles of the first as MODEL."
)
SUM = re.compile(r"(grand ?)?total|sum|summe|gesamt(summe)?")
_ROUNDED = re.compile(r"\d[.,]\d{1,5}E\+\d\d")
_KEPT_AS_TEXT = re.compile(r'="(.*)"')


class Ids:
    """A code for each spelling, with 0 for no id. Those that differ in leading zeros, case or spaces are a family."""

    def __init__(self) -> None:
        self._codes, self._families = {"": 0}, {"": 0}
        self.family: Ints = np.zeros(1, dtype=np.int32)
        # Each spelling can have a key from a text file and one from Parquet.
        self.vocabulary = Vocabulary(self.codes, TOO_MANY_METERS, 3 * MAX_METERS)
        self._side_by_side: set[int] = set()

    def codes(self, texts: list[str]) -> Ints:
        codes, families = [], []
        for text in texts:
            text = as_text(match[1] if (match := _KEPT_AS_TEXT.fullmatch(text)) else text)
            text = "" if text.casefold() in BLANKS or SUM.fullmatch(text.casefold()) else text
            if text not in self._codes:
                if _ROUNDED.fullmatch(text):
                    raise InputError(
                        f"A spreadsheet has rounded meter ids to such as '{text}', so meters cannot be told apart. "
                        "Use the original export, or format that column as text before saving."
                    )
                self._codes[text] = len(self._codes)
                families.append(self._families.setdefault(category_key(text).lstrip("0") or "0", len(self._families)))
            codes.append(self._codes[text])
        if len(self._families) > MAX_METERS + 1:
            raise InputError(TOO_MANY_METERS)
        self.family = np.concatenate([self.family, np.array(families, dtype=np.int32)])
        return np.array(codes, dtype=np.int32)

    def found_together(self, codes: Ints) -> None:
        """These distinct codes are in one sheet, where 007 and 7 are two meters."""
        families, counts = np.unique(self.family[codes], return_counts=True)
        self._side_by_side.update(families[counts > 1].tolist())

    def meters(self, real: Ints) -> tuple[Texts, Ints, list[tuple[str, str]]]:
        """The ids of the `real` codes by family, each code's place among them or -1, and the joined spellings.

        Spreadsheets drop leading zeros, so 17 in one file is the 0017 of another, if only that one fits.
        """
        spellings, members = list(self._codes), defaultdict(list)
        for code, family in zip(real.tolist(), self.family[real].tolist(), strict=True):
            members[family].append(code)
        ids: list[str] = []
        place, joined = np.full(len(spellings), -1, dtype=np.int32), []
        for family, codes in sorted(members.items()):
            codes.sort(key=lambda code: (-len(spellings[code]), spellings[code]))
            padded = {spellings[code].casefold() for code in codes if spellings[code].startswith("0")}
            is_one = family not in self._side_by_side and len(padded) < 2
            for code in codes:
                if is_one and code != codes[0]:
                    joined.append((spellings[code], ids[-1]))
                else:
                    ids.append(spellings[code])
                place[code] = len(ids) - 1
        return np.array(ids, dtype=object), place, joined
