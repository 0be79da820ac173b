"""How well a score puts the pipes that matter first."""

import numpy as np

from .arrays import Flags, Floats, Ints


def auc(positive: Flags, scores: Floats | Ints) -> float:
    """The area under the ROC curve; NaN with only one kind of row. Ties count half."""
    if positive.all() or not positive.any():
        return np.nan
    return area_under(*capture_curve(scores, (~positive).astype(float), positive.astype(float)))


def area_under(spent: Floats, found: Floats) -> float:
    return float(np.diff(spent) @ (found[1:] + found[:-1]) / 2)


def capture_curve(scores: Floats | Ints, effort: Floats, finds: Floats) -> tuple[Floats, Floats]:
    """The shares of effort spent and of finds made, from the highest score down. Ties are taken in proportion."""
    distinct, step = np.unique(-np.asarray(scores, dtype=float), return_inverse=True)
    scored = ~np.isnan(distinct)
    totals = (np.r_[0, np.bincount(step, np.nan_to_num(values))[scored].cumsum()] for values in (effort, finds))
    spent, found = (total / max(total[-1], 1e-300) for total in totals)
    return spent, found
