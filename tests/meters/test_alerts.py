"""Each alert where it belongs, and nowhere else."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipe_outlook.modelling.example.demand import invent_use
from pipe_outlook.modelling.meters.hourly import to_hours
from pipe_outlook.modelling.meters.registers import repair

HOURS = 10 * 168
TIMES = pd.date_range("2025-05-05", periods=HOURS + 1, freq="h", name="time")


def use_of(kind="household", count=1, seed=0):
    kinds = np.full(count, kind, dtype=object)
    return invent_use(kinds, TIMES[0].to_datetime64(), HOURS, np.random.default_rng(seed)).sum(axis=0)


def plus(use, lph, start, end=None):
    more = use.copy()
    more[start:end] += lph
    return more


def registers(**uses):
    return pd.DataFrame({name: np.floor(np.r_[0, use].cumsum()) + 70_000 for name, use in uses.items()}, TIMES)


def alerts(table):
    return table["alerts"].dropna().to_dict()


HOME = use_of()


def test_a_leak_must_be_large_enough_long_enough_and_still_running(profiled):
    frame = registers(
        sound=HOME,
        leak=plus(HOME, 20, -100),
        always=plus(HOME, 200, 0),
        grown=plus(plus(HOME, 5, 0), 45, -200),
        small=plus(HOME, 2, -300),
        short=plus(HOME, 20, -30),
        mended=plus(HOME, 20, -400, -200),
        empty=np.full(HOURS, 8.0),
    ).reset_index()
    found = profiled(frame)
    assert found["leak_lph"].dropna().to_dict() == {"leak": 20, "always": 200, "grown": 50, "empty": 8}
    assert pd.Timedelta(0) <= TIMES[-101] - pd.Timestamp(found["leak_from"]["leak"]) < pd.Timedelta(hours=16)
    assert found["leak_m3"]["always"] == pytest.approx(0.2 * HOURS)
    assert "older than the readings" in found["meter_note"]["always"]
    assert "earlier leaks: 1" in found["meter_note"]["mended"]
    assert found["prof_dist"]["grown"] < 0.15
    assert {"small", "short"} < set(profiled(frame, LEAK_LPH=1.5, LEAK_HOURS=24)["leak_lph"].dropna().index)


def test_gaps_carry_a_leak_only_where_the_register_rose(profiled):
    frame = registers(leak=plus(HOME, 10, -72), paused=plus(plus(HOME, 10, -72, -45), 10, -25), by_day=HOME + 0.0)
    frame.iloc[-45:-26, :2] = np.nan
    frame.iloc[-26:, 1] -= frame.iloc[-26, 1] - frame.iloc[-46, 1]
    frame["by_day"] = registers(busy=HOME + 9 * TIMES[1:].hour.isin(range(8, 22)))["busy"].where(
        TIMES.hour.isin(range(8, 21))
    )
    assert alerts(profiled(frame.reset_index())) == {"leak": "leak"}


def test_a_coarse_register_is_no_leak(profiled):
    frame = (
        registers(a=HOME, b=use_of(count=6) / 2, c=use_of(count=9) * np.where(TIMES[1:].hour < 7, 0.1, 1) / 2)
        // 100
        * 100
    )
    on_change = frame.where(frame.diff() != 0).assign(hourly=frame["a"])
    assert not profiled(frame.reset_index())["leak_lph"].count()
    assert not profiled(on_change.reset_index())["leak_lph"].count()
    assert "step hides smaller leaks: 100 L" in profiled(frame.reset_index())["meter_note"]["a"]


def test_a_meter_that_runs_at_night_by_habit_alerts_only_on_a_rise(profiled):
    works, district, office = use_of("industry"), plus(use_of(count=60), 200, 0), use_of("office")
    shifts = np.where(TIMES[:-1].dayofweek >= 4, 300.0, 0) + office
    frame = registers(
        works=works,
        district=district,
        shifts=shifts,
        works_leak=plus(works, 80, -96),
        district_leak=plus(district, 150, -35 * 24),
        one_night=plus(works, 80, -24),
        office_leak=plus(office, 6, -7 * 168),
    )
    found = profiled(frame.reset_index())["leak_lph"].dropna()
    assert found.to_dict() == pytest.approx({"works_leak": 80, "district_leak": 150, "office_leak": 6}, rel=0.1)


def test_bursts_and_meters_that_stand_still_run_backwards_or_fall_silent(profiled):
    frame = registers(
        sound=HOME,
        burst=plus(HOME, 400, -50, -40),
        brief=plus(HOME, 400, -50, -44),
        old=plus(HOME, 400, -250, -240),
        large=use_of("industry"),
        stopped=HOME * (np.arange(HOURS) < HOURS - 15 * 24),
        holiday=HOME * (np.arange(HOURS) < HOURS - 12 * 24),
        unused=HOME * 0,
        backwards=-HOME,
        turned=HOME * np.where(np.arange(HOURS) < HOURS - 72, 1, -1),
        jitter=np.resize([1, -1], HOURS),
        silent=HOME,
    )
    frame.loc["2025-06-20":, "silent"] = np.nan
    expected = {"burst": "burst", "stopped": "stopped", "unused": "no_use", "jitter": "no_use", "silent": "no_data"}
    assert alerts(profiled(frame.reset_index())) == expected | {"backwards": "reverse", "turned": "reverse"}
    loose = alerts(profiled(frame.reset_index(), BURST_HOURS=5, STOPPED_DAYS=10, SILENT_DAYS=40))
    assert (loose["brief"], loose["holiday"], loose.get("silent")) == ("burst", "stopped", None)


def test_faults_of_the_register_create_no_water(profiled):
    sound = registers(a=HOME)["a"]
    hour = np.arange(len(sound))
    frame = pd.DataFrame(
        {
            "sound": sound,
            "rolled": (sound - sound.iloc[800] + 5) % 100_000,
            "exchanged": sound - sound.iloc[800] * (hour >= 800),
            "exchanged_near_the_top": sound + 98_000 - sound.iloc[800] - 98_000 * (hour >= 800),
            "exchanged_for_higher": sound + 400_000 * (hour >= 800),
            "spike": sound + 248_500 * (abs(hour - 800) < 3),
            "zeros": sound * (abs(hour - 800) > 30),
            "first_wrong": sound + 90_000 * (hour == 0),
            "last_wrong": sound + 90_000 * (hour == HOURS),
        }
    )
    found = profiled(frame.reset_index())
    assert found["daily_l"].tolist() == pytest.approx([HOME.sum() / 70] * 9, abs=1)
    assert not alerts(found)
    assert found["meter_note"].drop("sound").notna().all()


def test_an_error_code_among_volumes_is_a_gap(profiled):
    frame = pd.DataFrame(
        {"sound": HOME.round(), "coded": np.where(np.arange(HOURS) % 400 == 9, -999, HOME.round())}, TIMES[1:]
    )
    found = profiled(frame.reset_index())
    assert found["daily_l"]["coded"] == pytest.approx(found["daily_l"]["sound"], rel=0.01)
    assert not alerts(found)


def test_a_late_or_short_meter_is_judged_on_its_own_span(profiled):
    frame = registers(old=HOME, two_weeks=HOME, ten_days=plus(HOME, 9, -72), daily=HOME)
    frame.iloc[: -2 * 168, 1] = frame.iloc[:-240, 2] = np.nan
    frame["daily"] = frame["daily"].where(TIMES.hour == 0)
    found = profiled(frame.reset_index())
    assert found["coverage"].to_dict() == {"old": 1, "two_weeks": 1, "ten_days": 1, "daily": 0}
    assert set(found["profile"].dropna().index) == {"old", "two_weeks"}
    assert alerts(found) == {"ten_days": "leak"}
    assert found["daily_l"]["daily"] == found["daily_l"]["old"]


def test_a_gap_takes_the_shape_of_its_neighbours_and_the_registers_water():
    use = np.tile(np.arange(168.0), 3)
    edges = np.delete(np.arange(len(use) + 1), range(201, 210))
    litres = np.diff(np.r_[0, use].cumsum()[edges]) * np.where(np.diff(edges) > 1, 2, 1)
    filled, measured, _ = to_hours(edges * 3600, litres, np.diff(edges).astype(float), 0, len(use))
    assert filled[200:210] == pytest.approx(2 * use[200:210], rel=0.02)
    assert np.flatnonzero(measured < 0.5).tolist() == list(range(200, 210))


@given(st.lists(st.tuples(st.integers(1, 40_000), st.integers(0, 900)), min_size=1, max_size=80), st.integers(0, 3599))
def test_hours_hold_exactly_the_water_of_a_sound_register(steps, offset):
    time, value = np.cumsum([(offset, 0), *steps], axis=0).T.copy()
    edges, litres, repairs = repair(time, value.astype(float), np.ones(len(time), bool), 1.0, 20.0, True)
    use, measured, total = to_hours(edges, litres, np.diff(edges) / 3600, 0, time[-1] // 3600 + 1)
    assert not repairs.any()
    assert total == pytest.approx(value[-1])
    assert use.min() >= 0
    assert use.sum() >= total - 1e-6
    assert measured.max() <= 1 + 1e-9


@given(st.lists(st.integers(0, 10**6), min_size=2, max_size=60), st.booleans())
def test_no_register_however_wild_gives_negative_water(values, is_register):
    time = np.arange(len(values)) * 3600
    edges, litres, _ = repair(time, np.array(values, dtype=float), np.ones(len(time), bool), 1.0, 20.0, is_register)
    assert not (litres < 0).any()
    assert (np.diff(edges) > 0).all()
    assert (edges[0], edges[-1]) == (time[0], time[-1])
