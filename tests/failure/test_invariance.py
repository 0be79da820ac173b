"""The order of rows, the spelling of ids, the CRS and the unit change no forecast and no plan."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from layers import table_of
from towns import YEAR, town, trained

from pipe_outlook.benchmarks.mains import TOWN_FIELDS
from pipe_outlook.modelling import failure, planning, sewer
from pipe_outlook.modelling.fields.failure import METHODS
from pipe_outlook.modelling.ordering import Axes, ranks_by
from pipe_outlook.tools.demo.mains import learning_inputs
from pipe_outlook.tools.headless import run

NETWORK, LOG = replace(TOWN_FIELDS[0], length="length"), TOWN_FIELDS[1]
IN_FEET = replace(NETWORK, length_unit="ft")


def with_lengths(pipes):
    """In whole metres, so that many are equal."""
    return pipes.assign(length=np.ceil(shapely.length(pipes["geometry"].to_numpy())))


@cache
def layers(kind):
    mains, breaks = with_lengths(town(4000).mains), town(4000).breaks
    # Some mains are drawn in parts that share an id, and some breaks are entered twice, once without it.
    mains["pipe_id"] = mains["pipe_id"].mask(mains.index % 7 == 1, mains["pipe_id"].shift())
    breaks = pd.concat([breaks, breaks[::9].assign(pipe_id=None)], ignore_index=True)
    return (mains, breaks) if kind == "lines" else (mains.drop(columns="geometry"), breaks.drop(columns="geometry"))


def disguised(seed, *frames):
    """Shuffled, with ids that sort otherwise, turned and shifted, and in feet and inches. The index stays."""
    rng = np.random.default_rng(seed)
    ids = pd.concat([frame["pipe_id"] for frame in frames]).dropna().unique()
    spelling, angle = dict(zip(ids, (f"é{n}" for n in rng.permutation(len(ids))), strict=True)), rng.uniform(0, 6)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    changes = {
        "pipe_id": lambda frame: frame["pipe_id"].map(spelling),
        "geometry": lambda frame: shapely.transform(
            frame["geometry"].to_numpy(), lambda points: points @ turn + 1234.5
        ),
        "length": lambda frame: frame["length"] / 0.3048,
        "diameter": lambda frame: frame["diameter"] / (25.4 if seed % 2 else 1000),
    }
    return [
        frame.assign(**{name: change for name, change in changes.items() if name in frame}).sample(
            frac=1, random_state=rng
        )
        for frame in frames
    ]


def assert_same(found, expected, pipes, places=0):
    """`pipes` are in the order of `found`. Those alike in every column may swap; whole numbers may be `places` off."""
    described = pipes.sort_index()
    like = described.astype(object).groupby(list(described), dropna=False, sort=False).ngroup()
    ours, theirs = (
        table.assign(like=like).sort_values(["like", *table], ignore_index=True)
        for table in (found.set_axis(pipes.index).sort_index(), expected)
    )
    for name, column in theirs.items():
        if column.dtype == object:
            assert (ours[name].fillna("") != column.fillna("")).sum() <= places, name
        else:
            tolerance = {"rtol": 0, "atol": places} if column.dtype == "Int64" else {"rtol": 1e-3}
            np.testing.assert_allclose(ours[name].astype(float), column.astype(float), **tolerance, err_msg=name)


def unnamed(pipes):
    return pipes.drop(columns=["pipe_id", "street_id", "district"], errors="ignore")


@cache
def predicted(kind, method="boosted"):
    return failure.predict(*layers(kind), NETWORK, LOG, failure.Settings(method))


@pytest.mark.parametrize(("kind", "method"), [*(("lines", method) for method in METHODS), ("table", "boosted")])
def test_forecasts(kind, method):
    mains, breaks = disguised(len(method), *layers(kind))
    found, expected = failure.predict(mains, breaks, IN_FEET, LOG, failure.Settings(method)), predicted(kind, method)
    assert found.model.method == method
    assert_same(*(result.table.filter(regex="^[pn]_|score|note") for result in (found, expected)), mains)
    # Turning a town changes the fifth digit of a rate, and so a near tie.
    ranks = (result.table[["fail_rank", "fail_year", "fail_why"]] for result in (found, expected))
    assert_same(*ranks, unnamed(mains), places=3 if kind == "lines" else 0)
    assert found.numbers == pytest.approx(expected.numbers, rel=1e-3)
    assert found.links["link_note"].value_counts().to_dict() == expected.links["link_note"].value_counts().to_dict()


def test_the_comparison():
    mains, breaks = layers("table")
    mains, breaks = mains[:1000], breaks[breaks["pipe_id"].isin(mains["pipe_id"][:1000])]
    found = failure.compare(*disguised(1, mains, breaks), IN_FEET, LOG).table
    pd.testing.assert_frame_equal(found, failure.compare(mains, breaks, NETWORK, LOG).table, rtol=1e-5)


@pytest.mark.parametrize("group_by", ["", "street_id"])
@pytest.mark.parametrize("kind", ["lines", "table", "sewers"])
def test_renewal_plans(kind, group_by):
    def plan(pipes, log, unit):
        metres = pipes["length"] * (0.3048 if unit == "ft" else 1)
        pipes = pipes.assign(street_id=pipes.index // 4 if group_by else 0)
        if kind == "sewers":
            prospects = planning.sewer_prospects(trained().model, pipes, log, 10, YEAR)
        else:
            model = predicted(kind).model
            model = replace(model, network_fields=replace(NETWORK, length_unit=unit))
            prospects = planning.main_prospects(model, pipes, log, 10)
        return planning.plan_renewals(prospects, pipes, metres * 700, [1.5e6, 3e6], group_by=group_by)

    frames = (with_lengths(town().sewers), town().inspections) if kind == "sewers" else layers(kind)
    pipes, log = disguised(3, *frames)
    found, expected = plan(pipes, log, "ft"), plan(*frames, "m")
    assert expected.table["renew_year"].nunique() == 10
    assert_same(found.table, expected.table, unnamed(pipes))
    for ours, theirs in zip(
        found.scenarios + found.oldest_first, expected.scenarios + expected.oldest_first, strict=True
    ):
        np.testing.assert_allclose(ours.outcome, theirs.outcome, rtol=1e-4)


@pytest.mark.parametrize("dropped", [[], ["geometry"]])
def test_inspection_programmes_and_risk(dropped):
    condition = sewer.predict(trained().model, town().sewers, town().inspections, YEAR).table
    # Rounded, so that many pipes tie.
    sewers = with_lengths(town().sewers).join(condition.round(1)).drop(columns=dropped)
    [pipes] = disguised(4, sewers)
    found, expected = (
        planning.plan_inspections(frame, 4, 3, length="length", length_unit=unit)
        for frame, unit in ((pipes, "ft"), (sewers, "m"))
    )
    read = pipes.filter(regex="^(geometry|length|cond_age|p_poor.*)$")
    assert_same(found.table, expected.table, read)
    pd.testing.assert_frame_equal(found.years, expected.years)
    found, expected = (
        planning.score_risk(frame, frame["depth"] * 10, length="length", length_unit=unit)
        for frame, unit in ((pipes, "ft"), (sewers, "m"))
    )
    pd.testing.assert_frame_equal(found.table.sort_index(), expected.table)
    pd.testing.assert_frame_equal(found.matrix, expected.matrix)


def forecast_and_plan(inputs, folder):
    folder.mkdir()
    outputs = {"OUTPUT": str(folder / "forecast.gpkg"), "OUTPUT_MODEL": str(folder / "m.pipemodel")}
    model = run("predictfailure", inputs | outputs)["OUTPUT_MODEL"]
    assert failure.FailureModel.load(model).method == "boosted"
    plan = {"PIPES": outputs["OUTPUT"], "BREAKS": inputs["BREAKS"], "MODEL": model, "OUTPUT": str(folder / "plan.gpkg")}
    return table_of(run("planrenewals", plan | {"COST": "$length", "BUDGETS": 700, "YEARS": 10})["OUTPUT"])


def test_the_crs(qgis, tmp_path):
    """A projection's own scale, 0.04% here, is in the lengths, and so in what fits a year's budget."""
    town_file = run("createexampledata", {"SIZE": 3000, "YEAR": YEAR, "OUTPUT": str(tmp_path / "town.gpkg")})["OUTPUT"]
    inputs, turned = learning_inputs(town_file), "PROJ:+proj=tmerc +lon_0=-17 +k=0.9999 +datum=WGS84 +units="
    expected = forecast_and_plan(inputs, tmp_path / "utm")
    for index, crs in enumerate([f"{turned}m", "EPSG:4326", f"{turned}us-ft"]):
        moved = {
            name: run(
                "native:reprojectlayer",
                {"INPUT": inputs[name], "TARGET_CRS": crs, "OUTPUT": str(tmp_path / f"{name}{index}.gpkg")},
            )["OUTPUT"]
            for name in ("PIPES", "BREAKS")
        }
        found = forecast_and_plan(inputs | moved, tmp_path / str(index))
        for name in ("n_past", "p_fail_10", "fail_rate"):
            np.testing.assert_allclose(found[name], expected[name], rtol=2e-3)
        assert (found["fail_rank"] - expected["fail_rank"]).abs().max() <= 3
        assert (found["renew_year"].fillna(0) == expected["renew_year"].fillna(0)).mean() > 0.99


@given(st.integers(0, 1000), st.floats(0, 7), st.floats(-1e7, 1e7), st.booleans())
def test_a_networks_own_axes_undo_any_shift_turn_and_mirror(seed, angle, shift, mirrored):
    points = np.random.default_rng(seed).gamma(2, 1000, (200, 2))
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    moved = points[:, :: -1 if mirrored else 1] @ turn + shift
    np.testing.assert_allclose(Axes.of(moved).place(moved), Axes.of(points).place(points), atol=0.01)


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from([0.5, 1.5, np.nan]), st.integers(0, 2))))
def test_ranks_are_those_of_sorted_tuples(rows):
    tuples = [(first, np.nan_to_num(second, nan=9), third) for first, second, third in rows]
    assert ranks_by(*np.reshape(rows, (-1, 3)).T).tolist() == [sorted(set(tuples)).index(row) for row in tuples]
