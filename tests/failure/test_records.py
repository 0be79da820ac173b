import datetime as dt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipe_outlook.modelling.errors import InputError
from pipe_outlook.modelling.failure.level import follow_level
from pipe_outlook.modelling.failure.records import held_out_from, infer_records


def records_of(counts, spans=None, first=None, last=None, bare=False):
    random = np.random.default_rng(0)
    year = np.repeat(list(counts), list(counts.values())).astype(float)
    moment = np.concatenate([random.uniform(*(spans or {}).get(y, (0, 1)), count) for y, count in counts.items()])
    return infer_records(year, moment * np.nan if bare else moment, first, last)


def steady(first, last, count=100):
    return dict.fromkeys(range(first, last + 1), count)


def test_strays_and_a_gap_are_no_quiet_years():
    records, _ = records_of({1985: 3, 1991: 1, 1996: 2} | steady(1997, 2004) | {2006: 1} | steady(2008, 2015))
    assert records.logged.tolist() == [*range(1997, 2005), *range(2008, 2016)]
    assert str(records) == "1997 to 2015, without 2005 to 2007"


@pytest.mark.parametrize("share", [0.08, 0.3, 0.75])
def test_part_years_count_in_part(share):
    count = int(100 * share)
    records, _ = records_of(
        {1999: count} | steady(2000, 2010) | {2011: count}, {1999: (1 - share, 1), 2011: (0, share)}
    )
    assert (records.first, records.last) == (1999, 2011)
    assert records.weight[[0, -1]] == pytest.approx(share, abs=0.06)


def test_a_part_year_is_weighed_by_its_season():
    winter = dict.fromkeys(range(2000, 2011), (0, 0.4)) | {2011: (0, 0.2)}
    assert records_of(steady(2000, 2010) | {2011: 50}, winter)[0].weight[-1] == pytest.approx(0.5, abs=0.08)


def test_this_year_is_unfinished_however_small_the_town():
    year = dt.date.today().year
    assert records_of(steady(year - 15, year - 1, 3) | {year: 1}, {year: (0.1, 0.2)})[0].weight[-1] < 0.35


def test_a_few_weeks_are_no_records():
    with pytest.raises(InputError, match="less than half a year"):
        records_of({2020: 200}, {2020: (0.3, 0.4)})


def test_an_unfinished_year_shows_among_bare_years():
    assert records_of(steady(2000, 2010) | {2011: 30}, bare=True)[0].weight[-1] == pytest.approx(0.3)


def test_a_default_date_and_a_mistyped_year_are_outside():
    records, _ = records_of({1900: 150} | steady(2000, 2010) | {2101: 1})
    assert (records.first, records.last) == (2000, 2010)


def test_a_growing_log_is_complete():
    assert records_of({1980 + step: int(12 * 1.07**step) for step in range(40)})[0].logged.tolist() == [
        *range(1980, 2020)
    ]


def test_a_small_town_keeps_its_quiet_years():
    counts = dict(zip(range(2000, 2020), [2, 4, 0, 3, 5, 1, 0, 0, 4, 3, 6, 2, 1, 3, 4, 0, 5, 7, 2, 1], strict=True))
    assert records_of(counts)[0].weight.tolist() == [1] * 20


def test_given_years_are_obeyed_with_a_remark():
    records, remarks = records_of({1998: 2, 1999: 3} | steady(2000, 2010), first=1998, last=2008)
    assert records.logged.tolist() == [*range(1998, 2009)]
    assert "1998, 1999" in remarks[0]
    with pytest.raises(InputError, match="dated 2000 to 2010"):
        records_of(steady(2000, 2010), last=1990)


@given(st.lists(st.sampled_from([0, 0, 1, 2, 5, 20, 100, 400]), min_size=1, max_size=30).filter(any), st.booleans())
def test_any_log_gives_sound_records(counts, bare):
    records, _ = records_of(dict(enumerate(counts, 1990)), bare=bare)
    assert ((records.weight >= 0) & (records.weight <= 1) & (records.closes > records.opens)).all()
    assert records.weight[[0, -1]].all()
    cut = held_out_from(records)
    assert cut is None or records.first <= cut < records.last


def test_the_interval_covers_nine_years_in_ten():
    random, covered = np.random.default_rng(0), []
    for _ in range(150):
        counts = random.poisson(100 * random.gamma(20, 1 / 20, 21) * np.exp(random.normal(0, 0.03, 21).cumsum()))
        level = follow_level(counts[:20], np.full(20, 80.0))
        low, high = level.interval(80 * level.future[:1])
        covered.append(low[0] <= counts[20] <= high[0])
    assert 0.83 <= np.mean(covered) <= 0.97


def test_the_level_follows_recent_years():
    assert follow_level(np.array([100] * 12 + [50] * 8), np.full(20, 100.0)).future[0] < 0.6
