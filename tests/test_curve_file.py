"""A curve file that is damaged or forged is passed over, or gives a page that can be drawn."""

import io
import os
import random
import sys
import zipfile

import numpy as np
import pytest
from forgeries import odd_arrays
from saved_models import main_prediction, profiling
from towns import METHODS, town, trained

from pipe_outlook.modelling.curves import curve_file, main_curves, meter_curves, sewer_curves
from pipe_outlook.modelling.curves.curve_file import Values
from pipe_outlook.modelling.meters.weeks import profile_hours
from pipe_outlook.ui.inspector_chart import ChartView
from pipe_outlook.ui.inspector_lookup import find_page
from pipe_outlook.ui.inspector_pages import TOPICS

TRIES = int(os.environ.get("FUZZ_TRIES", 50))


@pytest.fixture(scope="module", params=[*METHODS, "main", "meter"])
def case(request, qgis):
    """The module, its arrays and one feature's values."""
    if request.param == "meter":
        result = profiling()
        topic, arrays = meter_curves, meter_curves.curve_arrays(result, profile_hours(result))
        rows = result.meters.dropna(subset="profile")
    elif request.param == "main":
        topic, arrays = main_curves, main_curves.curve_arrays(main_prediction())
        rows = main_prediction().table.query("n_past > 1").dropna(subset="fail_rank")
    else:
        pipes, model = town(200).sewers, trained(request.param).model
        prediction, arrays = sewer_curves.predict_with_curves(model, pipes, town(200).inspections)
        topic = sewer_curves
        rows = prediction.table.assign(pipe_id=pipes["pipe_id"]).query("last_class == 1")
    return topic, arrays, Values(rows.iloc[0].to_dict())


def searched(path, case):
    module, _, values = case
    return find_page([path], module, next(t for t in TOPICS if module.__name__.endswith(t.module)), values)


def test_flipped_bytes_give_the_same_curve_or_none(case, tmp_path):
    path, rng = tmp_path / "curves", random.Random(0)
    curve_file.save(path, case[0].KIND, case[1])
    data, (whole, _), refused = path.read_bytes(), searched(path, case), 0
    assert whole.charts
    headers = [place for place in range(len(data)) if data.startswith(b"\x93NUMPY", place)]
    for _ in range(TRIES // 2):
        damaged = bytearray(data)
        damaged[rng.choice([rng.randrange(len(data)), rng.choice(headers) + rng.randrange(80)])] ^= rng.randrange(
            1, 256
        )
        path.write_bytes(damaged)
        page, unreadable = searched(path, case)
        assert unreadable or repr(page) == repr(whole)
        refused += len(unreadable)
    assert refused > TRIES // 4


def test_forged_arrays_give_a_page_that_can_be_drawn(case, tmp_path, monkeypatch):
    # Qt hands an error in painting to this hook.
    monkeypatch.setattr(sys, "excepthook", lambda *error: failures.append(error))
    path, arrays, failures, refused = tmp_path / "curves", case[1], [], 0
    forgeries = [(name, how, odd) for name in arrays for how, odd in odd_arrays(arrays[name]).items()]
    random.Random(0).shuffle(forgeries)
    for name, how, odd in forgeries[:TRIES]:
        curve_file.save(path, case[0].KIND, arrays | {name: odd})
        page, unreadable = searched(path, case)
        refused += len(unreadable)
        assert not any(ChartView(chart).grab().isNull() for chart in (page.charts if page else []))
        assert not failures, (name, how)
    assert refused > 5


@pytest.mark.parametrize(("dtype", "shape"), [("<f8", (10**12,)), ("<U0", (10**12,)), ("<f8", (10**12, 0)), ("|O", ())])
def test_an_array_gets_no_more_than_its_bytes_and_runs_no_code(tmp_path, dtype, shape):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": dtype, "fortran_order": False, "shape": shape})
    curve_file.save(path := tmp_path / "curves", "sewer", {})
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("odd.npy", header.getvalue() + bytes(64))
    assert curve_file.search([path], "sewer", lambda arrays, _: arrays["odd"], Values({})) == (None, [path])
