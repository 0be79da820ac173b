"""How well a score puts the pipes that matter first."""

import numpy as np
import pandas as pd

from .arrays import Flags, Floats, Ints


def auc(positive: Flags, scores: Floats | Ints) -> float:
    """The area under the ROC curve; NaN with only one kind of row. Importing scikit-learn for it costs a second."""
    hits, misses = int(positive.sum()), int((~positive).sum())
    if not hits or not misses:
        return np.nan
    ranks = pd.Series(scores).rank().to_numpy()
    return float((ranks[positive].sum() - hits * (hits + 1) / 2) / (hits * misses))


def capture_curve(scores: Floats | Ints, effort: Floats, finds: Floats) -> tuple[Floats, Floats]:
    """The shares of effort spent and of finds made, from the highest score down. Ties are taken in proportion."""
    totals = pd.DataFrame({"effort": effort, "finds": finds}).groupby(-np.asarray(scores, dtype=float)).sum()
    spent, found = (np.r_[0, totals[name].cumsum()] / max(totals[name].sum(), 1e-300) for name in totals)
    return spent, found
