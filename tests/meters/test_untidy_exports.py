"""Exports with the habits of real head-end systems, against invented homes whose use is known."""

import numpy as np
import pandas as pd
import pytest

from pipe_outlook.modelling.errors import InputError

DAY = np.array([0, 0, 0, 0, 0, 2, 20, 50, 35, 15, 10, 10, 15, 15, 10, 10, 12, 20, 35, 40, 30, 20, 10, 2.0])
TIMES = pd.date_range("2026-01-05", periods=28 * 24, freq="h", name="time")
SOUND = pd.DataFrame(
    (DAY[TIMES.hour, None] * np.random.default_rng(0).gamma(2, 0.5, (len(TIMES), 6))).round(),
    TIMES,
    [f"M{number}" for number in range(6)],
)
USE = SOUND.assign(M0=SOUND["M0"] + 10 * (TIMES >= "2026-01-26"))


def rows(wide, name="consumption"):
    return wide.reset_index().melt("time", var_name="meter_id", value_name=name)


def registers(use):
    return (use.cumsum() + 123_456).shift(1, "h")


def assert_true_to(use, table, litres=1, within=0.02):
    np.testing.assert_allclose(table["daily_l"], 24 * litres * use.mean(), rtol=within)
    assert table["leak_lph"].dropna().to_dict() == pytest.approx({"M0": 10 * litres}, rel=0.2)


def test_a_large_leak_from_the_first_week_is_a_leak_of_a_home(profiled):
    table = profiled(rows(registers(SOUND.add(200 * (TIMES >= "2026-01-11"), axis=0)), "reading"))
    assert table["leak_lph"].between(200, 210).all()
    assert (table["use_type"] == "residential").all()


@pytest.mark.parametrize("name", ["reading_id", "index", "total_cost"])
def test_a_row_number_or_a_price_is_not_the_value(profiled, name):
    assert_true_to(USE, profiled(rows(USE).assign(**{name: range(USE.size)})))


def test_gallons_with_thousands_commas(profiled):
    grouped = rows(registers(USE).map("{:,.0f}".format), "reading")
    assert_true_to(USE, profiled(grouped, "gal_us"), litres=3.785)


def test_a_reading_carried_forward_does_not_end_a_leak(profiled):
    carried = registers(USE)
    carried.iloc[[-60, -20], 0] = carried.iloc[[-61, -21], 0].to_numpy()
    assert_true_to(USE, profiled(rows(carried, "reading")))


@pytest.mark.parametrize("code", [-9999, -1, 9999, 65535])
def test_codes_for_missed_readings_are_no_water(profiled, code):
    table = profiled(rows(USE.mask(np.random.default_rng(1).random(USE.shape) < 0.03, code)))
    assert_true_to(USE, table, within=0.04)
    assert table["meter_note"].str.contains("codes for a missed reading").all()


def test_days_of_zeros_in_a_register_are_a_gap(profiled):
    gappy = registers(USE)
    gappy.iloc[100:340] = 0
    assert_true_to(USE, profiled(rows(gappy, "reading")))


def test_hours_without_use_may_be_left_out(profiled):
    assert_true_to(USE, profiled(rows(USE).query("consumption > 0")))


def test_a_tank_that_is_filled_every_week_is_water(profiled):
    use = USE.assign(M1=USE["M1"] + 12_000 * ((TIMES.dayofweek == 2) & (TIMES.hour == 10)))
    assert_true_to(use, profiled(rows(registers(use), "reading")))


@pytest.mark.parametrize("cut", ["time <= '2026-02-01'", "time >= '2026-01-05 06:00'"])
def test_where_the_export_is_cut_moves_no_time(profiled, cut):
    assert profiled(rows(USE).query(cut))["leak_from"]["M0"] == profiled(rows(USE))["leak_from"]["M0"]


def test_mixed_units_and_a_second_channel_are_refused(profiled):
    with pytest.raises(InputError, match="in litres and m³"):
        profiled(rows(USE).assign(unit=lambda frame: np.where(frame["meter_id"] == "M5", "m3", "L")))
    with pytest.raises(InputError, match="one channel"):
        profiled(pd.concat([rows(USE), rows(USE).assign(consumption=12)]))
