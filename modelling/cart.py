"""Classification trees split by Gini impurity, and Breiman's forest of them, on coded traits.

Counting codes needs no sorting, which is where scikit-learn's trees spend their time; the tests compare the two.
"""

from dataclasses import astuple, dataclass

import numpy as np

from .arrays import Flags, Floats, Ints
from .coding import Codes
from .kernels import kernel
from .progress import Progress
from .threads import in_threads
from .trees import Tree

_DRAWS, _NO_GAIN = 1009, 1e-9


@dataclass(frozen=True)
class Growth:
    """A split is the best among `tried` random traits. It needs `node_size` rows, and leaves `leaf` on each side."""

    tried: int = 1000
    depth: int = 200
    node_size: int = 2
    leaf: int = 1


def grow_tree(
    codes: Codes, labels: Ints | Flags, weights: Floats, classes: int, growth: Growth, rng: np.random.Generator
) -> Tree:
    """Every node holds its rows' weighted shares of the classes. Rows without weight are left out."""
    rows = np.flatnonzero(weights)
    own = codes.take(rows, axis=0), labels[rows].astype(np.uint8), weights[rows].astype(float)
    return _grow(*own, classes, rng.random(_DRAWS), *astuple(growth))


def grow_forest(
    codes: Codes,
    labels: Ints | Flags,
    weights: Floats,
    classes: int,
    growth: Growth,
    count: int,
    seed: int,
    progress: Progress,
) -> list[Tree]:
    """Trees whose outputs add up to their mean shares of the classes."""

    def grow(number: int) -> Tree:
        rng = np.random.default_rng([seed, number])
        drawn = np.bincount(rng.integers(len(codes), size=len(codes)), minlength=len(codes))
        feature, cut, children, shares = grow_tree(codes, labels, drawn * weights, classes, growth, rng)
        return feature, cut, children, shares / count

    return in_threads(grow, range(count), progress)


@kernel
def _grow(
    codes: Codes,
    labels: Codes,
    weights: Floats,
    classes: int,
    draws: Floats,
    tried: int,
    depth: int,
    node_size: int,
    leaf: int,
) -> Tree:
    """The rows are reordered in place, so that each node's lie together."""
    count, features = codes.shape
    most = 2 * min(2 ** min(depth, 30), count // leaf + 1)
    feature, cut = np.zeros(most, dtype=np.int32), np.zeros(most, dtype=np.int32)
    children, value = np.empty((most, 2), dtype=np.int32), np.zeros((most, classes))
    # Each code's weight in each class, and then its number of rows.
    histograms, order = np.zeros((min(tried, features), 256, classes + 1)), np.arange(features)
    sizes = np.array([codes[:, column].max() + 1 for column in range(features)])
    waiting, nodes, drawn = [(0, 0, count, 0)], 1, 0
    while waiting:
        node, first, last, level = waiting.pop()
        children[node, 0] = children[node, 1] = node
        sums = value[node]
        for row in range(first, last):
            sums[labels[row]] += weights[row]
        total, best = sums.sum(), 0.0
        may_split = level < depth and last - first >= max(node_size, 2 * leaf) and sums.max() < total
        for place in range(features if may_split and tried < features else 0):
            other = place + int(draws[drawn % len(draws)] * (features - place))
            order[place], order[other], drawn = order[other], order[place], drawn + 1
        # More traits are tried only where the first have no split at all.
        for start in range(0, features if may_split else 0, tried):
            columns = order[start : start + tried]
            for row in range(first, last):
                for place in range(len(columns)):
                    code = codes[row, columns[place]]
                    histograms[place, code, labels[row]] += weights[row]
                    histograms[place, code, classes] += 1
            for place in range(len(columns)):
                gain, at = _best_cut(histograms[place, : sizes[columns[place]]], sums, total, leaf, last - first - leaf)
                if gain > best + _NO_GAIN * total:
                    best, feature[node], cut[node] = gain, columns[place], at
            if best > 0:
                break
        sums /= total
        if best > 0:
            middle = _part(codes, labels, weights, first, last, feature[node], cut[node])
            children[node, 0], children[node, 1] = nodes, nodes + 1
            waiting.append((nodes, first, middle, level + 1))
            waiting.append((nodes + 1, middle, last, level + 1))
            nodes += 2
    return feature[:nodes].copy(), cut[:nodes].copy(), children[:nodes].copy(), value[:nodes].copy()


@kernel
def _best_cut(histogram: Floats, sums: Floats, total: float, fewest: int, most: int) -> tuple[float, int]:
    """The greatest fall in impurity with `fewest` to `most` rows on the left, and its cut. It empties the histogram."""
    classes = len(sums)
    left, left_total, left_rows, before, best, cut = np.zeros(classes), 0.0, 0.0, 0, 0.0, 0
    for code in range(len(histogram)):
        if histogram[code, classes] == 0:
            continue
        if fewest <= left_rows <= most and left_total < total:
            gain = 0.0
            for label in range(classes):
                gain += (left[label] - left_total * sums[label] / total) ** 2
            gain *= total / (left_total * (total - left_total))
            if gain > best:
                best, cut = gain, (before + code) // 2
        for label in range(classes):
            left[label] += histogram[code, label]
            left_total += histogram[code, label]
            histogram[code, label] = 0
        left_rows, before = left_rows + histogram[code, classes], code
        histogram[code, classes] = 0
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
