"""One run: from the exports to a row for each meter."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..arrays import Flags, Floats, Ints, Texts
from ..columns import category_key
from ..errors import InputError
from ..fields.meters import HOME, MAX_PROFILES, OTHER, Thresholds
from ..notes import Count, Notes
from ..progress import SILENT, Progress
from ..threads import one_blas_thread
from . import alerts
from .billing import Locations, MeterFields, home_types, read_locations
from .clock import find_zone, spell
from .exports import ExportFormat, Rows, open_store
from .meaning import find_meaning, refuse_coarse
from .model import ProfileModel, learn_profiles
from .quality import Quality, describe
from .shapes import looks_like_home
from .survey import Survey, survey
from .use_types import LEAST_OF_EACH, learn_types, meter_traits

# Two flushes. Below that, a week shows when somebody happened to call.
_LEAST_DAILY_LITRES = 15


@dataclass(frozen=True)
class Profiling:
    """`meters` has the output's fields for each meter once, in the order of `survey`, and its `billed` type.

    The output has the rows of the layer of meters, and then the meters without a location: `rows` says which meter
    each is. `model` is None where no meter has enough readings for a profile.
    """

    meters: pd.DataFrame
    rows: Ints
    alerts: pd.DataFrame
    survey: Survey
    model: ProfileModel | None
    applied: bool
    homes: dict[str, bool]
    limits: Thresholds
    quality: Quality
    notes: list[Count]

    @property
    def table(self) -> pd.DataFrame:
        return self.meters.iloc[self.rows].drop(columns="billed").reset_index(drop=True)

    @property
    def figures(self) -> dict[str, float]:
        return {
            "profiles": len(self.model.profiles) if self.model else 0,
            "stability": self.model.stability if self.model else np.nan,
            "alerts": self.alerts.any(axis=1).sum(),
            "leaks": self.alerts["leak"].sum(),
        }


def profile_meters(
    sources: Sequence[str | Path | Rows],
    given: ExportFormat,
    meters: pd.DataFrame | None = None,
    fields: MeterFields = MeterFields(),  # noqa: B008
    limits: Thresholds = Thresholds(),  # noqa: B008
    clusters: int = 0,
    model: ProfileModel | None = None,
    seed: int = 0,
    progress: Progress = SILENT,
) -> Profiling:
    """With a `model`, its profiles are applied and nothing is learnt."""
    if not 0 <= clusters <= MAX_PROFILES:
        raise InputError(f"CLUSTERS must be from 1 to {MAX_PROFILES}, or 0 to search.")
    if given.time_zone:
        find_zone(given.time_zone)
    with one_blas_thread():
        with open_store(sources, given, progress.part(0, 0.5, "Reading the exports")) as store:
            ids = store.meters["id"].to_numpy(dtype=object)
            located = None if meters is None else read_locations(meters, fields, ids)
            factors = located.per_meter(located.multiplier).to_dict() if located else {}
            meaning = find_meaning(store, given)
            found = survey(store, meaning, factors, limits, progress.part(0.5, 0.9, "Following each meter"))
            refuse_coarse(found.facts["step_hours"].to_numpy())
            quality = describe(store, meaning, found.facts)
        found, rows = _with_locations(found, located)
        judged = _Judgement(found, located, fields, limits, model)
        if model is None:
            judged.learn(clusters, seed, progress.part(0.9, 1, "Searching for profiles"))
        return judged.result(rows, quality, seed)


def _with_locations(found: Survey, located: Locations | None) -> tuple[Survey, Ints]:
    """The survey with the locations that have no readings, and the meter of each row of the output."""
    if located is None:
        return found, np.arange(len(found.facts))
    rows = found.facts.index.get_indexer(pd.Index(located.ids, dtype=object))
    unread = rows < 0
    # Rows without an id are each a meter of their own.
    keys = [name or number for number, name in enumerate(located.ids[unread])]
    codes, distinct = pd.factorize(pd.Series(keys, dtype=object))
    rows[unread] = len(found.facts) + codes
    unlocated = np.setdiff1d(np.arange(len(found.facts)), rows)
    return found.with_unread([key if isinstance(key, str) else None for key in distinct]), np.r_[rows, unlocated]


class _Judgement:
    """What is concluded about each meter, once all have been surveyed."""

    def __init__(
        self,
        found: Survey,
        located: Locations | None,
        fields: MeterFields,
        limits: Thresholds,
        model: ProfileModel | None,
    ) -> None:
        self.survey, self.located, self.limits, self.model, self.applied = found, located, limits, model, bool(model)
        facts = found.facts
        self.daily = alerts.daily_litres(facts).to_numpy()
        # A meter whose flow never changes has a week of rounding errors.
        self.shaped: Flags = np.ptp(found.weeks, axis=1) > np.maximum(1e-4 * self.daily / 24, 1e-3)
        self.billed: Texts = np.full(len(facts), None, dtype=object)
        if located:
            types = located.per_meter(located.billed).to_dict()
            self.billed[:] = [types.get(name) for name in facts.index]
        self.looks_home = np.zeros(len(facts), dtype=bool)
        self.looks_home[self.shaped] = looks_like_home(
            found.weeks[self.shaped], self.daily[self.shaped] >= limits.bulk_daily_l
        )
        known = model.home_types if model else {}
        self.homes = home_types(self.billed, self.looks_home, self.shaped, fields.residential, known)
        self.billed_home, self.billed_other = (
            np.array([self.homes.get(name) is home for name in self.billed], dtype=bool) for home in (True, False)
        )
        self.sparse = self.shaped & (self.daily < _LEAST_DAILY_LITRES)
        complete = self.shaped & ~self.sparse & (alerts.coverage(facts).to_numpy() >= 1 - alerts.MOST_MISSING)
        self.teaches = complete if complete.any() else self.shaped

    def learn(self, clusters: int, seed: int, progress: Progress) -> None:
        if self.teaches.any():
            model = learn_profiles(
                self.survey.weeks[self.teaches], self.billed_other[self.teaches], clusters, seed, progress
            )
            self.model = replace(model, home_types={category_key(name): home for name, home in self.homes.items()})

    def _chance_of_home(self, distances: Floats, seed: int) -> Floats:
        """For the meters with a week. The rule's answer is 0 or 1."""
        shaped, model = self.shaped, self.model
        chance = self.looks_home[shaped].astype(float)
        homes, others = (self.teaches[shaped] & billed[shaped] for billed in (self.billed_home, self.billed_other))
        learns = not self.applied and min(homes.sum(), others.sum()) >= LEAST_OF_EACH
        if model is None or not (learns or model.types):
            return chance
        traits = meter_traits(self.survey.weeks[shaped], self.daily[shaped], distances)
        if model.types:
            return model.types.chance_of_home(traits)
        types, unseen = learn_types(traits[homes | others], homes[homes | others], seed)
        self.model, chance = replace(model, types=types), types.chance_of_home(traits)
        chance[homes | others] = unseen
        return chance

    def result(self, rows: Ints, quality: Quality, seed: int) -> Profiling:
        facts, limits, count = self.survey.facts, self.limits, len(self.survey.facts)
        nearest, distance, chance = np.full((3, count), np.nan)
        names, unusual = np.full(count, None, dtype=object), np.zeros(count, dtype=bool)
        if self.model and self.shaped.any():
            distances = self.model.distances(self.survey.weeks[self.shaped])
            assigned = self.model.assign(distances)
            nearest[self.shaped], distance[self.shaped] = assigned + 1, distances[np.arange(len(assigned)), assigned]
            names[self.shaped] = [self.model.profiles[index].name for index in assigned]
            unusual[self.shaped] = self.model.beyond(distances, limits.unusual_spread).all(axis=1)
            chance[self.shaped] = self._chance_of_home(distances, seed)
        chance[self.sparse], unusual[self.sparse] = np.nan, False

        # A billed type stands unless the learnt type is sure, or the rule for the meter's own week agrees with it.
        billed, against = self.billed_home | self.billed_other, np.where(self.billed_home, 1 - chance, chance)
        mismatch = billed & (
            (against >= limits.mismatch_chance) | ((against > 0.5) & (self.looks_home != self.billed_home))
        )
        is_other = np.where(billed, self.billed_other ^ mismatch, chance < 0.5)
        use_type = np.where(billed | self.shaped, np.where(is_other, OTHER, HOME).astype(object), None)  # type: ignore[call-overload]
        leaks = alerts.choose_leaks(facts, is_other, limits)
        raised = alerts.find_alerts(facts, leaks, mismatch, unusual, limits)

        ids = facts.index.to_numpy(dtype=object, copy=True)
        if self.located:
            ids[rows[: len(self.located.ids)]] = self.located.own_ids
        notes = Notes(np.array([name or "no id" for name in ids], dtype=object))
        alerts.note_facts(notes, facts, leaks, self.shaped, limits)
        notes.add(self.sparse, "too little use to tell its user type, so it is taken as billed, or else as a home")
        notes.add(mismatch, "billed as", self.billed[mismatch])
        notes.add(billed & ~self.shaped, "the user type is the billed one")
        if self.located:
            located = np.bincount(rows[: len(self.located.ids)], minlength=count)
            notes.add(located == 0, "no location")
            notes.add(located > 1, "several rows of the layer have this id")

        columns = {
            "meter_id": ids,
            "profile": pd.array(nearest, dtype="Int64"),
            "prof_name": names,
            "prof_dist": distance.round(4),
            "use_type": use_type,
            "daily_l": self.daily.round(1),
            "coverage": alerts.coverage(facts).to_numpy().round(3),
            "alerts": alerts.alert_texts(raised),
            "leak_lph": leaks["lph"].to_numpy().round(1),
            "leak_from": np.array([None if np.isnan(time) else spell(time) for time in leaks["since"]], dtype=object),
            "leak_m3": (leaks["litres"].to_numpy() / 1000).round(3),
            "meter_note": notes.texts(),
            "billed": self.billed,
        }
        table = pd.DataFrame({name: pd.Series(values, dtype=values.dtype) for name, values in columns.items()})
        raised = raised.reset_index(drop=True)
        return Profiling(
            table, rows, raised, self.survey, self.model, self.applied, self.homes, limits, quality, notes.counts
        )
