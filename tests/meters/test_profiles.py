"""Profiles, user types and saved models, in the invented town and on the real data."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from pipe_outlook.benchmarks.meter_data import ALICANTE, FERRARA, alicante, with_leaks, with_offices, write_csv
from pipe_outlook.modelling.errors import InputError
from pipe_outlook.modelling.example.meters import invent_meters
from pipe_outlook.modelling.example.streets import lay_out
from pipe_outlook.modelling.fields.meters import ALERTS, HOME, OTHER
from pipe_outlook.modelling.meters import ExportFormat, MeterFields, ProfileModel, profile_hours, profile_meters
from pipe_outlook.modelling.progress import SILENT
from pipe_outlook.reports.meters import meter_report

LITRES, BILLED = ExportFormat("l"), MeterFields("meter_id", "billed")


@pytest.fixture(scope="module")
def unlabelled(readings_file):
    return profile_meters([readings_file], LITRES)


@pytest.fixture(scope="module")
def labelled(readings_file, invented):
    return profile_meters([readings_file], LITRES, invented.meters, BILLED)


@pytest.fixture(scope="module")
def next_year(tmp_path_factory):
    random = np.random.default_rng(6)
    town = invent_meters(lay_out(300, random, SILENT).runs, 2027, np.zeros(2), random, 120)
    return town, write_csv(town.readings, tmp_path_factory.mktemp("later") / "later.csv")


def test_without_labels_the_profiles_are_the_true_kinds(unlabelled, invented):
    found = unlabelled.table.merge(invented.truth, on="meter_id").dropna(subset="profile").query("fault != 'unusual'")
    assert adjusted_rand_score(found["kind"], found["profile"].astype(int)) >= 0.9
    assert ((found["use_type"] == HOME) == (found["kind"] == "household")).all()
    assert set(found["prof_name"][found["kind"] == "office"]) == {"weekday, 8 to 18"}
    assert unlabelled.model.has_groups
    assert [trial.count for trial in unlabelled.model.trials] == list(range(2, 21))
    assert profile_hours(unlabelled).groupby("profile")["factor"].mean().tolist() == pytest.approx([1] * 4, abs=1e-3)


def test_every_planted_fault_gets_its_alert_and_no_sound_meter_gets_any(labelled, invented):
    truth = invented.truth.set_index("meter_id").loc[labelled.meters["meter_id"]].reset_index()
    for name in ALERTS:
        assert labelled.alerts[name][truth["fault"] == name].all(), name
    assert not labelled.alerts[~truth["fault"].isin(ALERTS)].any(axis=None)
    assert labelled.meters["leak_lph"].tolist() == pytest.approx(truth["leak_lph"].tolist(), rel=0.2, nan_ok=True)


def test_profiles_keep_their_numbers_across_seeds_and_samples(unlabelled, invented, readings_file, next_year):
    def numbers(result, truth):
        return result.table.merge(truth, on="meter_id").groupby("kind")["profile"].median().to_dict()

    expected = numbers(unlabelled, invented.truth)
    assert numbers(profile_meters([readings_file], LITRES, seed=9), invented.truth) == expected
    assert numbers(profile_meters([next_year[1]], LITRES), next_year[0].truth) == expected
    pd.testing.assert_frame_equal(profile_meters([readings_file], LITRES).table, unlabelled.table)


def test_saved_profiles_classify_new_meters_and_hold_no_ids(labelled, next_year, tmp_path):
    town, path = next_year
    labelled.model.save(tmp_path / "saved.pipemodel")
    model = ProfileModel.load(tmp_path / "saved.pipemodel")
    result = profile_meters([path], LITRES, model=model)
    found = result.table.merge(town.truth, on="meter_id").dropna(subset="profile").query("fault != 'unusual'")
    assert result.model is model
    assert adjusted_rand_score(found["kind"], found["profile"].astype(int)) >= 0.9
    assert ((found["use_type"] == HOME) == (found["kind"] == "household")).mean() > 0.98
    assert b'"0000001"' not in zipfile.ZipFile(tmp_path / "saved.pipemodel").read("model.json")
    alone = town.readings[town.readings["meter_id"] == found["meter_id"].iloc[0]]
    single = profile_meters([write_csv(alone, tmp_path / "one.csv")], LITRES, model=model)
    assert single.table["prof_dist"].item() == pytest.approx(found["prof_dist"].iloc[0], abs=2e-4)
    assert "saved weekly profiles" in meter_report(single)


@pytest.mark.parametrize("count", [1, 7])
def test_the_number_of_profiles_can_be_set(count, readings_file):
    result = profile_meters([readings_file], LITRES, clusters=count)
    assert len({profile.name for profile in result.model.profiles}) == count
    assert "set the number" in meter_report(result)


def test_billed_codes_are_read_by_behaviour_or_as_the_user_says(labelled, invented, readings_file):
    codes = invented.meters.assign(
        billed=invented.meters["billed"].map({"Residential": 1, "Office": 2, "Retail": 3, "Industrial": 4})
    )
    assert profile_meters([readings_file], LITRES, codes, BILLED).table["use_type"].equals(labelled.table["use_type"])
    # Shops are declared homes, which no rule would say, and so are learnt as such.
    said = profile_meters([readings_file], LITRES, codes, MeterFields("meter_id", "billed", residential=["1", "3"]))
    assert (said.meters["use_type"][said.meters["billed"] == "3"] == HOME).all()
    with pytest.raises(InputError, match="names none of the billed types"):
        profile_meters([readings_file], LITRES, codes, MeterFields("meter_id", "billed", residential=["R1"]))


def test_locations_are_matched_multiplied_and_all_kept(unlabelled, readings_file, profiled):
    ids = unlabelled.table.query("daily_l > 100")["meter_id"].iloc[:2].tolist()
    meters = pd.DataFrame(
        {"no": [int(ids[1]), None, int(ids[0]), 999_999, int(ids[0]), None], "x": [10, 1, None, 1, None, 1]}
    )
    found = profiled(readings_file, meters=meters, fields=MeterFields("no", multiplier="x"))
    before = unlabelled.table.set_index("meter_id")["daily_l"]
    assert len(found) == len(before) - 2 + 6
    assert found["daily_l"].iloc[[0, 2, 4]].tolist() == pytest.approx(
        [10 * before[ids[1]], before[ids[0]], before[ids[0]]], abs=1
    )
    assert found["alerts"].iloc[[1, 3, 5]].tolist() == ["no_data"] * 3
    assert found["meter_note"].iloc[6:].str.contains("no location").all()
    with pytest.raises(InputError, match="no positive number"):
        profiled(readings_file, meters=meters.assign(x=0), fields=MeterFields("no", multiplier="x"))
    with pytest.raises(InputError, match="Check METER_ID"):
        profiled(readings_file, meters=meters.assign(no="z"), fields=MeterFields("no"))


def test_the_report_ranks_leaks_and_keeps_users_text_as_text(labelled, invented, tmp_path):
    page, leaks = (
        meter_report(labelled),
        labelled.meters.dropna(subset="leak_m3").sort_values("leak_m3", ascending=False),
    )
    places = [page.index(f"Meter {name}") for name in leaks["meter_id"]]
    assert places == sorted(places)
    assert all(words in page for words in ("Profiles against billed types", "BIC", "Data quality"))
    assert "no distinct groups" not in page
    name = leaks["meter_id"].iloc[0]
    week = invented.readings[(invented.readings["meter_id"] == name) & (invented.readings["time"] > "2025-12-25")]
    short = meter_report(profile_meters([write_csv(week.assign(meter_id="<i>$x$'"), tmp_path / "one.csv")], LITRES))
    assert "alerts but no profiles" in short
    assert "<i>" not in short
    assert "&lt;i&gt;" in short


@pytest.fixture(scope="module")
def homes(real_data):
    return alicante()


def test_alicante_as_published(homes):
    result, registers = profile_meters([ALICANTE], LITRES), homes.groupby("meter_id")["register"]
    assert result.survey.facts["litres"].tolist() == pytest.approx(
        (registers.last() - registers.first()).tolist(), abs=2
    )
    assert result.figures["leaks"] <= 3
    assert "no distinct groups" in meter_report(result)


def test_leaks_planted_in_alicante_are_found(homes, tmp_path, profiled):
    leaking, eligible = with_leaks(homes, 10, homes["time"].max())
    assert profiled(write_csv(leaking, tmp_path / "leaks.csv"))["leak_lph"][eligible].between(8, 12).mean() >= 0.95


def test_offices_planted_in_alicante_get_their_own_profile(homes, tmp_path, profiled):
    found = profiled(write_csv(with_offices(homes, 0.06, 11), tmp_path / "mix.csv"))
    offices, others = found[found.index.str.startswith("office")], found[~found.index.str.startswith("office")]
    assert offices["profile"].nunique() == 1
    assert (others["profile"] == offices["profile"].iloc[0]).sum() <= 1
    assert (offices["use_type"] == OTHER).all()
    assert (others["use_type"] == OTHER).mean() <= 0.05


def test_ferrara_as_published(real_data, profiled):
    found = profiled(FERRARA, unit="l/s").rename(index=lambda name: int(name.split()[1]))
    assert len(found) == 10
    assert not set(found["profile"][[9, 10]]) & set(found["profile"][list(range(2, 9))])
    assert not found["leak_lph"].count()
