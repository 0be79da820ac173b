"""One run: from the exports to a row for each meter."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ..arrays import Ints
from ..errors import InputError
from ..fields.meters import MAX_PROFILES, Thresholds
from ..progress import SILENT, Progress
from ..threads import one_blas_thread
from .billing import Locations, MeterFields, read_locations
from .clock import find_zone
from .exports import ExportFormat, Rows, open_store
from .judgement import Judgement
from .meaning import find_meaning, refuse_clashes, refuse_coarse
from .model import ProfileModel
from .quality import describe
from .result import Profiling
from .survey import Survey, survey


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
        with open_store(sources, given, progress.part(0, 0.4, "Reading the exports")) as store:
            ids = store.meters["id"].to_numpy(dtype=object)
            located = None if meters is None else read_locations(meters, fields, ids)
            factors = located.per_meter(located.multiplier).to_dict() if located else {}
            meaning = find_meaning(store, given, progress)
            found = survey(store, meaning, factors, limits, progress.part(0.4, 0.9, "Following each meter"))
            refuse_clashes(store, found.facts)
            refuse_coarse(found.facts["step_hours"].to_numpy())
            quality = describe(store, meaning, found.facts)
        progress.check()
        found, rows = _with_locations(found, located)
        judged = Judgement(found, located, fields, limits, model)
        if model is None:
            judged.learn(clusters, seed, progress.part(0.9, 1, "Searching for profiles"))
        progress.check()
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
