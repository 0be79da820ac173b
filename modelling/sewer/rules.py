"""From probabilities to one class per pipe."""

import numpy as np

from ..arrays import Floats, Ints
from .metrics import grouping, pipe_errors, root_mean_square
from .sample import class_probabilities

_CANDIDATES = np.arange(0.02, 0.99, 0.01)


def by_shares(worse: Floats, floor: Ints, tie_break: Ints) -> Ints:
    """Classes whose counts match the expected shares, with no pipe better than its `floor`."""
    classes = floor.copy()
    for level in reversed(range(worse.shape[1])):
        free = np.flatnonzero(classes <= level)
        wanted = round(worse[:, level].sum()) - (len(classes) - len(free))
        if wanted > 0:
            chances = worse[free, level]
            cut = np.partition(chances, -wanted)[-wanted]
            above, tied = free[chances > cut], free[chances == cut]
            classes[above] = level + 1
            classes[tied[np.argsort(tie_break[tied], kind="stable")[: wanted - len(above)]]] = level + 1
    return classes


def by_thresholds(worse: Floats, thresholds: Floats) -> Ints:
    """The worst class whose threshold is reached. As the chances only rise with age, so does the class."""
    return np.asarray(((worse >= thresholds) * np.arange(1, worse.shape[1] + 1)).max(axis=1))


def detection_thresholds(worse: Floats) -> Floats:
    """The thresholds with the lowest K_Pipe that the probabilities themselves expect.

    No grade is used, so held-out pipes can set the thresholds and still be scored by them.
    """
    levels = worse.shape[1]
    chances = class_probabilities(worse) @ grouping(levels + 1)
    cells = len(_CANDIDATES) + 1
    first, last = (np.searchsorted(_CANDIDATES, worse[:, level], side="right") for level in (0, -1))
    mass = np.stack([np.bincount(first * cells + last, column, cells**2) for column in chances.T], axis=-1)
    below = mass.reshape(cells, cells, 3).cumsum(axis=0).cumsum(axis=1)
    not_poor = np.broadcast_to(below[-1, :-1], below[:-1, :-1].shape)
    good = below[:-1, :-1] if levels > 1 else not_poor
    errors = root_mean_square(pipe_errors(np.stack([good, not_poor - good, below[-1, -1] - not_poor], axis=-1)))
    # The rule exists to miss fewer poor pipes, so it never marks fewer than there are.
    errors[:, 1:][:, np.quantile(worse[:, -1], 1 - worse[:, -1].mean()) < _CANDIDATES[1:]] = np.inf
    best_first, best_last = np.unravel_index(np.argmin(errors), errors.shape)
    thresholds = np.full(levels, 0.5)
    thresholds[0] = _CANDIDATES[best_first]
    thresholds[-1] = _CANDIDATES[best_last]
    return thresholds


def voting_thresholds(worse: Floats, vote_factors: Floats) -> Floats:
    """Thresholds that put as many pipes in each class as a weighted vote does, which could heal with age."""
    votes = (class_probabilities(worse) * vote_factors).argmax(axis=1)
    cuts = [np.quantile(chances, np.mean(votes <= level)) for level, chances in enumerate(worse.T)]
    return np.clip(cuts, 1e-6, 1)
