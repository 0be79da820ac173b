"""What the log said of a pipe and its surroundings at the end of a given year."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..break_course import RECENCY
from ..progress import Progress
from .baseline import Expected, frailty_shapes

# The share of its weight that a break on a former pipe keeps a year later.
_FORMER_MEMORY = 0.95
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


def history_at(expected: Expected, shape: float, life: Ints, origin: Ints, progress: Progress) -> History:
    """For each life, from the years up to its `origin` and no later ones."""
    data = expected.data
    lives, around = data.lives, data.surroundings
    signals = np.zeros((len(life), len(around.spreads) + 3))
    shapes = frailty_shapes(shape * _TIGHTENING, data.of_whole_pipe(lives.km)[life])
    seen, due, recent = np.zeros((3, len(lives)))
    for year, expected_then in zip(data.records.years, expected.by_year, strict=True):
        progress.check()
        broke = data.life[data.year == year]
        due += expected_then
        recent *= RECENCY
        for counts in (seen, recent):
            np.add.at(counts, broke, 1.0)
        asked = np.flatnonzero(origin == year)
        if not len(asked):
            continue
        groups, rows, prior = lives.group[life[asked]], lives.first[life[asked]], shapes[asked]
        own_seen, own_due, own_recent = (np.bincount(lives.group, values)[groups] for values in (seen, due, recent))
        signals[asked, RECENT] = np.log1p(own_recent / (prior + own_seen))
        shapes[asked] += own_seen
        # By feature, so that a lined pipe's earlier life is not its own neighbour.
        by_row = np.column_stack([np.bincount(lives.first, values) for values in (seen, due)]).astype(np.float32)
        # From the widest circle in, each is judged against what the wider ones already explain.
        explained = np.ones(len(asked))
        for column, (spread, belief) in enumerate(zip(around.spreads, _NEARBY_PRIORS, strict=True), NEARBY.start):
            progress.check()
            near_seen, near_due = spread.around(by_row, rows).T
            excess = (near_seen + belief) / (near_due * explained + belief)
            signals[asked, column] = np.log(excess)
            explained *= excess
        signals[asked, OWN] = np.log((prior + own_seen) / (prior + own_due * explained))
        signals[asked, -1] = np.log1p(around.former_breaks(year, rows, _FORMER_MEMORY))
    return History(signals, shapes)
