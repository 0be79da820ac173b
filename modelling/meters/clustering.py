"""From scaled weeks to profiles: PCA, the search over cluster counts, bootstrap stability and DTW k-means."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats, Ints
from ..errors import InputError
from ..fields.meters import MAX_PROFILES
from ..progress import Progress
from ..threads import in_threads
from . import dtw
from .partitions import cluster_sums, sweep, to_centres

KEPT_VARIANCE = 0.95
# A group is distinct if it comes back in resamples, and its members are clearly nearer to it than to the next.
STABLE, APART, WELL_APART = 0.75, 0.3, 0.5
_SPARE_CLUSTERS, _ROUNDS = 6, 10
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


@dataclass(frozen=True)
class Clusters:
    """`labels` are those of the weeks that were given. `silhouette` and `stability` have a value for each centre."""

    centres: Floats
    labels: Ints
    silhouette: Floats
    stability: Floats
    trials: list[Trial]
    components: int
    has_groups: bool


def is_distinct(silhouette: Floats, stability: Floats, apart: float = APART) -> Flags:
    return (silhouette >= apart) & (stability >= STABLE)


def denoise(weeks: Floats) -> tuple[Floats, int]:
    """The weeks as their leading principal components rebuild them, and how many those are."""
    mean = weeks.mean(axis=0, dtype=float)
    scores, strength, axes = np.linalg.svd(weeks - mean, full_matrices=False)
    variance = np.cumsum(strength**2)
    kept = int(np.searchsorted(variance, KEPT_VARIANCE * variance[-1])) + 1
    return (mean + (scores[:, :kept] * strength[:kept]) @ axes[:kept]).astype(np.float32), kept


def find_clusters(scaled: Floats, wanted: int, seed: int, progress: Progress) -> Clusters:
    """`wanted` is the number of clusters, or 0 to search."""
    if wanted > len(scaled):
        raise InputError(f"CLUSTERS is {wanted}, but only {len(scaled)} meters have enough data to learn from.")
    weeks, components = denoise(scaled)
    distance = np.ascontiguousarray(dtw.distances(weeks, weeks))
    most = max(min(MAX_PROFILES, len(weeks) // 2), wanted)
    partitions, resampled = _sweeps(distance, most, seed, progress) if most > 1 else ({}, [])
    if wanted > 1 and wanted not in partitions:
        raise InputError(f"The meters have fewer than {wanted} different weeks. Lower CLUSTERS, or set it to 0.")
    trials = _trials(distance, partitions, resampled, components)
    count = wanted or (max(trials, key=_preference).count if trials else 1)
    labels, centres = _refine(weeks, partitions.get(count, np.zeros(len(weeks), dtype=np.int64)))
    silhouette, stability = _by_cluster(_silhouettes(distance, labels), labels), _stability(labels, resampled)
    has_groups = any(trial.has_groups for trial in trials)
    return Clusters(centres, labels, silhouette, stability, trials, components, has_groups)


def _preference(trial: Trial) -> tuple[bool, bool, int, float]:
    """The score alone would rather halve the homes than set a small group apart, so distinct groups come first."""
    return trial.has_groups, not trial.has_strays, max(2 * trial.distinct - trial.count, 0), trial.score


def _least_size(meters: int) -> int:
    return 2 if meters < 40 else max(3, meters // 200)


def _sweeps(distance: Floats, most: int, seed: int, progress: Progress) -> tuple[dict[int, Ints], list[Resample]]:
    """For each count the best of several sweeps, and the sweeps of bootstrap samples with the meters drawn."""
    count, squared = len(distance), distance**2
    start, least_size = max(min(most + _SPARE_CLUSTERS, count // 2), most), _least_size(count)
    # The fewer the meters, the more the sweeps differ, and the less each costs.
    bootstraps = min(max(6000 // count, 20), 100)
    starts = bootstraps // 3

    def one_sweep(job: tuple[int, np.random.Generator]) -> Resample:
        number, random = job
        if number < starts:
            return np.arange(count), sweep(squared, start, least_size, random)
        # A meter drawn twice would look like a group of its own, so it counts once.
        drawn = np.unique(random.integers(count, size=count))
        return drawn, sweep(squared[drawn][:, drawn], start, max(round(0.63 * least_size), 1), random)

    sweeps = in_threads(one_sweep, list(enumerate(np.random.default_rng(seed).spawn(starts + bootstraps))), progress)

    def merit(labels: Ints) -> tuple[bool, float]:
        return np.bincount(labels).min() >= least_size, _by_cluster(_silhouettes(distance, labels), labels).mean()

    options = {k: [found[k] for _, found in sweeps[:starts] if k in found] for k in range(2, most + 1)}
    return {k: max(found, key=merit) for k, found in options.items() if found}, sweeps[starts:]


def _by_cluster(values: Floats, labels: Ints) -> Floats:
    return np.bincount(labels, values) / np.bincount(labels)


def _silhouettes(distance: Floats, labels: Ints) -> Floats:
    sizes, meters = np.bincount(labels), np.arange(len(labels))
    if len(sizes) == 1:
        return np.full(len(labels), np.nan)
    means = cluster_sums(distance, labels, len(sizes))
    own = means[labels, meters] / np.maximum(sizes[labels] - 1, 1)
    means /= sizes[:, None]
    means[labels, meters] = np.inf
    other = means.min(axis=0)
    return np.where(sizes[labels] > 1, (other - own) / np.maximum(np.maximum(own, other), 1e-12), 0.0)


def _stability(labels: Ints, resampled: list[Resample]) -> Floats:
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


def _trials(distance: Floats, partitions: dict[int, Ints], resampled: list[Resample], dimensions: int) -> list[Trial]:
    rows, meters, squared = [], len(distance), distance**2
    for count, labels in partitions.items():
        silhouettes, stability = _silhouettes(distance, labels), np.nan_to_num(_stability(labels, resampled))
        # The likelihood of round Gaussian clusters of one variance, in the dimensions that PCA kept.
        inertia = to_centres(labels, cluster_sums(squared, labels, count))[labels, np.arange(meters)].sum()
        sizes, values = np.bincount(labels), meters * dimensions
        deviance = values * (np.log(2 * np.pi * max(inertia, 1e-9) / values) + 1) - 2 * sizes @ np.log(sizes / meters)
        free = count * (dimensions + 1)
        apart = _by_cluster(silhouettes, labels) * (sizes >= _least_size(meters))
        distinct = is_distinct(apart, stability).sum()
        has_groups = 2 * distinct > count or is_distinct(apart, stability, WELL_APART).any()
        aic, bic = deviance + 2 * free, deviance + np.log(meters) * free
        rows.append((count, silhouettes.mean(), aic, bic, stability.mean(), distinct, has_groups, sizes.min() < _least_size(meters)))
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
            bool(groups), bool(strays),
            float(score),
        )
        for (count, silhouette, aic, bic, stability, distinct, groups, strays), score in zip(rows, scores, strict=True)
    ]


def _refine(weeks: Floats, labels: Ints) -> tuple[Ints, Floats]:
    """DTW k-means from these labels, with barycentres as its centres."""
    count = labels.max() + 1
    centres: Floats = cluster_sums(weeks, labels, count) / np.bincount(labels)[:, None]
    for _ in range(_ROUNDS):
        centres = dtw.barycentres(weeks, labels, centres)
        nearest = dtw.distances(weeks, centres).argmin(axis=1)
        if (nearest == labels).all() or len(np.unique(nearest)) < count:
            break
        labels = nearest
    return labels, centres
