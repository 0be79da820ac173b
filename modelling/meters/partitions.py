"""k-means on a matrix of squared distances, for every number of clusters in one sweep."""

import numpy as np

from ..arrays import Floats, Ints
from ..kernels import kernel

_ROUNDS = 30


def sweep(squared: Floats, most: int, least_size: int, rng: np.random.Generator) -> dict[int, Ints]:
    """The labels for each count from `most` down to 2.

    Plain k-means spends its clusters on halving the large group of homes, and leaves a small group unseen. So the
    sweep starts with too many, and each step joins the two that overlap most and lets k-means settle again.
    """
    labels = _seeded(squared, most, rng)
    sums = cluster_sums(squared, labels, labels.max() + 1)
    found = {}
    while len(sums) >= 2:
        _settle(squared, labels, sums)
        found[len(sums)] = labels.copy()
        kept, gone = _overlapping(labels, sums, least_size)
        sums[kept] += sums[gone]
        sums = np.delete(sums, gone, axis=0)
        labels[labels == gone] = kept
        labels[labels > gone] -= 1
    return found


def cluster_sums(matrix: Floats, labels: Ints, count: int) -> Floats:
    """For each cluster and each meter, the sum of the matrix over the cluster's members."""
    return ((labels == np.arange(count)[:, None]).astype(matrix.dtype) @ matrix).astype(float)


def to_centres(labels: Ints, sums: Floats) -> Floats:
    """Each meter's squared distance from each cluster's centre, with clusters as rows."""
    sizes = np.bincount(labels, minlength=len(sums))[:, None]
    inner = np.bincount(labels, sums[labels, np.arange(len(labels))], len(sums))[:, None]
    return sums / sizes - inner / (2 * sizes**2)


def _seeded(squared: Floats, count: int, rng: np.random.Generator) -> Ints:
    """k-means++."""
    seeds = [int(rng.integers(len(squared)))]
    nearest = squared[seeds[0]].astype(float)
    while len(seeds) < count and nearest.sum() > 1e-6:
        seeds.append(rng.choice(len(squared), p=nearest / nearest.sum()))
        nearest = np.minimum(nearest, squared[seeds[-1]])
    return np.unique(squared[seeds].argmin(axis=0), return_inverse=True)[1]


def _overlapping(labels: Ints, sums: Floats, least_size: int) -> tuple[int, int]:
    """The two clusters whose centres are closest for their spread. A cluster that is too small goes first."""
    sizes = np.bincount(labels, minlength=len(sums))
    between = sums @ (labels[:, None] == np.arange(len(sums))) / np.outer(sizes, sizes)
    spread = np.diag(between) / 2
    apart = between - spread - spread[:, None]
    np.fill_diagonal(apart, np.inf)
    if sizes.min() < least_size:
        return int(apart[sizes.argmin()].argmin()), int(sizes.argmin())
    one, other = np.unravel_index((apart / (spread + spread[:, None] + 1e-9)).argmin(), apart.shape)
    return int(one), int(other)


@kernel
def _settle(squared: Floats, labels: Ints, sums: Floats) -> None:
    """Lloyd's rounds, in place. Only a meter that moves costs a pass over the others."""
    clusters, count = sums.shape
    for _ in range(_ROUNDS):
        sizes, inner = np.zeros(clusters), np.zeros(clusters)
        for meter in range(count):
            sizes[labels[meter]] += 1
            inner[labels[meter]] += sums[labels[meter], meter]
        best, nearest = labels.copy(), np.full(count, np.inf)
        for cluster in range(clusters):
            share, offset = 1 / sizes[cluster], inner[cluster] / (2 * sizes[cluster] ** 2)
            for meter in range(count):
                distance = sums[cluster, meter] * share - offset
                if distance < nearest[meter]:
                    best[meter], nearest[meter] = cluster, distance
        moved = 0
        for meter in range(count):
            old, new = labels[meter], best[meter]
            if old != new and sizes[old] > 1:
                for other in range(count):
                    sums[old, other] -= squared[meter, other]
                    sums[new, other] += squared[meter, other]
                labels[meter], moved = new, moved + 1
                sizes[old], sizes[new] = sizes[old] - 1, sizes[new] + 1
        if moved <= count // 300:
            break
