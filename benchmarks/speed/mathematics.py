"""The meters' kernels beside the libraries that do the same."""

import numpy as np
from dtaidistance import dtw as dtaidistance  # type: ignore[import-untyped, unused-ignore]
from statsmodels.tsa.seasonal import MSTL  # type: ignore[import-untyped, unused-ignore]

from ...modelling.example.demand import invent_use
from ...modelling.meters import dtw
from ..meter_data import START
from .inputs import HOURS, SIZES
from .runs import seconds


def speed(seed: int) -> None:
    rng = np.random.default_rng(seed)
    weeks = rng.random((1000, 168))
    # dtaidistance's window counts the diagonal.
    theirs = seconds(
        lambda: dtaidistance.distance_matrix_fast(weeks, window=dtw.BAND + 1, parallel=False, compact=True)
    )
    ours = seconds(lambda: dtw.distances(weeks, weeks[:500]))
    print(f"Banded DTW of 500,000 pairs, one thread: {ours:.3f} s, {theirs / ours:.0f} × as fast as dtaidistance")
    sample, meters = invent_use(np.full(5, "household", dtype=object), START, HOURS, rng), SIZES["city"].meters
    each = seconds(lambda: [MSTL(series, periods=168).fit() for series in sample]) / len(sample)
    print(f"statsmodels' MSTL alone, scaled up from a sample to {meters:,} meters: {each * meters:,.0f} s")
