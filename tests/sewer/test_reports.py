import base64
import re
from dataclasses import replace

import numpy as np
import pytest
from towns import YEAR, town, train_on, trained

from pipe_outlook.benchmarks.sewers import TOWN_INSPECTIONS, TOWN_NETWORK
from pipe_outlook.modelling.sewer import NetworkFields, Settings, compare, predict
from pipe_outlook.reports.sewer import comparison_report, prediction_report, training_report


def kinds(training):
    return {caution.kind for caution in training.cautions}


def test_the_training_report_has_every_part_and_needs_no_network():
    page = training_report(trained())
    parts = ["It is fit for choosing", "Random model", "Ideal model", "K12", "Whole areas", "Confusion matrix"]
    parts += [
        "shares by age",
        "Calibration",
        "per km",
        "by material",
        "nearby pipes",
        "no pipe has this id",
        "Chi-squared",
    ]
    assert [part for part in parts if part not in page] == []
    assert {source[:18] for source in re.findall(r'(?:src|href)="([^"]*)"', page)} == {"data:image/svg+xml"}
    assert "Minimal depth" in training_report(trained("forest"))
    assert "Sigma" in training_report(trained("gompitz"))


def test_users_text_stays_text():
    nasty = "<script>$\\x$"
    pipes = (
        town().sewers.assign(material=town().sewers["material"].replace("Clay", nasty)).rename(columns={"soil": nasty})
    )
    pipes.attrs["name"] = nasty
    training = train_on(pipes, network=replace(TOWN_NETWORK, predictors=[nasty]), method="gompitz")
    for page in (training_report(training), prediction_report(predict(training.model, pipes))):
        images = [base64.b64decode(data).decode() for data in re.findall(r'base64,([^"]*)', page)]
        assert "&lt;script&gt;" in page
        assert "<script>" not in page + re.sub(r"<!--.*?-->", "", "".join(images))


def test_sound_data_gets_no_caution():
    assert kinds(train_on(town(6000).sewers, town(6000).inspections)) == set()


@pytest.mark.parametrize("leak", [lambda grade: 10 * grade, lambda grade: (grade * 0 + 1).where(grade >= 4)])
def test_a_predictor_that_gives_the_grade_away_is_pointed_out(leak):
    last = town().inspections.groupby("pipe_id")["grade"].last()
    pipes = town().sewers.assign(urgency=leak(town().sewers["pipe_id"].map(last)))
    training = train_on(pipes, network=replace(TOWN_NETWORK, predictors=["urgency", "depth"]))
    assert [caution.text.split()[0] for caution in training.cautions if caution.kind == "giveaway"] == ["'urgency'"]
    assert "not fit for use" in training_report(training)
    assert "gives the grade away" in prediction_report(predict(training.model, pipes))


def test_survival_bias_is_pointed_out():
    big = town(6000)
    laid = big.inspections["pipe_id"].map(big.sewer_truth.set_index("pipe_id")["installed"])
    replaced = (big.inspections["inspected"].dt.year - laid > 85) & (big.inspections["grade"] >= 4).fillna(False)
    assert "survival" in kinds(train_on(big.sewers, big.inspections[~replaced]))


def test_inspected_pipes_unlike_the_network_are_pointed_out():
    concrete = town().sewers["pipe_id"][town().sewers["material"] == "Concrete"]
    training = train_on(inspections=town().inspections[town().inspections["pipe_id"].isin(concrete)])
    assert "100% of them have material Concrete" in " ".join(caution.text for caution in training.cautions)


def test_a_useless_model_is_called_unfit():
    grades = np.random.default_rng(0).integers(1, 6, len(town().inspections))
    assert "not fit for choosing" in training_report(train_on(inspections=town().inspections.assign(grade=grades)))


def test_the_comparison_shows_that_only_the_forest_heals():
    found = compare(town().sewers, town().inspections, TOWN_NETWORK, TOWN_INSPECTIONS, "1,2|3|4,5", Settings(trees=25))
    table = found.table.set_index("method")
    assert table["improving"].gt(0).to_dict() == {"boosted": False, "forest": True, "gompitz": False}
    assert table.loc["boosted", "auc_poor"] == trained().model.figures["auc_poor"]
    assert f"{table.loc['forest', 'improving']:.0f}% of the pipes improved" in comparison_report(found)


def test_the_prediction_report_adds_up_the_map():
    prediction = predict(trained().model, town().sewers, town().inspections, YEAR)
    km = (prediction.table["p_poor"] * town().sewers["geometry"].map(lambda line: line.length)).sum() / 1000
    assert f"about {km:.0f} km" in prediction_report(prediction)


def test_class_weights_steer_detection_but_not_the_probabilities():
    tables = [
        predict(train_on(method="forest", class_weights=weights).model, town().sewers, class_rule="detect").table
        for weights in ([3, 1, 0.5], [1, 1, 3])
    ]
    assert (tables[1]["cond_class"] == 3).sum() > 1.5 * (tables[0]["cond_class"] == 3).sum()
    assert tables[1]["p_poor"].mean() == pytest.approx(tables[0]["p_poor"].mean(), abs=0.04)


@pytest.mark.parametrize(
    ("method", "steps"),
    [
        ("boosted", ["Depth and number of trees"]),
        ("gompitz", ["Cohorts", "Covariates"]),
        (
            "forest",
            [
                f"{step} for the {level} level"
                for level in ("network", "pipe")
                for step in ("Class weights", "mtry and nodesize")
            ],
        ),
    ],
)
def test_tuning_keeps_the_best_trial_and_is_scored_on_other_pipes(method, steps):
    network = NetworkFields("pipe_id", "installed", "material", predictors=["soil", "trees"])
    training = train_on(town(900).sewers, town(900).inspections, network=network, method=method, tune=True)
    search = training.validation.search
    assert [step.title for step in search.steps] == steps
    assert training.model.settings == search.steps[-1].trials[0].settings
    pipes = len(set(training.dataset.sample.pipes.pipe))
    assert len(training.validation.scattered.sample) == pytest.approx(0.4 * pipes, abs=1)
    assert steps[-1] in training_report(training)
