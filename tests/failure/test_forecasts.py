import json
import zipfile
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from pipe_outlook.benchmarks.mains import TOWN_FIELDS, halved
from pipe_outlook.modelling import failure
from pipe_outlook.modelling.cart import Growth, grow_tree
from pipe_outlook.modelling.coding import encode
from pipe_outlook.modelling.errors import InputError
from pipe_outlook.modelling.example import invent_town
from pipe_outlook.modelling.failure.backtest import rank
from pipe_outlook.modelling.failure.classifiers import Classifier, balanced_rows
from pipe_outlook.modelling.failure.nearby import Surroundings
from pipe_outlook.modelling.failure.paper import paper_table
from pipe_outlook.modelling.failure.poisson import Factor, Term, fit_poisson
from pipe_outlook.modelling.fields.failure import METHODS
from pipe_outlook.modelling.progress import SILENT
from pipe_outlook.modelling.ranking import auc
from pipe_outlook.modelling.trees import Trees
from pipe_outlook.reports.failure import comparison_report, prediction_report
from pipe_outlook.reports.failure.findings import backtest_summary

NETWORK, LOG = TOWN_FIELDS
TOWN = invent_town(3000, 7, 2026)
MAINS, BREAKS = TOWN.mains, TOWN.breaks
YEAR = BREAKS["reported"].dt.year


def predict(mains=MAINS, breaks=BREAKS, network=NETWORK, method="boosted", **options):
    return failure.predict(mains, breaks, network, LOG, failure.Settings(method), **options)


@cache
def trained(method="boosted"):
    return predict(method=method, horizons=(1, 5, 10, 100))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_keeps_the_contract(method, tmp_path):
    prediction = trained(method)
    table, forecast = prediction.table.dropna(subset="fail_rate"), prediction.forecast
    chances, counts = (table.filter(regex=f"^{kind}_fail").to_numpy() for kind in "pn")
    assert (np.diff(chances) >= 0).all()
    assert ((chances > 0) & (chances <= np.minimum(counts, 1))).all()
    assert table.sort_values("fail_rank")["fail_rate"].is_monotonic_decreasing
    assert ((table["fail_year"] <= 2035).fillna(False) == (table["p_fail_10"] >= 0.5)).all()
    assert forecast.expected_breaks(10).sum(axis=1) == pytest.approx(table["n_fail_10"], rel=1e-5)
    assert ("fail_score" in table) == (method != "boosted")

    later = TOWN.main_truth["breaks_5"].to_numpy()[forecast.rows]
    assert 0.75 < table["n_fail_5"].sum() / later.sum() < 1.3
    assert 0.75 < table["p_fail_5"].sum() / (later > 0).sum() < 1.3
    assert rank(table["fail_rate"].to_numpy(), forecast.km, later).figures["area"] > 0.65

    prediction.model.save(tmp_path / "m")
    again = failure.apply(failure.FailureModel.load(tmp_path / "m"), MAINS, BREAKS, horizons=(1, 5, 10, 100))
    pd.testing.assert_frame_equal(again.table, prediction.table)


def test_the_default_beats_the_rules():
    tested = trained().backtest
    assert (tested.cut, tested.last) == (2020, 2025)
    assert all(tested.figures["area"] > rule.figures["area"] for rule in tested.rules.values())


@pytest.mark.parametrize("method", ["boosted", "forest"])
def test_later_breaks_change_nothing(method):
    whole, cut = (predict(breaks=breaks, method=method, records_to=2018) for breaks in (BREAKS, BREAKS[YEAR <= 2018]))
    pd.testing.assert_frame_equal(whole.table, cut.table, check_exact=True)
    assert whole.table["fail_note"][MAINS["installed"] > 2018].str.contains("laid after").all()


@pytest.mark.parametrize("method", ["boosted", "rusboost"])
def test_a_main_laid_after_the_records_is_forecast_as_new_and_teaches_nothing(method):
    prediction = predict(method=method, records_to=2015)
    table, later = prediction.table, (MAINS["installed"] > 2015).fillna(False)
    assert table["fail_rank"][later].notna().all()
    assert prediction.forecast.ages[later[prediction.forecast.rows]].max() == 0
    if method == "boosted":
        young = MAINS["installed"].between(2013, 2015).fillna(False)
        assert table["fail_rate"][later].mean() == pytest.approx(table["fail_rate"][young].mean(), rel=0.5)
    planned = predict(MAINS.assign(installed=MAINS["installed"].mask(later, 2090)), method=method, records_to=2015)
    assert planned.table["fail_note"][later].str.contains("not laid yet").all()
    assert planned.table["fail_rate"][later].isna().all()
    assert planned.table["n_fail_5"].sum() == pytest.approx(table["n_fail_5"][~later].sum(), rel=0.02)


def test_a_large_log_is_learnt_from_a_share_of_its_pipes(monkeypatch):
    whole = trained()
    monkeypatch.setattr("pipe_outlook.modelling.failure.sample._MOST_BREAKS", 400)
    part = predict()
    assert 0.9 < part.table["fail_rate"].corr(whole.table["fail_rate"], method="spearman") < 0.9999
    assert part.numbers["expected_breaks"] == pytest.approx(whole.numbers["expected_breaks"], rel=0.05)
    tables = [paper_table(whole.forecast.data, ["material"], 0, most) for most in (10_000, 300)]
    assert tables[1].broke.sum() == pytest.approx(300, rel=0.25)
    assert tables[1].broke.mean() == pytest.approx(tables[0].broke.mean(), rel=0.25)


@pytest.mark.parametrize("suffix", ["", "b"])
def test_splitting_a_pipe_keeps_its_breaks(suffix):
    before = trained().table["n_fail_5"]
    rows = np.r_[before.nlargest(15).index, before.dropna().index[::100]]
    rows = np.unique(rows)
    after = failure.apply(trained().model, *halved(MAINS, BREAKS, rows, suffix)).table["n_fail_5"].to_numpy()
    ratios = (after[rows] + after[len(MAINS) :]) / before[rows]
    assert 0.9 < np.median(ratios) < 1.15
    assert ratios.between(0.7, 1.4).mean() > 0.9


def test_a_lined_main_is_not_ranked_on_its_earlier_breaks():
    before = trained().table
    worst = before["n_past"].where(before["fail_rate"].notna()).idxmax()
    mains = MAINS.assign(lined=MAINS["lined"].mask(MAINS.index == worst, 2025))
    others = BREAKS[trained().links["link_pipe"] != MAINS["pipe_id"][worst]]
    with_breaks, without = (failure.apply(trained().model, mains, log).table.loc[worst] for log in (BREAKS, others))
    assert with_breaks["n_past"] == 0
    assert with_breaks["fail_rate"] == pytest.approx(without["fail_rate"], rel=0.1)
    assert with_breaks["fail_rate"] < before["fail_rate"][worst] / 3


def test_a_retired_main_teaches_but_gets_no_forecast():
    retired = trained().table[MAINS["retired"].notna()]
    assert retired["p_fail_5"].isna().all()
    assert retired["fail_note"].str.contains("retired").all()
    assert retired["n_past"].sum() > 0


def test_gaps_and_a_part_year_do_not_lower_the_forecast():
    kept = BREAKS[~YEAR.between(2019, 2022) & (BREAKS["reported"] < "2025-03-01")]
    assert predict(breaks=kept).numbers["expected_breaks"] == pytest.approx(
        trained().numbers["expected_breaks"], rel=0.2
    )


@pytest.mark.parametrize("method", ["boosted", "rusboost"])
def test_five_years_are_enough(method):
    prediction = predict(breaks=BREAKS[YEAR > 2020], method=method)
    assert prediction.backtest.cut == 2023
    assert prediction.numbers["expected_breaks"] == pytest.approx(trained().numbers["expected_breaks"], rel=0.25)


def test_sixty_breaks_get_the_simpler_model_and_ten_an_explanation():
    prediction = predict(breaks=BREAKS.sample(66, random_state=0), method="rusboost")
    assert prediction.model.method == "simple"
    assert "simpler model" in prediction_report(prediction)
    assert 1.2 < prediction.numbers["expected_breaks"] < 4.5
    with pytest.raises(InputError, match="at least 20 dated breaks"):
        predict(breaks=BREAKS.sample(10, random_state=0))


def test_one_year_is_forecast_but_said_to_be_untested():
    prediction = predict(breaks=BREAKS[YEAR == 2025])
    assert np.isnan(prediction.numbers["auc"])
    assert "could not be tested" in prediction_report(prediction)


def test_tables_with_and_without_lengths():
    plain = MAINS.drop(columns="geometry").assign(metres=shapely.length(MAINS["geometry"]) * (MAINS.index % 50 > 0))
    measured = predict(plain, network=replace(NETWORK, length="metres")).table
    assert "length missing or zero" in measured["fail_note"][50]
    assert measured["fail_rate"].corr(trained().table["fail_rate"], method="spearman") > 0.8
    bare = predict(plain, network=failure.NetworkFields("pipe_id", "installed"))
    assert bare.table["fail_rate"].isna().all()
    assert "top 10% of pipes" in prediction_report(bare)
    with pytest.raises(InputError, match="needs each pipe's length"):
        failure.apply(trained().model, plain, BREAKS)


def test_a_leak_is_left_out_and_named():
    marked = np.minimum(trained().table["n_past"].to_numpy(float), 3) * (MAINS.index % 5 > 0)
    prediction = predict(
        MAINS.assign(score=10 - marked), network=replace(NETWORK, predictors=[*NETWORK.predictors, "score"])
    )
    assert prediction.model.leaks == ["score"]
    assert "looks like a leak" in prediction_report(prediction)
    pd.testing.assert_series_equal(prediction.table["fail_rate"], trained().table["fail_rate"])
    assert not trained().cautions


def test_a_saved_model_meets_newer_breaks_and_another_network():
    older = predict(records_to=2021).model
    newer = failure.apply(older, MAINS, BREAKS)
    assert (newer.tested_as_saved, newer.backtest.cut, newer.forecast.base_year) == (True, 2021, 2025)
    other = invent_town(3000, 8, 2026)
    mains = other.mains.replace({"Cast iron": "GG"}).rename(columns={"material": "werkstoff"})
    forecast = failure.forecast(older, mains, other.breaks, field_map={"material": "werkstoff"})
    later, due = other.main_truth["breaks_5"].to_numpy()[forecast.rows], forecast.expected_breaks(5).sum(axis=1)
    assert 0.75 < due.sum() / later.sum() < 1.3
    assert rank(due / forecast.km, forecast.km, later).figures["area"] > 0.72


@pytest.mark.parametrize(("old", "new", "slip"), [("matrial", "newer", "matrial"), ("material", "never", "never")])
def test_a_slip_in_the_field_map_does_not_leave_the_old_field_in_use(old, new, slip):
    with pytest.raises(InputError, match=f"FIELD_MAP.* '{slip}'"):
        failure.forecast(trained().model, MAINS.assign(newer="PE"), BREAKS, field_map={old: new})


@pytest.mark.parametrize("method", ["boosted", "forest"])
def test_a_new_pipe_breaks_less_and_has_no_history(method):
    forecast = trained(method).forecast
    old, new = forecast.expected_breaks(50), forecast.expected_breaks_if_new(50, "polyethylene")
    worst = np.argsort(-old[:, 0])[:100]
    assert new.shape == old.shape == (len(forecast.rows), 50)
    assert new[worst, :20].sum() < old[worst, :20].sum() / 4
    assert forecast.usual_new_material == "PE"
    with pytest.raises(InputError, match="bamboo"):
        forecast.expected_breaks_if_new(5, "bamboo")


def test_without_a_log_the_model_keeps_its_own_level():
    total = failure.forecast(trained().model, MAINS, None).expected_breaks(1).sum()
    assert total == pytest.approx(trained().numbers["expected_breaks"], rel=0.1)


def test_a_damaged_model_is_refused(tmp_path):
    trained().model.save(tmp_path / "good")
    with zipfile.ZipFile(tmp_path / "good") as good, zipfile.ZipFile(tmp_path / "bad", "w") as bad:
        header = json.loads(good.read("model.json"))
        header["model"]["fitted"]["method"]["edges"].pop()
        for name in good.namelist():
            bad.writestr(name, json.dumps(header) if name == "model.json" else good.read(name))
    with pytest.raises(InputError, match="damaged"):
        failure.FailureModel.load(tmp_path / "bad")


def test_the_report_admits_a_rule_as_good_and_keeps_text_as_text():
    tested, data = trained().backtest, trained().forecast.data
    assert "simple rule does as well here" in " ".join(
        backtest_summary(replace(tested, model=tested.rules["age"]), data)
    )
    page = prediction_report(predict(MAINS.replace({"Cast iron": "<b>$iron$"})))
    assert "<b>$iron" not in page
    assert "&lt;b&gt;$iron" in page


def test_the_comparison_has_every_method_and_rule():
    comparison = failure.compare(MAINS, BREAKS, NETWORK, LOG)
    table = comparison.table.set_index("method")
    assert table.index.tolist() == [*METHODS, "age", "past_breaks"]
    assert table["area"]["boosted"] == trained().backtest.figures["area"]
    assert (table["paper_auc"][METHODS[1:]] > 0.75).all()
    assert "not forward in time" in comparison_report(comparison)


def test_the_papers_sampling_and_rusboost():
    from imblearn.ensemble import RUSBoostClassifier
    from sklearn.tree import DecisionTreeClassifier

    table = paper_table(trained().forecast.data, ["material", "diameter"])
    rows = balanced_rows(table, np.random.default_rng(0))
    assert table.broke[rows].mean() == 0.5
    drawn, intact = (
        pd.Series(table.strata[some][~table.broke[some]]).value_counts(normalize=True) for some in (rows, slice(None))
    )
    assert (drawn - intact).abs().max() < 0.005

    train, test = (table.take(np.arange(half, len(table.broke), 2)) for half in (0, 1))
    ours = Classifier.fit(train, "rusboost", 0, SILENT)
    theirs = RUSBoostClassifier(
        DecisionTreeClassifier(max_depth=5), n_estimators=100, learning_rate=0.1, random_state=0
    )
    theirs.fit(encode(ours.coders, train.features), train.broke)
    expected = auc(test.broke, theirs.predict_proba(encode(ours.coders, test.features))[:, 1])
    assert auc(test.broke, ours.score(test.features)[0]) == pytest.approx(expected, abs=0.02)


@settings(max_examples=15)
@given(st.integers(0, 1000), st.integers(1, 4), st.integers(1, 40))
def test_a_tree_fits_as_scikit_learns_does(seed, depth, leaf):
    from sklearn.tree import DecisionTreeClassifier

    rng = np.random.default_rng(seed)
    codes, weights = rng.integers(0, [2, 10, 256], (800, 3)).astype(np.uint8), rng.uniform(0.1, 3, 800)
    broke = rng.random(800) < 0.2 + 0.03 * codes[:, 1] + 0.3 * (codes[:, 2] > 200)
    ours = Trees.joined(3, 2, [grow_tree(codes, broke, weights, 2, Growth(depth=depth, leaf=leaf), rng)]).evaluate(
        codes
    )[0][:, 1]
    theirs = DecisionTreeClassifier(max_depth=depth, min_samples_leaf=leaf, random_state=0).fit(codes, broke, weights)
    np.testing.assert_allclose(ours, theirs.predict_proba(codes)[:, 1], atol=1e-6)


@pytest.mark.parametrize("method", ["forest", "adaboost"])
def test_the_ensembles_rank_as_scikit_learns_do(method):
    from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
    from sklearn.tree import DecisionTreeClassifier

    table = paper_table(trained().forecast.data, ["material", "diameter"])
    train, test = (table.take(np.arange(half, len(table.broke), 2)) for half in (0, 1))
    ours, rows = Classifier.fit(train, method, 0, SILENT), balanced_rows(train, np.random.default_rng(0))
    theirs = RandomForestClassifier(min_samples_leaf=5, random_state=0)
    if method == "adaboost":
        theirs = AdaBoostClassifier(DecisionTreeClassifier(max_depth=5), n_estimators=100, learning_rate=0.1)
    theirs.set_params(random_state=0).fit(encode(ours.coders, train.features)[rows], train.broke[rows])
    expected = auc(test.broke, theirs.predict_proba(encode(ours.coders, test.features))[:, 1])
    assert auc(test.broke, ours.score(test.features)[0]) == pytest.approx(expected, abs=0.015)


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_the_regression_agrees_with_statsmodels(seed):
    import statsmodels.api as sm

    random = np.random.default_rng(seed)
    x, code, exposure = random.normal(size=2000), random.integers(0, 3, 2000), random.uniform(0.1, 2, 2000)
    counts = random.poisson(exposure * np.exp(0.5 * x + 0.4 * code - 1)).astype(float)
    fitted = fit_poisson(counts, exposure, [Term(x, 0, 1e3)], [Factor(code, 3, 1e3)])[2]
    theirs = sm.GLM(counts, np.c_[x, np.eye(3)[code]], sm.families.Poisson(), exposure=exposure).fit()
    assert fitted == pytest.approx(theirs.fittedvalues, rel=2e-3)


@given(st.floats(-1e6, 1e6), st.floats(-1e6, 1e6))
def test_neighbours_count_less_with_distance_wherever_they_lie(x, y):
    places, none = np.array([[0, 0], [20, 0], [0, 100], [400, 0]]) + np.array([x, y]), np.empty(0, dtype=int)
    street = Surroundings.of(places, np.zeros(4), np.empty((0, 2)), none, none).spreads[-1]
    own, near, further, far = street.around(np.eye(4), np.array([0]))[0]
    assert own < 1e-5
    assert 1.2 > near > 0.7 > further > 0.1 > far
