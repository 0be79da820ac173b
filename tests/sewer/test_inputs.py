"""Classes, odd records and bad input."""

import contextlib
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from towns import YEAR, town, train_on, trained

from pipe_outlook.benchmarks.sewers import TOWN_INSPECTIONS, TOWN_NETWORK
from pipe_outlook.modelling.columns import Table
from pipe_outlook.modelling.errors import InputError
from pipe_outlook.modelling.sewer import InspectionFields, NetworkFields, predict, train
from pipe_outlook.modelling.sewer.classes import Classes
from pipe_outlook.reports.sewer import prediction_report


def assigned(text, grades, unknown=()):
    column = Table(pd.DataFrame({"grade": pd.Series(grades, dtype=object)}), "cctv").column("grade")
    return Classes.parse(text).assign(column, list(unknown)).tolist()


def test_grades_words_and_ranges():
    assert assigned("1,2|3|4,5", [1, "2", 3.0, " 5 ", None, "n/a", 9], ["9"]) == [0, 0, 1, 2, -1, -1, -1]
    assert assigned("..10|10..80|80..", [-5, "9,9", 10, 79.9, 80, 1e6]) == [0, 0, 1, 1, 2, 2]
    assert assigned("100..80|80..10|10..0", [100, 80, 10, 0]) == [0, 0, 1, 2]
    assert assigned("0|0..5|5..", [0, 0.1, 5]) == [0, 1, 2]
    assert assigned("Very good, good|BAD", ["very Good", "bad"]) == [0, 1]


@pytest.mark.parametrize("text", ["1,2", "1||3", "1,2|2,3", "..10|5..", "1|2|3|4|5|6|7", "a..b|c", "1..5|3"])
def test_malformed_classes_are_refused(text):
    with pytest.raises(InputError, match="CLASSES"):
        Classes.parse(text)


@given(st.text("0123456789|,.;-ena ", max_size=14))
def test_any_text_as_classes_is_read_or_refused(text):
    with contextlib.suppress(InputError):
        assert set(assigned(text, [1, 2])) <= set(range(6))


def test_three_numeric_grades_need_no_classes_either_way_round():
    grades = town().inspections["grade"].map({1: 3, 2: 3, 3: 2, 4: 1, 5: 1})
    assert train_on(inspections=town().inspections.assign(grade=grades), classes="").model.classes.text == "3|2|1"


@pytest.mark.parametrize(
    ("change", "classes", "message"),
    [
        ({}, "", r"'1', '2', '3', '4', '5'.*1,2\|3\|4,5"),
        ({"grade": 1}, "1|2", "one class"),
        ({"grade": None}, "1|2", "is empty"),
        ({}, "1,2|3|4", r"not in CLASSES.*'5'"),
        ({}, "4,5|3|1,2", r"reversed.*1,2\|3\|4,5"),
        ({}, "1,2|3|4,5|6", "Only 0 pipes"),
        ({"pipe_id": "nowhere"}, "1,2|3|4,5", "matches no id.*'nowhere'.*'S000001'"),
        ({"inspected": "soon"}, "1,2|3|4,5", "'inspected'.*'soon'"),
    ],
)
def test_bad_inspections_get_a_clear_error(change, classes, message):
    with pytest.raises(InputError, match=message):
        train_on(inspections=town().inspections.assign(**change), classes=classes)


@pytest.mark.parametrize("rows", [0, 20])
def test_too_few_inspections(rows):
    with pytest.raises(InputError, match=r"Too few|is empty"):
        train_on(inspections=town().inspections[:rows])


def test_the_least_that_is_accepted_trains():
    some = town().inspections.dropna().drop_duplicates("pipe_id").sample(62, random_state=3)
    for method in ("boosted", "forest", "gompitz"):
        assert (
            predict(train_on(inspections=some, method=method).model, town().sewers, some).table["p_poor"].mean() > 0.05
        )


def test_the_grade_cannot_be_a_predictor_and_an_age_is_needed():
    pipes = town().sewers.assign(grade=1, age=1)
    with pytest.raises(InputError, match="grade itself"):
        train(pipes, None, NetworkFields(predictors=["GRADE"]), InspectionFields("grade", age="age"))
    with pytest.raises(InputError, match="INSTALLED and INSPECTED"):
        train(pipes, None, NetworkFields(), InspectionFields("grade"))


def test_every_row_is_used_or_counted_once():
    dataset = trained().dataset
    assert len(dataset.sample) + sum(count.rows for count in dataset.left_out) == len(town().inspections)
    assert len(dataset.left_out) >= 5
    assert all(count.examples for count in dataset.left_out)


def test_untidy_spelling_gives_the_clean_result():
    pipes, inspections = town().sewers, town().inspections
    untidy_pipes = pipes.assign(
        pipe_id=" " + pipes["pipe_id"],
        installed=pipes["installed"].astype("string").fillna("n/a"),
        depth=pipes["depth"].map(lambda value: f"{value:.2f}".replace(".", ",")),
        diameter=pipes["diameter"] / 1000,
        soil=pipes["soil"].where(pipes.index % 5 > 0, pipes["soil"].str.upper()),
    ).rename(columns={"material": "MATERIAL", "groundwater": "groundwate"})
    untidy = inspections.assign(
        pipe_id=inspections["pipe_id"].str.lower(), inspected=inspections["inspected"].dt.strftime("%d.%m.%Y")
    )
    clean = predict(trained().model, pipes, inspections, YEAR).table["p_poor"]
    for model in (trained().model, train_on(untidy_pipes, untidy).model):
        np.testing.assert_allclose(predict(model, untidy_pipes, untidy, YEAR).table["p_poor"], clean, atol=1e-6)


def one_pipe(inspections=(), **values):
    """The output for the first pipe, changed as given, among the rest of the town."""
    pipes = town().sewers.astype(dict.fromkeys(["installed", "lined", "retired"], object))
    for name, value in ({"installed": 1950, "lined": None, "retired": None, "material": "Concrete"} | values).items():
        pipes.loc[0, name] = value
    graded = pd.DataFrame([("S000001", *row) for row in inspections], columns=["pipe_id", "inspected", "grade"])
    return predict(trained().model, pipes, graded, YEAR).table.loc[0]


def test_a_lined_pipe_starts_afresh():
    lined = one_pipe([(2015, 5)], lined=2020)
    assert pd.isna(lined["last_class"])
    assert lined["p_poor"] < 0.05
    assert "lined" in lined["cond_note"]
    assert one_pipe([(2015, 5), (2023, 3)], lined=2020)["last_class"] == 2
    assert one_pipe([(2015, 5)], lined=YEAR + 2)["p_poor"] == 1


@pytest.mark.parametrize("inspected", [2005, 2010])
def test_a_poor_grade_from_before_the_pipe_was_laid_is_its_predecessors(inspected):
    found = one_pipe([(inspected, 5)], installed=2010)
    assert found["p_poor"] < 0.2
    assert "earlier pipe" in found["cond_note"]


def test_the_last_inspection_is_the_last_by_date_up_to_the_base_year():
    assert one_pipe([("2020-11-01", 1), ("2020-03-01", 5), (YEAR + 1, 3)])["last_class"] == 1
    with pytest.raises(InputError, match="day or the month"):
        one_pipe([("01/02/2020", 1), ("02/01/2020", 5)])


def test_a_grade_without_a_date_still_counts():
    found = one_pipe([(None, 5)])
    assert (found["p_poor"], found["cond_class"]) == (1, 3)
    assert pd.isna(found["last_insp"])
    assert "no date" in found["cond_note"]


@pytest.mark.parametrize(("change", "note"), [({"retired": 2020}, "retired"), ({"installed": YEAR + 3}, "laid after")])
def test_a_pipe_out_of_service_gets_a_row_but_no_forecast(change, note):
    found = one_pipe(**change)
    assert pd.isna(found["p_poor"])
    assert note in found["cond_note"]


def test_a_missing_year_is_estimated_from_like_pipes_nearby():
    notes = predict(trained().model, town().sewers, year=YEAR).table["cond_note"]
    estimated = notes.str.extract(r"estimated from like pipes: (\d+)")[0].dropna().astype(int)
    truth = town().sewer_truth["installed"]
    assert len(estimated) > 50
    assert (estimated - truth).abs().median() <= 4 < (truth - truth.median()).abs().median()
    assert one_pipe([(1900, 5)], installed=None)["last_class"] == 3


def test_a_single_pipe_and_a_layer_of_retired_pipes_are_predicted():
    assert predict(trained().model, town().sewers[:1].assign(installed=None)).table["p_poor"].notna().all()
    assert predict(trained().model, town().sewers.assign(retired=2000)).table["p_poor"].isna().all()


def test_old_and_new_pipes_with_one_id_each_get_their_own_inspections():
    pair = town().sewers.loc[[0, 0]].assign(installed=[1950, 2015], retired=[2015, None], lined=None)
    graded = pd.DataFrame({"pipe_id": "S000001", "inspected": [2010, 2020], "grade": [5, 1]})
    assert predict(trained().model, pair, graded, 2012).table["last_class"].tolist() == [3, pd.NA]
    assert predict(trained().model, pair, graded, 2022).table["last_class"].tolist() == [pd.NA, 1]


def test_a_model_trained_on_ages_needs_the_age_now():
    pipes = town().sewers.assign(age=YEAR - town().sewer_truth["installed"], grade=town().sewer_truth["grade_0"])
    model = train(
        pipes, None, NetworkFields(material="material"), InspectionFields("grade", age="age"), "1,2|3|4,5"
    ).model
    with pytest.raises(InputError, match="AGE_NOW"):
        predict(model, pipes)
    table = predict(model, pipes.assign(now=pipes["age"] + 4), year=YEAR, age_now="now").table
    assert (table["last_insp"] == YEAR - 4).all()


def test_renamed_fields_are_mapped():
    renamed = town().sewers.rename(columns={"material": "werkstoff"})
    with pytest.raises(InputError, match="FIELD_MAP"):
        predict(trained().model, renamed)
    mapped = predict(trained().model, renamed, field_map={"material": "werkstoff"}).table
    pd.testing.assert_frame_equal(mapped, predict(trained().model, town().sewers).table)


def test_a_spike_of_one_year_is_reported_and_kept():
    pipes = town().sewers.copy()
    pipes.loc[pipes.index % 8 == 0, "installed"] = 1850
    assert any("1850" in remark for remark in train_on(pipes).dataset.remarks)
    network = replace(TOWN_NETWORK, missing_values=["1850"])
    assert not train_on(pipes, network=network, fields=TOWN_INSPECTIONS).dataset.remarks


def test_a_truncated_name_with_a_twin_is_not_guessed():
    table = Table(pd.DataFrame(columns=["installati", "installa_1"]), "pipes")
    with pytest.raises(InputError, match="FIELD_MAP"):
        table.field("installation_depth")


def test_a_models_diameter_unit_holds_for_a_selection_of_wide_pipes():
    inches = town().sewers.assign(diameter=(town().sewers["diameter"] / 25).round())
    model, wide = train_on(inches).model, inches.index[inches["diameter"] >= 32]
    whole, alone = (
        predict(model, pipes.assign(geometry=None, installed=1960)).table for pipes in (inches, inches.loc[wide])
    )
    np.testing.assert_array_equal(alone["p_poor"], whole["p_poor"][wide])


def test_egg_profiles_and_stray_metres_are_diameters():
    pipes = town().sewers[:100].assign(diameter=600)
    odd = pipes.assign(diameter=["600/900", "0,6", *["600"] * 98])
    pd.testing.assert_frame_equal(*(predict(trained().model, frame).table for frame in (pipes, odd)))


def test_numbers_with_a_word_for_their_gaps_stay_numbers():
    depth = town().sewers["depth"].astype(str).mask(town().sewers.index % 5 == 0, "n.b.")
    dataset = train_on(town().sewers.assign(depth=depth)).dataset
    assert dataset.network.values["depth"].dtype == float
    assert "'n.b.'" in dataset.remarks[0]


def test_copies_of_a_pipe_and_empty_rows_change_no_class_and_no_total():
    pipes = town().sewers.dropna(subset="installed").query("1800 < installed < 2100").reset_index(drop=True)
    clean = predict(trained().model, pipes, town().inspections)
    untidy = pd.concat([pipes, pipes[clean.table["p_poor"] > 0.5], pipes[:0].reindex(range(300))], ignore_index=True)
    found = predict(trained().model, untidy, town().inspections)
    pd.testing.assert_series_equal(found.table["cond_class"][: len(pipes)], clean.table["cond_class"])
    assert (found.table["cond_note"][-300:] == "no forecast, as the row is empty").all()
    assert len({re.search(r"Of \d+ km.*", prediction_report(prediction))[0] for prediction in (clean, found)}) == 1


def test_lining_without_a_year_is_refused_or_noted():
    with pytest.raises(InputError, match=r"'lined'.*years or dates"):
        predict(trained().model, town().sewers.assign(lined=town().sewers.index % 2))
    assert "lined ignored, as it is no year: yes" in one_pipe(lined="yes")["cond_note"]


def test_a_score_of_zero_is_kept_whatever_else_zero_means():
    assert assigned("..10|10..", [0, 999, 50], ["0", "999"]) == [0, -1, 1]


def test_a_field_map_to_a_field_that_is_not_there_is_refused():
    with pytest.raises(InputError, match="no field 'zkk'"):
        predict(trained().model, town().sewers, town().inspections, field_map={"grade": "zkk"})


def test_features_far_apart_with_one_id_are_noted():
    twin = town().sewers.loc[900]
    assert "same id and year" in one_pipe(pipe_id=twin["pipe_id"], installed=twin["installed"])["cond_note"]


def test_repeated_rows_without_id_or_place_are_pointed_out():
    pipes = town().sewers[:500].assign(age=YEAR - town().sewer_truth["installed"], grade=town().sewer_truth["grade_0"])
    inputs = None, NetworkFields(predictors=["depth", "slope"]), InspectionFields("grade", age="age"), "1,2|3|4,5"
    once, twice = (train(pd.concat([pipes.drop(columns="geometry")] * n), *inputs).dataset for n in (1, 2))
    assert not once.remarks
    assert "set PIPE_ID" in twice.remarks[0]
