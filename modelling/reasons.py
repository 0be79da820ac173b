"""Putting the strongest drivers of each prediction into words."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from .arrays import Floats, Ints, Texts
from .coding import per_category
from .columns.column import as_text
from .network import Trait

# From some rows, and whether the driver raises their risk: its words for each of them.
Wording = Callable[[Ints, bool], Texts | str]
MOST_REASONS = 3
_WORTH_MENTION = 0.15
_EXTREMES = {"length": ("short pipe", "long pipe"), "diameter": ("narrow pipe", "wide pipe")}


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
            joints, joint = np.array([opening, ". " + opening, ", "], dtype=object), np.where(in_sentence, 2, begun)
            for index in np.flatnonzero(np.bincount(driver[told])):
                rows = np.flatnonzero(told & (driver == index))
                texts[rows] += joints[joint[rows]] + wordings[index](rows, raises)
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
    if trait.is_category:
        texts = per_category(values, lambda level: f"{name} {as_text(level)}", f"{name} unknown", object)
        return lambda rows, _: texts[rows]
    if trait.role == "lined":
        options, codes = ["not lined", "lined"], values.to_numpy(dtype=int)
    else:
        low, high = _EXTREMES.get(name if trait.role != "predictor" else "", (f"low {name}", f"high {name}"))
        options = [low, f"{name} {trait.typical:g}", high]
        codes = np.nan_to_num(np.sign(values.to_numpy() - trait.typical) + 1, nan=-1).astype(int)
    words = np.array([*options, f"{name} unknown"], dtype=object)
    return lambda rows, _: words[codes[rows]]
