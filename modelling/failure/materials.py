"""The usual spellings of pipe materials, and the generations in which they were made."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints

_SPELLINGS = {
    "CI": "ci gg cas castiron greyiron grayiron greycastiron graycastiron grauguss fontegrise ghisagrigia",
    "DI": "di dip dicl ggg ductile ductileiron ductilecastiron duktilguss duktilerguss sphäroguss fonteductile",
    "ST": "st stl steel stahl acier acero acciaio staal",
    "PE": "pe hdpe mdpe ldpe pehd peld pead pe80 pe100 polyethylene polyethylen polyäthylen polythene",
    "AC": "ac az asbestos asbestoscement asbestzement fibrecement fibercement faserzement",
    "PVC": "pvc upvc pvcu polyvinylchloride polyvinylchlorid",
}
_FAMILIES = {spelling: family for family, spellings in _SPELLINGS.items() for spelling in spellings.split()}
# The first years of each later generation, after Roscher (2000) as cited by Winkler et al. (2018).
_GENERATIONS = {"CI": [1930], "DI": [1980], "ST": [1940, 1980], "PE": [1975, 1995]}


def family(name: str) -> str:
    """One name for CI, GG and cast iron, so that a model carries over to another network."""
    return _FAMILIES.get(re.sub(r"[\W_]", "", name.casefold()), name)


def families(materials: pd.Series) -> pd.Series:
    return _named(materials.cat.codes.to_numpy(), [family(name) for name in materials.cat.categories], materials.name)


def generations(materials: pd.Series, laid: Floats) -> pd.Series:
    """Families, split where the way of making them changed: 'CI 2G'."""
    names, codes = list(materials.cat.categories), materials.cat.codes.to_numpy().astype(int)
    for name, years in _GENERATIONS.items():
        rows = (materials == name).to_numpy()
        codes[rows] = len(names) + np.searchsorted(years, laid[rows], side="right")
        names += [f"{name} {number}G" for number in range(1, len(years) + 2)]
    return _named(codes, names, materials.name)


def _named(codes: Ints, names: list[str], title: Hashable) -> pd.Series:
    """Categories from positions in `names`, which may repeat."""
    positions, distinct = pd.factorize(np.array(names, dtype=object))
    categories = pd.Categorical.from_codes(np.append(positions, -1)[codes], pd.Index(distinct, dtype=object))
    return pd.Series(categories, name=title)
