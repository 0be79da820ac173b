"""Risk, inspection programmes and renewal plans, on frames."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from towns import YEAR, town, trained

from pipe_outlook.benchmarks.mains import TOWN_FIELDS
from pipe_outlook.modelling import failure, sewer
from pipe_outlook.modelling.errors import InputError
from pipe_outlook.modelling.planning import main_prospects, plan_inspections, plan_renewals, score_risk, sewer_prospects
from pipe_outlook.modelling.planning.spending import best_within
from pipe_outlook.reports.planning import inspection_report, renewal_report, risk_report

YEARS = 20


@cache
def predicted():
    return town().sewers.join(sewer.predict(trained().model, town().sewers, town().inspections, YEAR).table)


@cache
def mains_model():
    return failure.predict(town().mains, town().breaks, *TOWN_FIELDS).model


@cache
def prospects(kind):
    if kind == "sewers":
        return sewer_prospects(trained().model, town().sewers, town().inspections, YEARS, YEAR)
    return main_prospects(mains_model(), town().mains, town().breaks, YEARS)


def metres(pipes):
    return pd.Series(shapely.length(pipes["geometry"].to_numpy()), pipes.index)


def renewals(kind, budgets, pipes=None, **options):
    """At 1 a metre, so that a budget is in metres."""
    pipes = getattr(town(), kind) if pipes is None else pipes
    return plan_renewals(prospects(kind), pipes, options.pop("cost", metres(pipes)), budgets, **options)


@given(st.lists(st.tuples(st.integers(-1, 9), st.integers(1, 20)), max_size=150), st.integers(0, 300))
def test_spending_equals_going_down_a_sorted_list(items, limit):
    expected, left = [], limit
    for index, (priority, cost) in sorted(enumerate(items), key=lambda item: -item[1][0]):
        if priority > 0 and cost <= left:
            expected.append(index)
            left -= cost
    priority, cost = np.array(items, dtype=float).reshape(-1, 2).T
    assert best_within(priority, cost, limit, np.arange(len(items))).tolist() == expected


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(10, 40_000))
def test_spending_on_a_city_takes_equals_in_turn_despite_rounding(seed, limit):
    rng = np.random.default_rng(seed)
    priority, cost, turn = rng.integers(0, 300, 9000), rng.integers(1, 20, 9000), rng.permutation(9000)
    expected, left = [], limit
    for index in np.lexsort((turn, -priority)):
        if priority[index] > 0 and cost[index] <= left:
            expected.append(index)
            left -= cost[index]
    assert best_within(priority * rng.uniform(1, 1 + 1e-6, 9000), cost.astype(float), limit, turn).tolist() == expected


def test_risk_by_arithmetic():
    pipes = pd.DataFrame({"p_poor": [0.01, 0.05, 0.2, 0.5, 0.9, None], "m": [100, 200, 300, 400, 500, 600]})
    risk = score_risk(pipes, [1, 5, 3, 4, 5, 2], length="m")
    np.testing.assert_allclose(risk.table["risk"], [0.01, 0.25, 0.6, 2, 4.5, np.nan])
    assert risk.table["risk_lof"].tolist() == [1, 1, 3, 4, 5, pd.NA]
    assert risk.table["risk_class"].tolist() == ["low", "medium", "medium", "high", "very high", None]
    assert "p_poor is empty" in risk.table["risk_note"][5]
    assert (risk.matrix["km"].sum(), risk.km_high) == pytest.approx((1.5, 0.9))
    assert "0.5 (33%) are at very high risk" in risk_report(risk)
    assert score_risk(pipes, 3, likelihood_bounds=[0.001, 0.002, 0.003, 0.004]).table["risk_lof"].min() == 5


def test_a_pipes_bands_do_not_depend_on_the_other_pipes():
    harm = predicted()["trees"].clip(1, 5)
    pd.testing.assert_frame_equal(
        score_risk(predicted()[:50], harm[:50]).table, score_risk(predicted(), harm).table[:50]
    )


def test_a_raw_consequence_is_spread_over_the_bands_and_its_bounds_are_given():
    risk = score_risk(predicted(), predicted()["diameter"])
    assert risk.table["risk_cof"].nunique() == 5
    assert "CONSEQUENCE_BOUNDS to" in risk.cautions[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"consequence": -1}, "0 or more"),
        ({"consequence": 1, "likelihood": "diameter"}, "no probability"),
        ({"consequence": 1, "consequence_bounds": [3, 2, 1, 0]}, "rising"),
    ],
)
def test_bad_risk_input(options, message):
    with pytest.raises(InputError, match=message):
        score_risk(predicted(), **options)


def test_the_programme_fills_each_year_and_leaves_out_the_known():
    plan = plan_inspections(predicted(), 4, years=3)
    table = predicted().join(plan.table).assign(km=metres(predicted()) / 1000).dropna(subset="insp_year")
    assert table.groupby("insp_year")["km"].sum().between(3.97, 4 + 1e-9).tolist() == [True] * 3
    assert not (table["last_class"] == 3).any()
    assert not (table["insp_year"] - table["last_insp"] < 5).any()
    assert table["retired"].isna().all()
    assert sorted(table["insp_rank"]) == list(range(1, len(table) + 1))
    assert table.sort_values("insp_rank")["insp_year"].is_monotonic_increasing
    assert plan.numbers["expected_finds"] > plan.numbers["finds_oldest"] > plan.numbers["finds_random"]
    assert f"{plan.numbers['expected_finds']:.1f} km of poor sewer" in inspection_report(plan)
    truly_poor = town().sewer_truth["grade_0"] >= 4
    assert truly_poor[table.index].mean() > 2 * truly_poor.mean()


def test_runs_are_connected_short_and_within_one_year():
    table = predicted().join(plan_inspections(predicted(), 5, years=2, run_metres=300).table).dropna(subset="insp_run")
    assert table["insp_run"].nunique() < len(table) / 1.8
    for _, run in table.groupby("insp_run"):
        lines = run["geometry"].to_numpy()
        assert connected_components(shapely.dwithin(lines[:, None], lines, 2.01))[0] == 1
        assert metres(run).sum() <= 300
        assert run["insp_year"].nunique() == 1


def test_consequence_draws_the_programme_to_what_matters():
    main_road = predicted()["road_class"] == "Main road"
    plain, weighted = (plan_inspections(predicted(), 3, consequence=harm).table for harm in (None, 1 + 4 * main_road))
    assert main_road[weighted["insp_year"].notna()].mean() > 0.9 > 2 * main_road[plain["insp_year"].notna()].mean()


def test_a_programme_with_nothing_to_do_says_so_and_unpredicted_pipes_are_refused():
    assert "No pipe is left" in inspection_report(plan_inspections(predicted().assign(last_class=3), 5))
    with pytest.raises(InputError, match="Predict sewer condition"):
        plan_inspections(town().sewers, 5)


def test_a_zero_budget_is_the_plain_sewer_forecast():
    outcome, weights = renewals("sewers", [0]).mapped.outcome, metres(predicted())[predicted()["p_poor"].notna()]
    for year, field in ((0, "p_poor"), (5, "p_poor_5"), (10, "p_poor_10")):
        assert outcome[year] == pytest.approx(np.average(predicted()[field].dropna(), weights=weights), abs=1e-4)


def test_a_zero_budget_is_the_plain_mains_forecast():
    plan, forecast = renewals("mains", [0]), failure.apply(mains_model(), town().mains, town().breaks).table
    assert plan.years[0] == forecast["base_year"].max() + 1
    for years in (1, 10):
        assert plan.mapped.outcome[:years].sum() == pytest.approx(forecast[f"n_fail_{years}"].sum(), rel=1e-4)
    assert plan.table["renew_year"].isna().all()


@settings(max_examples=20)
@given(
    st.sampled_from(["sewers", "mains"]),
    st.lists(st.one_of(st.integers(0, 3000), st.integers(0, 200_000)), min_size=1, max_size=5),
    st.sampled_from(["", "district"]),
)
def test_no_plan_overspends_and_more_money_is_never_worse(kind, budgets, group_by):
    plan = renewals(kind, budgets, group_by=group_by)
    table = plan.scenario_table
    assert set(table["budget"]) == {0, *budgets}
    assert (table["spent"] <= table["budget"] + 1e-6).all()
    assert (np.diff(table.pivot(index="budget", columns="year", values="outcome"), axis=0) <= 1e-7).all()
    assert (plan.table.groupby("renew_year")["renew_cost"].sum() <= budgets[0] + 1e-6).all()


@pytest.mark.parametrize("kind", ["sewers", "mains"])
def test_the_plan_uses_its_budget_and_beats_oldest_first(kind):
    plan = renewals(kind, [600, 1200])
    assert plan.scenarios[2].outcome[-1] < plan.scenarios[1].outcome[-1] < plan.oldest_first[1].outcome[-1]
    assert plan.mapped.spent.min() > 550
    np.testing.assert_allclose(plan.table.groupby("renew_year")["renew_cost"].sum(), plan.mapped.spent)
    np.testing.assert_allclose(plan.mapped.km, plan.mapped.spent / 1000, rtol=0.01)
    assert "oldest pipes first gives" in renewal_report(plan)


def test_dear_pipes_wait_and_pipes_that_matter_do_not():
    pipes = town().sewers
    odd = pipes.index % 2 == 1
    for options, expected in (({"cost": metres(pipes) * (1 + 9 * odd)}, 0), ({"consequence": 1 + 9 * odd}, 1)):
        chosen = renewals("sewers", [300], **options).table["renew_year"].notna()
        assert odd[chosen].mean() == pytest.approx(expected, abs=0.1)


def test_renewed_pipes_age_as_new_pipes_of_the_chosen_material():
    pipes = town().sewers.assign(retired=None)
    everything = pipes.assign(due=YEAR)
    for material in ("Concrete", "pvc"):
        outlook = sewer_prospects(trained().model, pipes, None, 40, YEAR, material)
        plan = plan_renewals(outlook, everything, 1, [0.5], committed="due")
        new = sewer.predict(
            trained().model, pipes.assign(installed=YEAR, lined=None, material=material), year=YEAR + 39
        )
        assert plan.mapped.outcome[-1] == pytest.approx(
            np.average(new.table["p_poor"], weights=metres(pipes)), abs=1e-4
        )
    with pytest.raises(InputError, match="no pipes of the material 'Gold'"):
        sewer_prospects(trained().model, pipes, None, 5, YEAR, "Gold")


def test_sections_are_renewed_whole_and_commitments_are_honoured():
    pipes = town().mains
    live = pipes.index[prospects("mains").rows]
    pipes = pipes.assign(due=pd.Series(YEAR + 3, live[-2:]))
    plan = renewals("mains", [1500], pipes, group_by="street_id", committed="due")
    assert (plan.table["renew_year"][live].groupby(pipes["street_id"]).nunique(dropna=False) <= 1).all()
    assert (plan.table["renew_year"][live[-2:]] == YEAR + 3).all()
    assert plan.mapped.spent.max() <= 1500
    assert not plan.cautions
    assert "Committed works alone" in renewals("mains", [5], pipes, committed="due").cautions[0]


@pytest.mark.parametrize("kind", ["sewers", "mains"])
def test_the_budget_needed_is_the_least_that_meets_the_goal(kind):
    idle = renewals(kind, [0]).mapped.outcome[-1]
    needed = renewals(kind, [], goal=0.6 * idle).budget_needed
    enough, less = (renewals(kind, [budget]).mapped.outcome[-1] for budget in (needed, 0.98 * needed))
    assert enough <= 0.6 * idle < less
    assert renewals(kind, [100], goal=1.01 * idle).budget_needed == 0
    impossible = renewals(kind, [100], goal=0)
    assert np.isnan(impossible.budget_needed)
    assert "No budget reaches" in renewal_report(impossible)


def test_a_pipe_without_a_cost_is_not_free():
    plan = renewals("sewers", [1000], cost=metres(town().sewers).mask(town().sewers.index % 3 == 0))
    pd.testing.assert_series_equal(plan.table["renew_year"], renewals("sewers", [1000]).table["renew_year"], atol=1)
    assert "median cost" in plan.table["renew_note"][0]


def test_a_plan_never_sees_breaks_from_its_own_years():
    breaks = town().breaks
    earlier = breaks[pd.to_datetime(breaks["reported"]).dt.year < 2020]
    with_all, without = (main_prospects(mains_model(), town().mains, log, 5, 2020) for log in (breaks, earlier))
    np.testing.assert_allclose(with_all.if_left, without.if_left, rtol=1e-5)
    assert "hindsight" in with_all.cautions[0]


@pytest.mark.parametrize(
    ("options", "message"), [({}, "BUDGETS"), ({"goal": 15}, "give 0.15"), ({"goal": 0.1, "cost": 0}, "COST")]
)
def test_bad_renewal_input(options, message):
    with pytest.raises(InputError, match=message):
        renewals("sewers", [], **options)


def test_a_weighted_budget_keeps_its_money_beside_a_smaller_one():
    options = {"group_by": "street_id", "consequence": 1 + 4 * (town().mains["road_class"] == "Main road")}
    scenarios = renewals("mains", range(400, 800, 50), **options).scenarios[1:]
    assert all(scenario.spent.mean() > 0.85 * scenario.budget for scenario in scenarios)
    assert (np.diff([scenario.outcome for scenario in scenarios], axis=0) <= 1e-7).all()


def test_a_main_that_is_to_be_retired_is_not_renewed():
    pipes = town().mains.assign(retired=np.where(town().mains.index % 2, 2040, np.nan))
    plan = plan_renewals(main_prospects(mains_model(), pipes, town().breaks, YEARS), pipes, metres(pipes), [900])
    assert plan.table["renew_year"][1::2].count() == 0 < plan.table["renew_year"].count()


def test_a_main_laid_during_the_plan_is_in_it_but_is_not_renewed_before_it_is_laid():
    pipes = town().mains.assign(installed=town().mains["installed"].mask(town().mains.index % 2 == 1, 2020))
    outlook = main_prospects(mains_model(), pipes, town().breaks, 10, 2015)
    assert len(outlook.rows) == pipes["retired"].isna().sum()
    oldest = plan_renewals(outlook, pipes, 1, [1e6]).oldest_first[1]
    assert [(pipes["installed"][outlook.rows[chosen]] == 2020).any() for chosen in oldest.renewed[5:7]] == [False, True]


def test_a_main_committed_for_after_the_plan_waits():
    plan = renewals("mains", [900], town().mains.assign(due=YEAR + YEARS + 3), committed="due")
    assert plan.table["renew_year"].isna().all()


def test_a_price_per_metre_as_the_cost_is_pointed_out():
    assert "price per metre" in renewals("mains", [9000], cost=400 + town().mains["diameter"]).cautions[0]
    assert not renewals("mains", [90_000], cost=5000 + 400 * metres(town().mains)).cautions


@pytest.mark.parametrize(("metres_each", "unit", "found"), [(0.3048, "m", "ft"), (1, "ft", "m"), (1000, "m", "km")])
def test_a_length_in_another_unit_than_stated_is_refused(metres_each, unit, found):
    pipes = predicted().assign(length=metres(predicted()) / metres_each)
    with pytest.raises(InputError, match=f"is in {found},"):
        plan_inspections(pipes, 5, length="length", length_unit=unit)


def test_diameters_in_metres_are_no_score_and_rounding_moves_no_band():
    in_mm, in_m = (score_risk(predicted(), predicted()["diameter"] * 2 / unit).table for unit in (1, 1000))
    pd.testing.assert_series_equal(in_m["risk_cof"], in_mm["risk_cof"])
    assert score_risk(pd.DataFrame({"p_poor": [0.05 * 3, np.float32(0.05)]}), 1).table["risk_lof"].tolist() == [2, 1]


def test_one_outlier_moves_no_band_and_an_index_fills_them():
    pipes = pd.DataFrame({"p_poor": np.full(100, 0.5)})
    assert score_risk(pipes, [99, 5, *[2] * 98]).table["risk_cof"][:3].tolist() == [5, 5, 2]
    assert score_risk(pipes, [1, 0.5, *[0.2] * 98]).table["risk_cof"][:3].tolist() == [5, 3, 1]
