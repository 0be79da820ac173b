"""From scaled weeks to profiles: PCA, the search over cluster counts, bootstrap stability and DTW k-means."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..errors import InputError
from ..fields.meters import MAX_PROFILES
from ..progress import Progress
from ..threads import in_threads
from . import dtw
from .partitions import cluster_sums, sweep
from .scores import (
    Resample,
    Trial,
    by_cluster,
    cluster_stability,
    meter_silhouettes,
    preference,
    score_trials,
    smallest_cluster,
)

KEPT_VARIANCE = 0.95
_SPARE_CLUSTERS, _ROUNDS = 6, 10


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
    trials = score_trials(distance, partitions, resampled, components)
    count = wanted or (max(trials, key=preference).count if trials else 1)
    labels, centres = _refine(weeks, partitions.get(count, np.zeros(len(weeks), dtype=np.int64)))
    silhouette, stability = (
        by_cluster(meter_silhouettes(distance, labels), labels),
        cluster_stability(labels, resampled),
    )
    has_groups = any(trial.has_groups for trial in trials)
    return Clusters(centres, labels, silhouette, stability, trials, components, has_groups)


def _sweeps(distance: Floats, most: int, seed: int, progress: Progress) -> tuple[dict[int, Ints], list[Resample]]:
    """For each count the best of several sweeps, and the sweeps of bootstrap samples with the meters drawn."""
    count, squared = len(distance), distance**2
    start, least_size = max(min(most + _SPARE_CLUSTERS, count // 2), most), smallest_cluster(count)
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
        return np.bincount(labels).min() >= least_size, by_cluster(meter_silhouettes(distance, labels), labels).mean()

    options = {k: [found[k] for _, found in sweeps[:starts] if k in found] for k in range(2, most + 1)}
    return {k: max(found, key=merit) for k, found in options.items() if found}, sweeps[starts:]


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
