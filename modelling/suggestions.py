"""Which field of a layer a parameter probably means, from the fields' names and a sample of their values.

It needs no library, since a dialog asks before anything is installed.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

Texts = Sequence[str]
_YEAR = re.compile(r"(?<!\d)(1[789]|20)\d\d(?!\d)|^(19|20)\d{6}$")
_NUMBER = re.compile(r"(dn ?)?\d+([.,/]\d+)?( ?mm)?", re.IGNORECASE)
_MATERIALS = re.compile(
    r"\b(ac|asbestos|beton|brick|ci|clay|concrete|di|gfk|ggg?|grp|hdpe|iron|pe|pp|pvc|rcp|steel|steinzeug|stz|vc)\b",
    re.IGNORECASE,
)
# Fields that record when a row was edited look like dates of every kind.
_BOOKKEEPING = re.compile(r"^(fid|ogc_fid|objectid|globalid)$|creat|edit|modif|updat")


def _mostly(test: Callable[[str], object]) -> Callable[[Texts], bool]:
    return lambda values: sum(bool(test(value)) for value in values) > 0.6 * len(values)


def _different(values: Texts) -> bool:
    return len(set(values)) > 0.5 * len(values)


def _few_kinds(values: Texts) -> bool:
    return len(set(values)) <= 40


_years, _numbers = _mostly(_YEAR.search), _mostly(_NUMBER.fullmatch)
_materials = _mostly(_MATERIALS.search)


@dataclass(frozen=True)
class Clue:
    """A field must have a name from `names`, the likeliest first, and values that `fit`.

    Failing that, it is taken if it alone has values that give it away: `tell`.
    """

    names: Sequence[str]
    fit: Callable[[Texts], bool]
    tell: Callable[[Texts], bool] = lambda values: False


_ID = Clue(
    [r"(pipe|main|sewer|meter|haltung|leitung|zaehler).?(id|n[or])", r"(asset|facility).?id", r"^id$"], _different
)
CLUES = {
    "PIPE_ID": _ID,
    "METER_ID": _ID,
    "TARGET_ID": _ID,
    "INSTALLED": Clue([r"install|baujahr|laid|built|constr|pose|verlege", r"^(year|jahr)$"], _years),
    "MATERIAL": Clue([r"^(pipe.?)?(materi|werkstoff|matl?$)"], _few_kinds, _materials),
    "DIAMETER": Clue([r"diam|^dia$|^dn$|nennweite|durchm", r"size|height"], _numbers),
    "GRADE": Clue([r"grade|zustand|klasse|rating", r"condition|score"], _few_kinds),
    "INSPECTED": Clue([r"insp|survey|cctv|befahr|untersuch", r"date|datum|year|jahr"], _years),
    "BREAK_DATE": Clue([r"break|burst|incident|fail|report|schaden", r"^(date|datum|year|jahr)$"], _years, _years),
    "METER_TYPE": Clue([r"billed|tarif", r"use|class|type"], _few_kinds),
}
# Parameters that name the field which holds another parameter's ids.
LINKS = {"INSPECTION_PIPE_ID": "PIPE_ID", "BREAK_PIPE_ID": "PIPE_ID", "INPUT_ID": "TARGET_ID"}


def suggest(parameter: str, samples: Mapping[str, Texts], taken: Collection[str] = ()) -> str:
    """`samples` has some values of each field, none of them empty. Gives nothing where the choice is in doubt."""
    clue = CLUES[parameter]
    usable = {
        name: values
        for name, values in samples.items()
        if values and name not in taken and not _BOOKKEEPING.search(name.casefold()) and clue.fit(values)
    }
    for pattern in clue.names:
        if named := [name for name in usable if re.search(pattern, name.casefold())]:
            return named[0] if len(named) == 1 else ""
    told = [name for name, values in usable.items() if clue.tell(values)]
    return told[0] if len(told) == 1 else ""


def suggest_link(samples: Mapping[str, Texts], is_known: Callable[[Texts], float]) -> str:
    """The one field whose values are mostly the other layer's ids. `is_known` gives that share."""
    candidates = [
        name for name, values in samples.items() if len(set(values)) > 10 and not _BOOKKEEPING.search(name.casefold())
    ]
    fitting = [name for name in candidates if is_known(samples[name]) > 0.6]
    # Where the ids are 1, 2, 3…, any count fits, so the name must agree too.
    if len(fitting) > 1:
        fitting = [name for name in fitting if any(re.search(pattern, name.casefold()) for pattern in _ID.names[:2])]
    return fitting[0] if len(fitting) == 1 else ""
