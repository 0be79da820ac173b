"""A classification tree on coded features, split by Gini impurity.

scikit-learn's sorts at every node, and importing it takes longer than a small town's whole comparison.
The tests compare the two.
"""

import numpy as np

from ..arrays import Flags, Floats, Ints
from ..coding import Codes
from ..kernels import kernel

# As `Trees.joined` takes it: each node's feature, cut, children and value.
Tree = tuple[Ints, Ints, Ints, Floats]
_CODES, _NO_GAIN = 256, 1e-9


def grow_tree(
    codes: Codes,
    broke: Flags,
    weights: Floats,
    rng: np.random.Generator,
    depth: int = 64,
    leaf: int = 1,
    tried: int = 0,
) -> Tree:
    """Its values are the weighted shares of breaks. Rows without weight are left out, and a leaf has `leaf` or more.

    Each split is the best on `tried` random features, by default on all; more are tried until one varies.
    """
    rows, features = np.flatnonzero(weights), codes.shape[1]
    most = 2 * min(2**depth, len(rows) // leaf + 1)
    draws = rng.random((most, features))
    return _grow(codes, weights * broke, weights.astype(float), rows, depth, leaf, tried or features, draws)


@kernel
def _grow(
    codes: Codes, broken: Floats, weights: Floats, rows: Ints, depth: int, leaf: int, tried: int, draws: Floats
) -> Tree:
    """Each node has a stretch of `rows`, which a split divides in place."""
    most, features = draws.shape
    feature, cut, value = np.zeros(most, dtype=np.int32), np.zeros(most, dtype=np.int32), np.zeros((most, 1))
    children, stretch = np.empty((most, 2), dtype=np.int32), np.zeros((most, 3), dtype=np.int64)
    order, sums = np.arange(features), np.zeros((_CODES, 3))
    stretch[0, 1], node, nodes = len(rows), 0, 1
    while node < nodes:
        start, stop, level = stretch[node, 0], stretch[node, 1], stretch[node, 2]
        own, breaks, total = rows[start:stop], 0.0, 0.0
        for row in own:
            breaks, total = breaks + broken[row], total + weights[row]
        value[node, 0], children[node, 0], children[node, 1] = breaks / total, node, node
        best, varied = 0.0, 0
        for place in range(features if level < depth and len(own) >= 2 * leaf and 0 < breaks < total else 0):
            pick = place + int(draws[node, place] * (features - place))
            order[place], order[pick] = order[pick], order[place]
            gain, at = _best_cut(codes[:, order[place]], own, broken, weights, breaks, total, leaf, sums)
            if gain > best + _NO_GAIN * total:
                best, feature[node], cut[node] = gain, order[place], at
            varied += gain >= 0
            if varied and place + 1 >= tried:
                break
        if best > 0:
            middle = start
            for index in range(start, stop):
                row = rows[index]
                rows[index], rows[middle] = rows[middle], row
                middle += codes[row, feature[node]] <= cut[node]
            for side, (first, last) in enumerate(((start, middle), (middle, stop))):
                children[node, side], stretch[nodes, 0], stretch[nodes, 1] = nodes, first, last
                stretch[nodes, 2] = level + 1
                nodes += 1
        node += 1
    return feature[:nodes], cut[:nodes], children[:nodes], value[:nodes]


@kernel
def _best_cut(
    codes: Codes, rows: Ints, broken: Floats, weights: Floats, breaks: float, total: float, leaf: int, sums: Floats
) -> tuple[float, int]:
    """The fall in impurity, or -1 where all rows have one code, and the cut. `sums` is left as zeros, as it came."""
    low, high = _CODES, 0
    for row in rows:
        code = codes[row]
        sums[code, 0] += broken[row]
        sums[code, 1] += weights[row]
        sums[code, 2] += 1
        low, high = min(low, code), max(high, code)
    best, cut, previous = 0.0 if low < high else -1.0, 0, low
    left_breaks = left_total = left_rows = 0.0
    for code in range(low, high + 1):
        if sums[code, 2]:
            if leaf <= left_rows <= len(rows) - leaf and left_total < total:
                gain = (left_breaks - left_total * breaks / total) ** 2 * total / (left_total * (total - left_total))
                if gain > best:
                    best, cut = gain, (previous + code) // 2
            left_breaks += sums[code, 0]
            left_total += sums[code, 1]
            left_rows += sums[code, 2]
            sums[code, 0] = sums[code, 1] = sums[code, 2] = 0
            previous = code
    return best, cut
