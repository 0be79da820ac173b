"""Condition classes: which grades belong to which, from best to worst."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from ..columns import Column, category_key, looks_numeric
from ..columns.column import as_text
from ..columns.numbers import parse_values
from ..errors import InputError, listed
from ..limits import MAX_CLASSES, MAX_CLASSES_LENGTH, MIN_CLASSES

NAMES = {
    2: ["good", "poor"],
    3: ["good", "medium", "poor"],
    4: ["good", "fair", "worn", "poor"],
    5: ["good", "fair", "medium", "worn", "poor"],
    6: ["good", "fair", "medium", "worn", "very worn", "poor"],
}
_SYNTAX = "List the grades from best to worst with a bar between classes, such as 1,2|3|4,5 or ..10|10..80|80.. ."
_MOST_GRADES_LISTED = 12


@dataclass(frozen=True)
class _Span:
    """A number or a range. A score on the border of two ranges belongs to the one that starts with it."""

    low: float
    high: float
    position: int


@dataclass(frozen=True)
class Classes:
    """`text` is the value of CLASSES. Classes count from 0 here, and from 1 wherever users see them."""

    text: str
    names: list[str]

    def __post_init__(self) -> None:
        if len(self.text) > MAX_CLASSES_LENGTH:
            raise InputError(f"CLASSES may have {MAX_CLASSES_LENGTH:,} characters. Write many scores as a range: 1..80")
        if self.names != NAMES.get(self.text.count("|") + 1):
            raise InputError(f"CLASSES '{self.text}' must have {MIN_CLASSES} to {MAX_CLASSES} classes. {_SYNTAX}")
        self._members()

    @classmethod
    def parse(cls, text: str) -> "Classes":
        return cls(text.strip(), NAMES.get(text.count("|") + 1, []))

    def __len__(self) -> int:
        return len(self.names)

    def assign(self, grades: Column, unknown: list[str]) -> Ints:
        """Each row's class, or -1 where it has no grade. A grade in no class is an error."""
        words, spans = self._members()
        numbers = parse_values(grades) if spans else np.full(len(grades.values), np.nan)
        classes = np.array([words.get(category_key(value), -1) for value in grades.values], dtype=np.int64)
        missing = np.isin([category_key(value) for value in grades.values], [category_key(text) for text in unknown])
        # A score of 0 is a sound pipe, whatever 0 means in other fields.
        unscored = missing & (numbers != 0)
        for span in sorted(spans, key=lambda span: (span.low == span.high, span.low)):
            classes[(numbers >= span.low) & (numbers <= span.high) & (~unscored | (span.low == span.high))] = (
                span.position
            )
        strays = (classes < 0) & ~missing
        if strays.any():
            raise grades.error(
                f"has grades that are not in CLASSES '{self.text}': "
                f"{listed(sorted(map(as_text, grades.values[strays])))} "
                f"({grades.rows_per_value[strays].sum():,} rows). "
                "Add them to CLASSES, where a range is written 1..3, or, if they mean 'not graded', to MISSING_VALUES."
            )
        return grades.spread(classes, -1)

    def _members(self) -> tuple[dict[str, int], list[_Span]]:
        words: dict[str, int] = {}
        spans: list[_Span] = []
        for position, members in enumerate(self.text.split("|")):
            keys = [key for key in map(category_key, members.replace(";", ",").split(",")) if key]
            if not keys:
                raise InputError(f"CLASSES '{self.text}' has an empty class. {_SYNTAX}")
            for key in dict.fromkeys(keys):
                span = self._span(key, position)
                if words.setdefault(key, position) != position or (
                    span and any(_clash(span, other) for other in spans)
                ):
                    raise InputError(f"CLASSES '{self.text}' puts '{key}' in two classes. Write decimals with a point.")
                if span:
                    spans.append(span)
        return words, spans

    def _span(self, key: str, position: int) -> _Span | None:
        first, dots, last = key.partition("..")
        if last.startswith(".") and any(map(str.isdigit, key)):
            raise InputError(
                f"'{key}' in CLASSES could be read in two ways. Write a range with two dots: 1..3 or 0..0.5"
            )
        try:
            ends = (float(first or "-inf"), float(last or "inf")) if dots else (float(key), float(key))
        except ValueError:
            if dots:
                raise InputError(f"'{key}' in CLASSES is no range of numbers. {_SYNTAX}") from None
            return None
        return None if any(map(math.isnan, ends)) else _Span(min(ends), max(ends), position)


def _clash(one: _Span, other: _Span) -> bool:
    overlap = one.low < other.high and other.low < one.high
    return one.position != other.position and (overlap or (one.low, one.high) == (other.low, other.high))


def infer_classes(grades: Column, ages: Floats) -> Classes:
    """The classes where the grades leave no doubt; otherwise an error that suggests a value."""
    numeric = looks_numeric(grades)
    texts = np.array([as_text(value) for value in grades.values], dtype=object)
    values = grades.spread(parse_values(grades), np.nan) if numeric else grades.spread(texts, None)
    mean_age = pd.Series(ages).groupby(values).mean()
    if len(mean_age) < MIN_CLASSES:
        raise grades.error(f"has only the grade {listed(texts)}. A model needs both good and poor pipes to learn from.")
    trend = _trend(values, ages) if numeric else 0
    if not numeric:
        ordered = list(mean_age.sort_values().groupby(category_key, sort=False).head(1).index)
    else:
        ordered = [as_text(number) for number in mean_age.index[:: trend or 1]]
    if len(ordered) <= 3 and trend:
        return Classes.parse("|".join(ordered))

    if numeric and len(ordered) > _MOST_GRADES_LISTED:
        low, high = (f"{bound:.3g}" for bound in np.nanquantile(values, [0.5, 0.8] if trend >= 0 else [0.2, 0.5]))
        groups = [f"..{low}", f"{low}..{high}", f"{high}.."][:: trend or 1]
    else:
        outer = max(round(len(ordered) / 3 + 0.01), 1)
        groups = [",".join(group) for group in (ordered[:outer], ordered[outer:-outer], ordered[-outer:]) if group]
    basis = "Judging by the pipes' ages" if trend or not numeric else "The ages do not show which end is best, but"
    raise grades.error(
        f"has the grades {listed(ordered, _MOST_GRADES_LISTED)}. Set CLASSES to group them from best to worst. "
        f"{basis} it may be {'|'.join(groups)[:200]} ; check this against your grading scheme."
    )


def refuse_if_reversed(classes: Classes, assigned: Ints, ages: Floats, kinds: Ints) -> None:
    """Old brick can outlast young concrete, so the trend must be wrong within materials too."""
    within = [pd.Series(values) - pd.Series(values).groupby(kinds).transform("mean") for values in (assigned, ages)]
    if _trend(assigned, ages) < 0 and _trend(within[0].to_numpy(), within[1].to_numpy()) < 0:
        flipped = "|".join(reversed(classes.text.split("|")))
        raise InputError(
            f"CLASSES '{classes.text}' looks reversed: pipes in its best class are {ages[assigned == 0].mean():.0f} "
            f"years old on average, and those in its worst {ages[assigned == len(classes) - 1].mean():.0f}. "
            f"List the best grades first: {flipped}"
        )


def _trend(values: Floats | Ints, ages: Floats) -> int:
    """1 if the values clearly rise with age, -1 if they clearly fall, else 0."""
    pairs = pd.DataFrame({"value": values, "age": ages}).dropna().rank()
    if (pairs.nunique() < 2).any():
        return 0
    correlation = pairs["value"].corr(pairs["age"])
    return int(np.sign(correlation)) if abs(correlation) > max(0.1, 3 / np.sqrt(len(pairs))) else 0
