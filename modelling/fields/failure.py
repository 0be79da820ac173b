"""The fields, numbers and limits of the water-main tools."""

from . import Field

METHODS = ["boosted", "rusboost", "adaboost", "forest", "tree"]
MEASURES = ["count", "distance", "attribute"]
MIN_BREAKS = 20
MAX_LINK_METRES = 500.0

FAILURE = [
    Field("p_fail_<h>", float, "Chance of a break in <h>", "The probability of at least one break within h years."),
    Field("n_fail_<h>", float, "Expected breaks in <h>", "The expected number of breaks within h years."),
    Field("fail_rate", float, "Breaks per km and year", "The expected rate in the next year. Empty without lengths."),
    Field("fail_rank", int, "Renewal order", "1 is the first to renew: the highest fail_rate."),
    Field(
        "fail_year",
        int,
        "Year a break becomes likely",
        "The first year by which the chance of a break reaches THRESHOLD. Empty if over 100 years off.",
    ),
    Field("n_past", int, "Past breaks", "The breaks used since the pipe was laid or lined."),
    Field("base_year", int, "Base year", "The last year of records. The forecast starts where they end."),
    Field("fail_score", float, "Classifier score", "The raw score of a tree classifier. It is no probability."),
    Field("fail_why", str, "Main reasons", "What most raises or lowers the break rate."),
    Field("fail_note", str, "Note", "What was estimated or ignored, or why there is no forecast."),
]

LINKS = [
    Field("link_pipe", str, "Linked pipe", "The pipe's id, or its row where it has none."),
    Field("link_dist", float, "Distance to the pipe (m)", "Filled where the break was linked by its location."),
    Field("link_note", str, "Use of the break", "'used', or why the break counts for no listed pipe."),
]

BREAKS_USED = Field("breaks_used", int, "Breaks used", "The breaks that count for a listed pipe.")
EXPECTED_BREAKS = Field("expected_breaks", float, "Breaks expected next year", "On all pipes in service.")
CAPTURE_10 = Field("capture_10", float, "Breaks on top 10%", "The share of later breaks on the top 10% of length.")
AUC = Field("auc", float, "AUC", "The chance that a pipe which broke later was ranked above one that did not.")
FAILURE_NUMBERS = [BREAKS_USED, EXPECTED_BREAKS, CAPTURE_10, AUC]

FAILURE_COMPARISON = [
    Field("method", str, "Method", "A value of METHOD, or a simple rule: age or past_breaks."),
    Field("capture_5", float, "Breaks on top 5%", "The share of later breaks on the top 5% of length."),
    CAPTURE_10,
    Field("capture_20", float, "Breaks on top 20%", "The share of later breaks on the top 20% of length."),
    Field("area", float, "Area under capture curve", "0.5 is a random order. Higher is better."),
    AUC,
    Field("pred_obs", float, "Predicted ÷ observed", "The breaks forecast over the breaks that came."),
    Field("paper_auc", float, "AUC, 50% holdout", "By the published protocol, which is not forward in time."),
    Field("paper_acc", float, "Accuracy, 50% holdout", "The share of held-out rows classed rightly."),
    Field("paper_tpr", float, "True positive rate", "The share of held-out break rows classed as breaks."),
    Field("paper_fpr", float, "False positive rate", "The share of held-out intact rows classed as breaks."),
    Field("kfold_err", float, "5-fold error", "The share of rows classed wrongly in cross-validation."),
]
