"""How the readings are ordered, named and scaled changes no result."""

import numpy as np
import pandas as pd
import pytest

from pipe_outlook.benchmarks.meter_data import write_csv
from pipe_outlook.modelling.meters import ExportFormat, MeterFields, model, profile_meters

BILLED = MeterFields("meter_id", "billed")


@pytest.fixture(scope="module")
def readings(invented):
    return invented.readings[invented.readings["time"] > "2025-12-10"]


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_rows_and_files_the_ids_and_the_unit_change_nothing(
    seed, readings, invented, tmp_path, monkeypatch
):
    # Fewer than there are, so that the sample is a choice. Seven profiles slice the homes, which any change would move.
    monkeypatch.setattr(model, "MOST_LEARNT", 120)
    rng, options = np.random.default_rng(seed), {"fields": BILLED, "clusters": [0, 7, 7][seed], "seed": seed}
    before = profile_meters([write_csv(readings, tmp_path / "a.csv")], ExportFormat("l"), invented.meters, **options)

    ids = invented.truth["meter_id"]
    names = dict(zip(ids, (f"Zähler '{number}'" for number in rng.permutation(len(ids))), strict=True))
    value = readings.columns[-1]
    changed = readings.assign(meter_id=readings["meter_id"].map(names), **{value: readings[value] / 1000})
    changed = changed.sample(frac=1, random_state=seed)
    files = [write_csv(changed[part::3], tmp_path / f"{part}.csv") for part in rng.permutation(3)]
    meters = invented.meters.assign(meter_id=invented.meters["meter_id"].map(names)).sample(frac=1, random_state=seed)
    after = profile_meters(files, ExportFormat("m3"), meters, **options)

    wanted = before.table.set_index("meter_id").rename(index=names)
    pd.testing.assert_frame_equal(
        after.table.set_index("meter_id").loc[wanted.index], wanted, atol=2e-4, check_index_type=False
    )
    assert after.figures == pytest.approx(before.figures)
