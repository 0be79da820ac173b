"""Telling a tool's own fields in a layer from a user's fields of the same name."""

from collections.abc import Sequence

from ..limits import MAX_YEARS_AHEAD
from . import Field

# A layer is a tool's output if it has this many of the tool's fields, or all of them where there are fewer.
UNMISTAKABLE = 6


def own_fields(names: Sequence[str], declared: Sequence[Field], prefix: str = "") -> list[str]:
    """Those of `names` that an earlier run added."""
    fixed = [field for field in declared if not field.placeholder]
    ours = [name for name in names if any(field.matches(name, prefix) for field in fixed)]
    ours += [name for name in names if _in_whole_set(name, names, declared, prefix)]
    present = sum(any(field.matches(name, prefix) for name in ours) for field in fixed)
    return ours if present >= min(UNMISTAKABLE, len(fixed)) else []


def _in_whole_set(name: str, names: Sequence[str], declared: Sequence[Field], prefix: str) -> bool:
    """cond_10 is ours beside p_poor_10. A cond_2019 on its own is the user's."""
    mark = next((field.placeholder for field in declared if field.placeholder and field.matches(name, prefix)), "")
    number = name[len(name.rstrip("0123456789")) :]
    siblings = {
        (prefix + field.name.replace(mark, number)).casefold() for field in declared if field.placeholder == mark
    }
    return bool(mark) and int(number) <= MAX_YEARS_AHEAD and siblings <= {other.casefold() for other in names}


def prefixes(names: Sequence[str], declared: Sequence[Field]) -> list[str]:
    """The prefixes under which a tool's output is in a layer, shortest first."""
    fixed = [field.name for field in declared if not field.placeholder]
    candidates = {name[: -len(end)] for name in names for end in fixed if name.casefold().endswith(end)}
    return sorted((prefix for prefix in candidates if own_fields(names, declared, prefix)), key=lambda p: (len(p), p))
