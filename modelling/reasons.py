"""Putting the strongest drivers of each prediction into words."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from .arrays import Floats, Ints, Texts
from .columns.column import as_text
from .network import Trait

# From some rows, and whether the driver raises their risk: its words for each of them.
Wording = Callable[[Ints, bool], Texts | str]
MOST_REASONS = 3
_WORTH_MENTION = 0.15


def explain(drivers: Floats, wordings: list[Wording]) -> Texts:
    """A sentence or two for each row. `drivers` are on a logarithmic scale of risk, a column per wording."""
    strongest = np.argsort(-np.abs(drivers), axis=1)[:, :MOST_REASONS]
    pushes = np.take_along_axis(drivers, strongest, axis=1)
    texts = np.full(len(drivers), "", dtype=object)
    begun = np.zeros(len(drivers), dtype=bool)
    for raises, opening in ((True, "Raises the risk: "), (False, "Lowers the risk: ")):
        in_sentence = np.zeros(len(drivers), dtype=bool)
        for driver, push in zip(strongest.T, pushes.T, strict=True):
            told = (push if raises else -push) >= _WORTH_MENTION
            joints = np.array([opening, ". " + opening, ", "], dtype=object)[np.where(in_sentence, 2, begun)]
            for index in np.unique(driver[told]):
                rows = np.flatnonzero(told & (driver == index))
                texts[rows] += joints[rows] + wordings[index](rows, raises)
            in_sentence |= told
            begun |= told
    texts[~begun] = "Nothing stands out"
    return texts


def spelt(values: pd.Series | Ints, template: str = "{}") -> Texts:
    """Each value in a template, with each distinct value formatted once."""
    codes, distinct = pd.factorize(values)
    return np.array([*(template.format(as_text(value)) for value in distinct), ""], dtype=object)[codes]


def trait_wording(trait: Trait, values: pd.Series) -> Wording:
    name = trait.name if trait.role == "predictor" else trait.role.removeprefix("drawn_")

    def words(rows: Ints, raises: bool) -> Texts:
        some = values.iloc[rows]
        if trait.role == "lined":
            return np.array(["not lined", "lined"], dtype=object)[some.to_numpy(dtype=int)]
        if trait.is_category:
            texts = name + " " + spelt(some)
        else:
            options = [f"low {name}", "", f"high {name}"]
            if name == "length" or trait.role == "diameter":
                options = ["short pipe", "", "long pipe"] if name == "length" else ["narrow pipe", "", "wide pipe"]
            texts = np.array(options, dtype=object)[np.sign(some - trait.typical).fillna(0).to_numpy(dtype=int) + 1]
            usual = (some == trait.typical).to_numpy()
            texts[usual] = f"{name} {trait.typical:g}"
        texts[some.isna().to_numpy()] = f"{name} unknown"
        return texts

    return words
