import numpy as np
import pandas as pd
import pytest
import shapely
from towns import YEAR, town

from pipe_outlook.modelling.errors import InputError
from pipe_outlook.modelling.example import invent_town


@pytest.mark.parametrize("size", [200, 777, 5000])
def test_the_town_has_its_size_and_repeats_by_seed(size):
    first, again, other = (invent_town(size, seed, YEAR) for seed in (1, 1, 2))
    assert first.sewers["pipe_id"].nunique() == len(first.sewers) == size
    pd.testing.assert_frame_equal(first.inspections, again.inspections)
    assert not first.inspections.equals(other.inspections)


def test_pipes_follow_streets_in_districts_of_different_ages():
    lines = town().sewers["geometry"].to_numpy()
    assert 30 < np.median(shapely.length(lines)) < 60
    touching = np.bincount(shapely.STRtree(lines).query(lines, "dwithin", 1.5)[0])
    assert np.mean(touching > 1) > 0.98
    assert np.ptp(town().sewer_truth["installed"].groupby(town().sewers["district"]).median()) > 60


def test_the_truth_only_worsens_and_the_records_are_imperfect():
    assert np.diff(town().sewer_truth.filter(like="grade_")).min() == 0
    inspections = town().inspections.dropna().sort_values("inspected")
    assert inspections["inspected"].dt.year.max() == YEAR - 1
    assert (inspections.groupby("pipe_id")["grade"].diff() < 0).any()
    assert 0.01 < town().sewers["installed"].isna().mean() < 0.1


def test_a_size_past_the_limit_is_refused():
    with pytest.raises(InputError, match="SIZE"):
        invent_town(10**8)
