"""The fields and numbers that the sewer tools give."""

from . import Field

CONDITION = [
    Field("cond_class", int, "Condition class", "The class in the base year, by CLASS_RULE. 1 is best."),
    Field("cond_name", str, "Condition", "The name of that class. The last class is always 'poor'."),
    Field("cond_p<k>", float, "Chance of <k>", "The probability of each class in the base year."),
    Field("p_poor", float, "Chance of poor condition", "The probability of the last class in the base year."),
    Field("cond_<h>", int, "Condition class in <h>", "The class h years after the base year, if nothing is renewed."),
    Field(
        "p_poor_<h>", float, "Chance of poor in <h>", "The probability of poor condition h years after the base year."
    ),
    Field(
        "poor_year",
        int,
        "Year of turning poor",
        "The first year, from the base year on, with p_poor at 0.5 or more. Empty if over 100 years off.",
    ),
    Field("last_class", int, "Last inspected class", "The class at the last inspection since laying or lining."),
    Field("last_insp", int, "Year of last inspection", "The year of that inspection."),
    Field("cond_age", int, "Age", "The age in the base year, since laying or lining. It may be an estimate."),
    Field("base_year", int, "Base year", "The year that the prediction is for."),
    Field("cond_why", str, "Main reasons", "The last grade, and what most raises or lowers the chance of poor."),
    Field("cond_note", str, "Note", "What was estimated or ignored, or why there is no prediction."),
]

K_MEANINGS = [
    "Gap between predicted and inspected share: good",
    "Gap between predicted and inspected share: medium",
    "Gap between predicted and inspected share: poor",
    "The same gap at ages 51 to 75: good",
    "The same gap at ages 51 to 75: medium",
    "The same gap at ages 51 to 75: poor",
    "Good pipes predicted good",
    "Medium pipes predicted medium",
    "Poor pipes predicted poor",
    "Medium pipes predicted good",
    "Poor pipes predicted good",
    "Good pipes predicted poor",
]

CONDITION_SCORES = [
    Field("auc_poor", float, "AUC poor", "The chance that a poor pipe is ranked above one that is not."),
    Field("rps", float, "Ranked probability score", "The mean squared error of the probabilities. Lower is better."),
    Field("k_network", float, "K_Network", "The root mean square of K1 to K6. Lower is better."),
    Field("k_pipe", float, "K_Pipe", "The root mean square of the errors in K7 to K12. Lower is better."),
    *(
        Field(f"k{number}", float, f"K{number}", f"{meaning}, in per cent.")
        for number, meaning in enumerate(K_MEANINGS, 1)
    ),
]

CONDITION_COMPARISON = [
    Field("method", str, "Method", "boosted, forest or gompitz."),
    *CONDITION_SCORES,
    Field("auc_area", float, "AUC poor, whole areas", "The AUC with whole areas held out. Empty without geometry."),
    Field("rps_area", float, "Score, whole areas", "The ranked probability score with whole areas held out."),
    Field(
        "improving",
        float,
        "Pipes that improve (%)",
        "Pipes whose raw chance of poor falls by a point or more within 20 years, before it is held monotone.",
    ),
]
