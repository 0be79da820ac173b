"""Profiles, user types and alerts, once every meter has been surveyed."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..arrays import Flags, Floats, Ints, Texts
from ..columns import category_key
from ..fields.meters import HOME, OTHER, Thresholds
from ..notes import Notes
from ..progress import Progress
from . import alerts
from .billing import Locations, MeterFields, home_types
from .clock import spell
from .model import ProfileModel, learn_profiles
from .quality import Quality
from .result import Profiling
from .shapes import looks_like_home
from .survey import Survey
from .use_types import LEAST_OF_EACH, learn_types, meter_traits

# Two flushes. Below that, a week shows when somebody happened to call.
_LEAST_DAILY_LITRES = 15


class Judgement:
    """`shaped` marks the meters that have a week, and `teachers` lists those that are complete enough to learn from."""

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
            found.weeks[self.shaped], alerts.is_bulk(facts, limits)[self.shaped]
        )
        known = model.home_types if model else {}
        self.homes = home_types(self.billed, self.looks_home, self.shaped, fields.residential, known)
        self.billed_home, self.billed_other = (
            np.array([self.homes.get(name) is home for name in self.billed], dtype=bool) for home in (True, False)
        )
        self.sparse = self.shaped & (self.daily < _LEAST_DAILY_LITRES)
        complete = self.shaped & ~self.sparse & (alerts.coverage(facts).to_numpy() >= 1 - alerts.MOST_MISSING)
        teaches = complete if complete.any() else self.shaped
        # Samples are drawn in an order that the readings give, so that the meters' names decide nothing.
        by_use = np.lexsort((found.weeks[:, 8], found.weeks.argmax(axis=1), self.daily.astype(np.float32)))
        self.teachers: Ints = by_use[teaches[by_use]]

    def learn(self, clusters: int, seed: int, progress: Progress) -> None:
        if len(self.teachers):
            model = learn_profiles(
                self.survey.weeks[self.teachers], self.billed_other[self.teachers], clusters, seed, progress
            )
            self.model = replace(model, home_types={category_key(name): home for name, home in self.homes.items()})

    def _chance_of_home(self, distances: Floats, seed: int) -> Floats:
        """For the meters with a week. The rule's answer is 0 or 1."""
        shaped, model = self.shaped, self.model
        chance = self.looks_home[shaped].astype(float)
        billed = self.teachers[(self.billed_home | self.billed_other)[self.teachers]]
        is_home, rows = self.billed_home[billed], np.cumsum(shaped)[billed] - 1
        learns = not self.applied and min(is_home.sum(), (~is_home).sum()) >= LEAST_OF_EACH
        if model is None or not (learns or model.types):
            return chance
        traits = meter_traits(self.survey.weeks[shaped], self.daily[shaped], distances)
        if model.types:
            return model.types.chance_of_home(traits)
        types, unseen = learn_types(traits[rows], is_home, seed)
        self.model, chance = replace(model, types=types), types.chance_of_home(traits)
        chance[rows] = unseen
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
