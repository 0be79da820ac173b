"""Breiman's random forest on coded traits.

Counting codes needs no sorting, which is where scikit-learn's forest spends its time; the tests compare the two.
"""

from dataclasses import dataclass

import numpy as np

from .arrays import Floats, Ints
from .coding import Codes
from .kernels import kernel
from .progress import Progress
from .threads import in_threads
from .trees import Trees

_DRAWS = 10_007


@dataclass(frozen=True)
class Bagging:
    """A split is the best by Gini among `mtry` traits. A node with fewer than `node_size` rows is not split."""

    trees: int
    mtry: int
    node_size: int


def grow_forest(
    codes: Codes, labels: Ints, weights: Floats, classes: int, settings: Bagging, seed: int, progress: Progress
) -> Trees:
    """Every node holds its rows' weighted shares of the classes."""
    codes, small = np.ascontiguousarray(codes), labels.astype(np.uint8)

    def grow(number: int) -> tuple[Ints, Ints, Ints, Floats]:
        rng = np.random.default_rng([seed, number])
        drawn = np.bincount(rng.integers(len(codes), size=len(codes)), minlength=len(codes))
        rows, limits = np.flatnonzero(drawn), (settings.mtry, settings.node_size)
        return grow_tree(codes[rows], small[rows], (drawn * weights)[rows], classes, *limits, rng.random(_DRAWS))

    return Trees.joined(codes.shape[1], classes, in_threads(grow, range(settings.trees), progress))


@kernel
def grow_tree(
    codes: Codes, labels: Codes, weights: Floats, classes: int, mtry: int, node_size: int, draws: Floats
) -> tuple[Ints, Ints, Ints, Floats]:
    """The rows are reordered in place, so that each node's lie together."""
    count, features = codes.shape
    most = 2 * count
    feature, cut = np.zeros(most, dtype=np.int32), np.zeros(most, dtype=np.int32)
    children, value = np.empty((most, 2), dtype=np.int32), np.zeros((most, classes))
    histograms, order = np.zeros((min(mtry, features), 256, classes)), np.arange(features)
    sizes = np.array([codes[:, column].max() + 1 for column in range(features)])
    waiting, nodes, drawn = [(0, 0, count)], 1, 0
    while waiting:
        node, first, last = waiting.pop()
        children[node, 0] = children[node, 1] = node
        sums = value[node]
        for row in range(first, last):
            sums[labels[row]] += weights[row]
        total, best = sums.sum(), 0.0
        for place in range(features):
            other = place + int(draws[drawn % len(draws)] * (features - place))
            order[place], order[other], drawn = order[other], order[place], drawn + 1
        # More traits are tried only where the first have no split at all.
        for tried in range(0, features if last - first >= node_size and sums.max() < total else 0, mtry):
            columns = order[tried : tried + mtry]
            for row in range(first, last):
                for place in range(len(columns)):
                    histograms[place, codes[row, columns[place]], labels[row]] += weights[row]
            for place in range(len(columns)):
                purity, at = _best_cut(histograms[place, : sizes[columns[place]]], sums, total)
                if purity > best:
                    best, feature[node], cut[node] = purity, columns[place], at
            if best > 0:
                break
        sums /= total
        if best > 0:
            middle = _part(codes, labels, weights, first, last, feature[node], cut[node])
            children[node, 0], children[node, 1] = nodes, nodes + 1
            waiting.append((nodes, first, middle))
            waiting.append((nodes + 1, middle, last))
            nodes += 2
    return feature[:nodes].copy(), cut[:nodes].copy(), children[:nodes].copy(), value[:nodes].copy()


@kernel
def _best_cut(histogram: Floats, sums: Floats, total: float) -> tuple[float, int]:
    """The highest purity of two sides, and the cut midway between their codes. It empties the histogram."""
    left, left_total, before, best, cut = np.zeros(len(sums)), 0.0, 0, 0.0, 0
    for code in range(len(histogram)):
        here = 0.0
        for label in range(len(sums)):
            here += histogram[code, label]
        if here == 0:
            continue
        on_left, on_right = 0.0, 0.0
        for label in range(len(sums)):
            on_left += left[label] ** 2
            on_right += (sums[label] - left[label]) ** 2
            left[label] += histogram[code, label]
            histogram[code, label] = 0
        purity = on_left / max(left_total, 1e-300) + on_right / max(total - left_total, here)
        if left_total > 0 and purity > best:
            best, cut = purity, (before + code) // 2
        left_total, before = left_total + here, code
    return best, cut


@kernel
def _part(codes: Codes, labels: Codes, weights: Floats, first: int, last: int, feature: int, cut: int) -> int:
    """Moves the rows above the cut to the end, and gives the first of them."""
    while True:
        while first < last and codes[first, feature] <= cut:
            first += 1
        while first < last and codes[last - 1, feature] > cut:
            last -= 1
        if first == last:
            return first
        for column in range(codes.shape[1]):
            codes[first, column], codes[last - 1, column] = codes[last - 1, column], codes[first, column]
        labels[first], labels[last - 1] = labels[last - 1], labels[first]
        weights[first], weights[last - 1] = weights[last - 1], weights[first]
