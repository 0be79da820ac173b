"""Gradient boosting for any loss, from a given starting point, with several outputs per leaf.

scikit-learn's booster takes no starting point and grows a tree per output; the tests compare the two.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .arrays import Floats, Ints
from .coding import Codes
from .kernels import kernel
from .progress import Progress
from .trees import Tree, Trees

# From some rows and their outputs so far: the loss's negative gradient and its curvature.
Loss = Callable[[Ints, Floats], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Boosting:
    """`min_gain` is on the scale of a chi-squared statistic: splits that chance explains are not made."""

    rounds: int
    depth: int
    ridge: float
    min_gain: float
    rate: float = 0.1
    row_share: float = 0.6
    feature_share: float = 0.5


def boost(codes: Codes, start: Floats, loss: Loss, settings: Boosting, seed: int, progress: Progress) -> Trees:
    rng = np.random.default_rng(seed)
    count, features = codes.shape
    outputs = start.shape[1]
    codes, so_far = np.ascontiguousarray(codes), start.astype(np.float32)
    bins = int(codes.max(initial=0)) + 1
    trees = []
    for done in range(settings.rounds if features else 0):
        progress.update(done / settings.rounds)
        rows = np.flatnonzero(rng.random(count, dtype=np.float32) < settings.row_share)
        columns = np.sort(rng.permutation(features)[: int(np.ceil(features * settings.feature_share))])
        slopes = np.concatenate(loss(rows, so_far.take(rows, axis=0)), axis=1, dtype=np.float32)
        feature, cut, children, value = _grow(
            codes, rows, columns, slopes, bins, settings.depth, settings.ridge, settings.min_gain
        )
        if len(feature) > 1:
            trees.append((feature, cut, children, value * settings.rate))
            so_far += Trees.joined(features, outputs, trees[-1:]).evaluate(codes)[0]
    return Trees.joined(features, outputs, trees)


@kernel
def _grow(
    codes: Codes, rows: Ints, columns: Ints, slopes: Floats, bins: int, depth: int, ridge: float, min_gain: float
) -> Tree:
    """One tree, level by level. `slopes` holds each row's gradients, then its curvatures."""
    width = slopes.shape[1]
    outputs, most = width // 2, 2 ** (depth + 1) - 1
    feature, cut = np.zeros(most, dtype=np.int32), np.zeros(most, dtype=np.int32)
    children = np.empty((most, 2), dtype=np.int32)
    for node in range(most):
        children[node, 0] = children[node, 1] = node
    sums = np.zeros((most, width))
    for row in range(len(rows)):
        for part in range(width):
            sums[0, part] += slopes[row, part]
    at = np.zeros(len(rows), dtype=np.int32)
    left = np.zeros(width)
    first, nodes = 0, 1
    for _ in range(depth):
        histograms = np.zeros((nodes - first, len(columns), bins, width))
        for row in range(len(rows)):
            node = at[row]
            node = at[row] = children[node, int(codes[rows[row], feature[node]] > cut[node])]
            if node >= first:
                for place in range(len(columns)):
                    code = codes[rows[row], columns[place]]
                    for part in range(width):
                        histograms[node - first, place, code, part] += slopes[row, part]
        level_end = nodes
        for node in range(first, level_end):
            best = min_gain
            for place in range(len(columns)):
                left[:] = 0
                for code in range(bins - 1):
                    gain = 0.0
                    for part in range(width):
                        left[part] += histograms[node - first, place, code, part]
                    for output in range(outputs):
                        pull, weight = sums[node, output], sums[node, outputs + output]
                        left_pull, left_weight = left[output], left[outputs + output]
                        gain += left_pull**2 / (left_weight + ridge) - pull**2 / (weight + ridge)
                        gain += (pull - left_pull) ** 2 / (weight - left_weight + ridge)
                    if gain > best:
                        best, feature[node], cut[node] = gain, columns[place], code
                        for part in range(width):
                            sums[nodes, part], sums[nodes + 1, part] = left[part], sums[node, part] - left[part]
            if best > min_gain:
                children[node, 0], children[node, 1] = nodes, nodes + 1
                nodes += 2
        first = level_end
        if first == nodes:
            break
    value = np.empty((nodes, outputs))
    for node in range(nodes):
        for output in range(outputs):
            value[node, output] = sums[node, output] / (sums[node, outputs + output] + ridge)
    return feature[:nodes], cut[:nodes], children[:nodes], value
