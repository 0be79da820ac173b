"""How good a set of clusters is: silhouette, AIC, BIC and bootstrap stability."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats, Ints
from .partitions import cluster_sums, to_centres

# A group is distinct if it comes back in resamples, and its members are clearly nearer to it than to the next.
STABLE, APART, WELL_APART = 0.75, 0.3, 0.5
Resample = tuple[Ints, dict[int, Ints]]


@dataclass(frozen=True)
class Trial:
    """One number of clusters. `stability` is the mean of theirs, and `distinct` counts the distinct ones.

    `has_groups` says that most of them are distinct, or that one stands well apart. `has_strays` says
    that one is too small to be a profile.
    """

    count: int
    silhouette: float
    aic: float
    bic: float
    stability: float
    distinct: int
    has_groups: bool
    has_strays: bool
    score: float


def is_distinct(silhouette: Floats, stability: Floats, apart: float = APART) -> Flags:
    return (silhouette >= apart) & (stability >= STABLE)


def preference(trial: Trial) -> tuple[bool, bool, int, float]:
    """The score rewards any tighter fit, also a cluster of odd meters, so distinct groups come first."""
    return trial.has_groups, not trial.has_strays, max(2 * trial.distinct - trial.count, 0), trial.score


def smallest_cluster(meters: int) -> int:
    return 2 if meters < 40 else max(3, meters // 200)


def by_cluster(values: Floats, labels: Ints) -> Floats:
    return np.bincount(labels, values) / np.bincount(labels)


def meter_silhouettes(distance: Floats, labels: Ints) -> Floats:
    sizes, meters = np.bincount(labels), np.arange(len(labels))
    if len(sizes) == 1:
        return np.full(len(labels), np.nan)
    means = cluster_sums(distance, labels, len(sizes))
    own = means[labels, meters] / np.maximum(sizes[labels] - 1, 1)
    means /= sizes[:, None]
    means[labels, meters] = np.inf
    other = means.min(axis=0)
    return np.where(sizes[labels] > 1, (other - own) / np.maximum(np.maximum(own, other), 1e-12), 0.0)


def cluster_stability(labels: Ints, resampled: list[Resample]) -> Floats:
    """For each cluster, its mean Jaccard overlap with the most like cluster of each bootstrap sample."""
    count = labels.max() + 1
    total, seen = np.zeros(count), np.zeros(count)
    for drawn, found in resampled:
        if count in found:
            both = np.bincount(labels[drawn] * count + found[count], minlength=count**2).reshape(count, count)
            sizes = both.sum(axis=1)
            total += (both / (sizes[:, None] + both.sum(axis=0) - both)).max(axis=1)
            seen += sizes > 0
    return np.divide(total, seen, out=np.full(count, np.nan), where=seen > 0)


def score_trials(
    distance: Floats, partitions: dict[int, Ints], resampled: list[Resample], dimensions: int
) -> list[Trial]:
    rows, meters, squared = [], len(distance), distance**2
    for count, labels in partitions.items():
        silhouettes, stability = (
            meter_silhouettes(distance, labels),
            np.nan_to_num(cluster_stability(labels, resampled)),
        )
        # The likelihood of round Gaussian clusters of one variance, in the dimensions that PCA kept.
        inertia = to_centres(labels, cluster_sums(squared, labels, count))[labels, np.arange(meters)].sum()
        sizes, values = np.bincount(labels), meters * dimensions
        deviance = values * (np.log(2 * np.pi * max(inertia, 1e-9) / values) + 1) - 2 * sizes @ np.log(sizes / meters)
        free = count * (dimensions + 1)
        apart = by_cluster(silhouettes, labels) * (sizes >= smallest_cluster(meters))
        distinct = is_distinct(apart, stability).sum()
        has_groups = 2 * distinct > count or is_distinct(apart, stability, WELL_APART).any()
        aic, bic = deviance + 2 * free, deviance + np.log(meters) * free
        rows.append(
            (
                count,
                silhouettes.mean(),
                aic,
                bic,
                stability.mean(),
                distinct,
                has_groups,
                sizes.min() < smallest_cluster(meters),
            )
        )
    if not rows:
        return []
    merits = np.array(rows)[:, 1:5] * [1, -1, -1, 1]
    scaled = (merits - merits.min(axis=0)) / np.maximum(np.ptp(merits, axis=0), 1e-12)
    # AIC and BIC say much the same, so they share one vote.
    scores = scaled @ [1 / 3, 1 / 6, 1 / 6, 1 / 3]
    return [
        Trial(
            count,
            float(silhouette),
            float(aic),
            float(bic),
            float(stability),
            int(distinct),
            bool(groups),
            bool(strays),
            float(score),
        )
        for (count, silhouette, aic, bic, stability, distinct, groups, strays), score in zip(rows, scores, strict=True)
    ]
