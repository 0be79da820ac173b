"""Logs and layers that show only a part of what there is."""

import numpy as np
import pandas as pd
import pytest
import shapely
from layers import table_of
from towns import town

from pipe_outlook.benchmarks.mains import TOWN_FIELDS
from pipe_outlook.modelling import failure
from pipe_outlook.modelling.errors import InputError
from pipe_outlook.modelling.failure.dataset import read_dataset
from pipe_outlook.modelling.failure.linking import ELSEWHERE
from pipe_outlook.modelling.planning import score_risk
from pipe_outlook.tools.demo.mains import learning_inputs
from pipe_outlook.tools.headless import run


def expected(breaks):
    mains = town(6000).mains.drop(columns="geometry").assign(length=45)
    network = failure.NetworkFields("pipe_id", "installed", "material", length="length")
    return failure.predict(mains, breaks, network, TOWN_FIELDS[1]).numbers["expected_breaks"]


@pytest.fixture(scope="module")
def log():
    breaks = town(6000).breaks.drop(columns="geometry").dropna(subset="reported")
    return breaks[breaks["reported"] < "2022"]


def test_a_batch_with_an_import_date_is_no_year_of_records(log):
    batch = log.sample(60, random_state=0).assign(reported=pd.Timestamp(2024, 6, 15))
    assert expected(pd.concat([log, batch])) == pytest.approx(expected(log), rel=0.02)


@pytest.mark.parametrize("every", [1, 2])
def test_years_whose_breaks_are_not_yet_coded_are_no_quiet_years(log, every):
    uncoded = (log["reported"] >= "2019") & (log.index % every == 0)
    assert expected(log.assign(pipe_id=log["pipe_id"].mask(uncoded))) == pytest.approx(expected(log), rel=0.17)


@pytest.mark.parametrize("by_id", ["pipe_id", None])
def test_a_filter_moves_no_break_to_the_pipes_that_it_shows(town_file, tmp_path, by_id):
    inputs = learning_inputs(town_file) | {"BREAK_PIPE_ID": by_id, "RECORDS_FROM": 2005, "RECORDS_TO": 2025}
    whole, part = (
        table_of(
            run("predictfailure", inputs | {"PIPES": inputs["PIPES"] + subset, "OUTPUT": str(tmp_path / "o.gpkg")})[
                "OUTPUT"
            ]
        )
        for subset in ("", "|subset=fid % 2 = 0")
    )
    assert part["n_past"].sum() == pytest.approx(whole["n_past"][whole["fid"] % 2 == 0].sum(), rel=0.03)


def past_breaks(mains, breaks):
    data = read_dataset(mains, breaks, *TOWN_FIELDS)
    return pd.Series(np.bincount(data.lives.row[data.life], minlength=len(mains)), mains.index), data.remarks


@pytest.mark.parametrize("ids", ["kept", "none", "another scheme"])
@pytest.mark.parametrize("extract", ["material == 'PVC'", "street_id % 3 == 0", "diameter >= 200"])
def test_an_extract_takes_few_breaks_of_other_pipes(extract, ids):
    mains, breaks = town(6000).mains, town(6000).breaks
    breaks = breaks.assign(pipe_id={"kept": breaks["pipe_id"], "none": None}.get(ids, "old " + breaks["pipe_id"]))
    (whole, none), (part, remarks) = (past_breaks(pipes, breaks) for pipes in (mains, mains.query(extract)))
    assert part.sum() == pytest.approx(whole[part.index].sum(), rel=0.15)
    assert "taken as an extract" in remarks[0]
    assert not none


@pytest.mark.parametrize("metres", [8, 15, 30])
def test_roughly_placed_breaks_are_not_left_to_other_pipes(metres):
    rng, breaks = np.random.default_rng(0), town(6000).breaks
    rough = shapely.transform(breaks["geometry"].to_numpy(), lambda points: rng.normal(points, metres))
    data = read_dataset(town(6000).mains, breaks.assign(pipe_id=None, geometry=rough), *TOWN_FIELDS)
    assert ELSEWHERE not in data.log.status
    assert not data.remarks


def test_a_saved_model_on_the_worst_pipes_alone_says_so():
    whole = failure.predict(town(6000).mains, town(6000).breaks, *TOWN_FIELDS)
    worst = town(6000).mains[(whole.table["n_past"] > 0).fillna(False)]
    assert "select afterwards" in failure.apply(whole.model, worst, town(6000).breaks).cautions[0]
    assert not failure.apply(whole.model, town(6000).mains, town(6000).breaks).cautions


def test_features_repeated_by_a_join_count_once():
    mains, breaks = town().mains, town().breaks
    repeated = pd.concat([mains, mains[::2]], ignore_index=True)
    clean, found = (failure.predict(pipes, breaks, *TOWN_FIELDS) for pipes in (mains, repeated))
    rates = found.table["fail_rate"].to_numpy()
    np.testing.assert_array_equal(rates[len(mains) :], rates[: len(mains) : 2])
    assert (rates[: len(mains)] / clean.table["fail_rate"]).dropna().between(0.9, 1.1).mean() > 0.95
    assert found.numbers["expected_breaks"] == pytest.approx(clean.numbers["expected_breaks"], rel=0.01)
    assert found.table["fail_note"].str.contains("repeats another row").sum() == len(mains) // 2


def test_the_breaks_own_number_is_not_taken_for_the_pipes():
    mains = town().mains.assign(pipe_id=town().mains.index + 1)
    with pytest.raises(InputError, match="does not seem to name the pipes"):
        read_dataset(mains, town().breaks, TOWN_FIELDS[0], failure.BreakFields("reported", "break_id"))


def test_breaks_heaped_on_one_pipe_are_pointed_out():
    breaks = town().breaks.assign(pipe_id=town().breaks["pipe_id"].fillna("W000007"))
    assert "Pipe W000007 has" in failure.predict(town().mains, breaks, *TOWN_FIELDS).cautions[0]


def test_empty_rows_change_no_forecast():
    mains = town().mains
    padded = mains.reindex(range(len(mains) + 500))
    clean, found = (failure.predict(pipes, town().breaks, *TOWN_FIELDS) for pipes in (mains, padded))
    assert found.table["fail_rate"][len(mains) :].isna().all()
    assert found.numbers["expected_breaks"] == pytest.approx(clean.numbers["expected_breaks"], rel=0.01)


def test_a_retired_row_of_the_same_pipe_costs_it_no_forecast():
    mains, breaks = town().mains, town().breaks
    old = mains[mains["retired"].isna() & mains["installed"].between(1900, 2000)][:200]
    table = failure.predict(pd.concat([mains, old.assign(retired=2015)], ignore_index=True), breaks, *TOWN_FIELDS).table
    assert table["fail_rate"][old.index].notna().all()
    assert table["fail_rate"][len(mains) :].isna().all()


def test_copies_add_nothing_to_the_length_at_risk():
    mains = pd.concat([town().mains, town().mains[::2]], ignore_index=True)
    predicted = mains.join(failure.predict(mains, town().breaks, *TOWN_FIELDS).table)
    whole = score_risk(predicted, 5).matrix["km"].sum()
    assert whole == pytest.approx(shapely.length(town().mains["geometry"][town().mains["retired"].isna()]).sum() / 1000)


def test_breaks_placed_by_address_among_snapped_ones_make_no_extract():
    rng, breaks = np.random.default_rng(0), town(6000).breaks
    by_address = rng.random(len(breaks)) < 0.6
    rough = shapely.transform(breaks["geometry"].to_numpy(), lambda points: rng.normal(points, 8))
    breaks = breaks.assign(
        pipe_id=breaks["pipe_id"].mask(by_address), geometry=breaks["geometry"].mask(by_address, rough)
    )
    assert not read_dataset(town(6000).mains, breaks, *TOWN_FIELDS).remarks
