"""Decision trees as plain arrays, and the one evaluator that serves every tree method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Floats, Ints
from .coding import Codes
from .kernels import kernel

# Each node's feature, cut, children and value, with the nodes numbered from 0.
Tree = tuple[Ints, Ints, Ints, Floats]
_BLOCK = 256
# Far beyond any grown tree. A forged one could be a single chain, which every row would walk.
_DEEPEST = 1000


@dataclass(frozen=True)
class Trees:
    """Trees whose outputs add up.

    A row goes to a node's second child if its code in `feature` is above `cut`. A leaf is its own child.
    Inner nodes have a `value` too, which is what lets an output be traced back to the features.
    """

    features: int
    roots: Ints
    feature: Ints
    cut: Ints
    children: Ints
    value: Floats

    def __post_init__(self) -> None:
        # The kernels check no bounds, and these arrays may come from a file.
        nodes = len(self.value)
        own = np.arange(nodes)[:, None]
        sound = (
            self.value.ndim == 2
            and self.value.shape[1] >= 1
            and self.roots.ndim == 1
            and self.feature.shape == self.cut.shape == (nodes,)
            and self.children.shape == (nodes, 2)
            and all(array.dtype == np.int32 for array in (self.roots, self.feature, self.cut, self.children))
            and self.value.dtype == np.float32
            and np.isfinite(self.value).all()
            and ((self.roots >= 0) & (self.roots < nodes)).all()
            and ((self.feature >= 0) & (self.feature < self.features)).all()
            and ((self.children > own).all(axis=1) | (self.children == own).all(axis=1)).all()
            and (self.children < nodes).all()
            and (np.bincount(np.r_[self.roots, self.children[self.children > own]], minlength=1) <= 1).all()
            and self._is_shallow()
        )
        if not sound:
            raise ValueError("the trees are not sound")

    def _is_shallow(self) -> bool:
        level = self.roots
        for _ in range(_DEEPEST if len(self.value) > _DEEPEST else 0):
            level = self.children[level[self.children[level, 0] != level]].ravel()
            if not len(level):
                return True
        return len(self.value) <= _DEEPEST

    @classmethod
    def joined(cls, features: int, outputs: int, trees: Sequence[Tree]) -> "Trees":
        roots = np.cumsum([0, *(len(tree[0]) for tree in trees)])[:-1]

        def stacked(parts: list[Any], shape: tuple[int, ...], dtype: type) -> Any:
            return np.concatenate([np.empty(shape), *parts], dtype=dtype, casting="unsafe")

        return cls(
            features,
            roots.astype(np.int32),
            stacked([tree[0] for tree in trees], (0,), np.int32),
            stacked([tree[1] for tree in trees], (0,), np.int32),
            stacked([tree[2] + root for tree, root in zip(trees, roots, strict=True)], (0, 2), np.int32),
            stacked([tree[3] for tree in trees], (0, outputs), np.float32),
        )

    def evaluate(self, codes: Codes) -> tuple[Floats, Floats]:
        """Each row's outputs, and how much each feature moved the last of them."""
        return _evaluate(self._checked(codes), self.roots, self.feature, self.cut, self.children, self.value)

    def sweep(self, codes: Codes, swept: int, size: int) -> Floats:
        """The outputs (row, code, output) with one feature set to each code below `size` in turn."""
        arrays = self.roots, self.feature, self.cut, self.children, self.value
        return _sweep(self._checked(codes), *arrays, swept, size).cumsum(axis=1)[:, :size]

    def minimal_depths(self) -> Floats:
        """Per tree and feature, the depth of its first split; the tree's own depth where it has none."""
        depths = np.full((len(self.roots), self.features), np.inf)
        tree, node, depth = np.arange(len(self.roots)), self.roots, 0
        height = np.zeros(len(self.roots))
        while len(node):
            height[tree] = depth
            inner = self.children[node, 0] != node
            tree, node = tree[inner], node[inner]
            np.minimum.at(depths, (tree, self.feature[node]), depth)
            tree, node, depth = tree.repeat(2), self.children[node].ravel(), depth + 1
        return np.minimum(depths, height[:, None])

    def _checked(self, codes: Codes) -> Codes:
        if codes.shape[1] != self.features:
            raise ValueError("the trees were grown on other features")
        return np.ascontiguousarray(codes)


@kernel
def _evaluate(
    codes: Codes, roots: Ints, feature: Ints, cut: Ints, children: Ints, value: Floats
) -> tuple[Floats, Floats]:
    rows, outputs = len(codes), value.shape[1]
    total = np.zeros((rows, outputs))
    moved = np.zeros(codes.shape, dtype=np.float32)
    at = np.empty(_BLOCK, dtype=np.uint32)
    last = value[:, outputs - 1].copy()
    # A block of rows descends level by level, without a branch for the processor to mispredict.
    for first in range(0, rows, _BLOCK):
        block, block_moved, block_total = codes[first : first + _BLOCK], moved[first:], total[first:]
        for root in roots:
            at[:] = root
            descending = True
            while descending:
                descending = False
                for row in range(len(block)):
                    node = at[row]
                    column = np.uint32(feature[node])
                    child = np.uint32(children[node, np.uint32(block[row, column] > cut[node])])
                    block_moved[row, column] += last[child] - last[node]
                    descending |= np.uint32(children[child, 0]) != child
                    at[row] = child
            for output in range(outputs):
                for row in range(len(block)):
                    block_total[row, output] += value[at[row], output]
    return total, moved


@kernel
def _sweep(
    codes: Codes, roots: Ints, feature: Ints, cut: Ints, children: Ints, value: Floats, swept: int, size: int
) -> Floats:
    """Steps in the outputs from one code to the next. A row follows both sides of each split on `swept`."""
    steps = np.zeros((len(codes), size + 1, value.shape[1]))
    waiting = np.empty((size + 1, 3), dtype=np.int64)
    for first in range(0, len(codes), _BLOCK):
        for root in roots:
            for row in range(first, min(first + _BLOCK, len(codes))):
                node, low, high, count = np.int64(root), 0, size, 0
                while True:
                    if children[node, 0] == node:
                        for output in range(value.shape[1]):
                            steps[row, low, output] += value[node, output]
                            steps[row, high, output] -= value[node, output]
                        if count == 0:
                            break
                        count -= 1
                        node, low, high = waiting[count, 0], waiting[count, 1], waiting[count, 2]
                    elif feature[node] != swept:
                        node = children[node, int(codes[row, feature[node]] > cut[node])]
                    elif low <= cut[node] < high - 1:
                        waiting[count, 0], waiting[count, 1], waiting[count, 2] = children[node, 1], cut[node] + 1, high
                        count += 1
                        node, high = children[node, 0], cut[node] + 1
                    else:
                        node = children[node, int(low > cut[node])]
    return steps
