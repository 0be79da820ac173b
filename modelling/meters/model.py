"""Saved profiles. They hold means over many meters, and no meter's id or readings."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .. import model_file
from ..arrays import Flags, Floats, Ints
from ..fields.meters import MAX_PROFILES
from ..progress import Progress
from ..threads import chunks
from . import dtw
from .clock import WEEK_HOURS
from .clustering import find_clusters
from .scores import Trial, is_distinct
from .seasonal import min_max
from .shapes import profile_names, profile_order
from .use_types import TRAITS, TypeModel

KIND = "meter profiles"
MOST_LEARNT = 2000
_LEAST_SPREAD, _FITS = 0.025, 3.0


@dataclass(frozen=True)
class Profile:
    """`centre` is the DTW barycentre that meters are measured against, and `mean` the plain mean that is shown.

    `usual_distance` and `spread` are the median and the robust standard deviation of its meters' distances.
    """

    name: str
    centre: Floats
    mean: Floats
    meters: int
    silhouette: float
    stability: float
    usual_distance: float
    spread: float

    @property
    def distinct(self) -> bool:
        return bool(is_distinct(np.array(self.silhouette), np.array(self.stability)))


@dataclass(frozen=True)
class ProfileModel:
    """`home_types` says which billed types are homes, by their `category_key`. `searched` means CLUSTERS=0."""

    profiles: list[Profile]
    trials: list[Trial]
    searched: bool
    has_groups: bool
    components: int
    home_types: dict[str, bool]
    types: TypeModel | None

    def __post_init__(self) -> None:
        shapes = {week.shape for profile in self.profiles for week in (profile.centre, profile.mean)}
        if shapes != {(WEEK_HOURS,)} or (self.types and self.types.weights.shape != (TRAITS + len(self.profiles),)):
            raise ValueError("its parts do not fit together")
        numbers = [[p.usual_distance + p.spread for p in self.profiles], [self.types.intercept] if self.types else []]
        if len(self.profiles) > MAX_PROFILES or not np.isfinite(np.concatenate(numbers)).all():
            raise ValueError("the profiles are not sound")

    @property
    def stability(self) -> float:
        return float(np.mean([profile.stability for profile in self.profiles]))

    def distances(self, weeks: Floats) -> Floats:
        return _distances(weeks, np.array([profile.centre for profile in self.profiles]))

    def beyond(self, distances: Floats, spreads: float) -> Flags:
        """Whether each meter is this many spreads further from each profile than that profile's own meters."""
        return distances > [p.usual_distance + spreads * max(p.spread, _LEAST_SPREAD) for p in self.profiles]

    def assign(self, distances: Floats) -> Ints:
        """The nearest profile that a meter fits, or else the nearest. So a tight profile collects no odd homes."""
        misfit = self.beyond(distances, _FITS)
        return np.where(misfit & ~misfit.all(axis=1, keepdims=True), np.inf, distances).argmin(axis=1)

    def save(self, path: str | Path) -> None:
        model_file.save(self, KIND, path)

    @classmethod
    def load(cls, path: str | Path) -> "ProfileModel":
        return model_file.load(cls, KIND, path)


def _distances(weeks: Floats, centres: Floats) -> Floats:
    """From each scaled week to each centre, as a root mean square per hour."""
    return np.concatenate([dtw.distances(min_max(weeks[rows]), centres) for rows in chunks(len(weeks))]) / np.sqrt(
        WEEK_HOURS
    )


def learn_profiles(weeks: Floats, billed_other: Flags, wanted: int, seed: int, progress: Progress) -> ProfileModel:
    """`billed_other` marks the weeks that are known not to be a home's."""
    weeks = weeks[_balanced_sample(billed_other, np.random.default_rng(seed))]
    scaled = min_max(weeks)
    found = find_clusters(scaled, wanted, seed, progress)
    members = [found.labels == label for label in range(len(found.centres))]
    means = np.array([scaled[rows].mean(axis=0, dtype=float) for rows in members])
    order, distances = profile_order(means), _distances(weeks, found.centres)
    profiles = []
    for label, name in zip(order, profile_names(means[order]), strict=True):
        own = distances[members[label], label]
        usual = float(np.median(own))
        figures = float(found.silhouette[label]), float(found.stability[label]), usual
        spread = float(1.4826 * np.median(np.abs(own - usual)))
        profiles.append(Profile(name, found.centres[label], means[label], len(own), *figures, spread))
    return ProfileModel(profiles, found.trials, not wanted, found.has_groups, found.components, {}, None)


def _balanced_sample(billed_other: Flags, random: np.random.Generator) -> Flags:
    """Where types are known, about three homes to two others, as far as that leaves enough homes to learn from."""
    others, homes = (random.permutation(np.flatnonzero(rows)) for rows in (billed_other, ~billed_other))
    others = others[: max(2 * MOST_LEARNT // 5, MOST_LEARNT - len(homes))]
    most_homes = max(3 * len(others) // 2, MOST_LEARNT // 10) if len(others) >= 10 else MOST_LEARNT
    chosen = np.zeros(len(billed_other), dtype=bool)
    chosen[others] = chosen[homes[: min(most_homes, MOST_LEARNT - len(others))]] = True
    return chosen
