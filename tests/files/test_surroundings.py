"""Large features are cut up for speed, which must change no answer."""

import numpy as np
import pandas as pd
import pytest
import shapely

from pipe_outlook.modelling.surroundings import count_near, distance_to, feature_around


def frame(shapes):
    return pd.DataFrame({"geometry": shapes})


@pytest.mark.parametrize("seed", range(3))
def test_large_features_give_the_answers_of_measuring_every_pair(seed):
    rng = np.random.default_rng(seed)
    starts = rng.uniform(0, 1000, (150, 2))
    pipes = shapely.linestrings(np.stack([starts, starts + rng.normal(0, 40, starts.shape)], axis=1))
    centres = shapely.points(rng.uniform(0, 1000, (5, 2)))
    rings = shapely.difference(*(shapely.buffer(centres, radius, quad_segs=150) for radius in (200, 80)))
    for others in (rings, shapely.boundary(rings)):
        apart = shapely.distance(pipes[:, None], others)
        assert distance_to(frame(pipes), frame(others)) == pytest.approx(apart.min(axis=1), abs=0.0051)
        assert (count_near(frame(pipes), frame(others), 30) == (apart <= 30).sum(axis=1)).all()
    cover = shapely.length(shapely.intersection(pipes[:, None], rings)).round(2)
    expected = np.where(cover.any(axis=1), cover.argmax(axis=1), -1)
    assert (feature_around(frame(pipes), frame(rings), 0, pd.Series(range(5))) == expected).all()


@pytest.mark.parametrize("others", [shapely.points([[0, 1], [9, 1]]), shapely.box([0, 5], -1, [5, 10], 1)])
def test_a_tie_goes_to_the_same_value_in_any_order(others):
    pipe = frame([shapely.LineString([(0, 0), (10, 0)])])
    assert feature_around(pipe, frame(others), 5, pd.Series(["clay", "sand"])).tolist() == [0]
    assert feature_around(pipe, frame(others[::-1]), 5, pd.Series(["sand", "clay"])).tolist() == [1]
