"""What the log said of a pipe and its surroundings at the end of a given year."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from .baseline import Expected, frailty_shapes

# The share of its weight that a break keeps a year later: as a recent one, and as one on a former pipe.
RECENCY, _FORMER_MEMORY = 0.7, 0.95
# Breaks' worth of belief that the quarter, the contract and the street are ordinary.
_NEARBY_PRIORS = (4.0, 2.0, 2.0)
# The surroundings explain part of the spread between pipes, which leaves a tighter frailty.
_TIGHTENING = 1.6
OWN, RECENT, SAME_CONTRACT, NEARBY = 0, 1, 3, slice(2, None)


@dataclass(frozen=True)
class History:
    """`signals` are logarithms, 0 where nothing is known: own frailty, recent breaks, each of the surroundings, and
    breaks on former pipes. `shapes` are those of the gamma posterior of the frailty.
    """

    signals: Floats
    shapes: Floats


def history_at(expected: Expected, shape: float, life: Ints, origin: Ints) -> History:
    """For each life, from the years up to its `origin` and no later ones."""
    data = expected.data
    lives, around = data.lives, data.surroundings
    signals = np.zeros((len(life), len(around.spreads) + 3))
    shapes = frailty_shapes(shape * _TIGHTENING, data.of_whole_pipe(lives.km)[life])
    seen, due, recent = np.zeros((3, len(lives)))
    for year, expected_then in zip(data.records.years, expected.by_year, strict=True):
        counts = data.counts(year, year)
        seen, due, recent = seen + counts, due + expected_then, recent * RECENCY + counts
        asked = np.flatnonzero(origin == year)
        if not len(asked):
            continue
        groups, rows, prior = lives.group[life[asked]], lives.row[life[asked]], shapes[asked]
        own_seen, own_due, own_recent = (np.bincount(lives.group, values)[groups] for values in (seen, due, recent))
        signals[asked, RECENT] = np.log1p(own_recent / (prior + own_seen))
        shapes[asked] += own_seen
        # By row, so that a lined pipe's earlier life is not its own neighbour.
        by_row = np.column_stack([np.bincount(lives.row, values) for values in (seen, due)]).astype(np.float32)
        # From the widest circle in, each is judged against what the wider ones already explain.
        explained = np.ones(len(asked))
        for column, (spread, belief) in enumerate(zip(around.spreads, _NEARBY_PRIORS, strict=True), NEARBY.start):
            near_seen, near_due = spread.around(by_row, rows).T
            excess = (near_seen + belief) / (near_due * explained + belief)
            signals[asked, column] = np.log(excess)
            explained *= excess
        signals[asked, OWN] = np.log((prior + own_seen) / (prior + own_due * explained))
        signals[asked, -1] = np.log1p(around.former_breaks(year, rows, _FORMER_MEMORY))
    return History(signals, shapes)
