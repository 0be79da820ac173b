"""The fields, numbers and limits of the planning tools."""

from . import Field

MAX_PLAN_YEARS, MAX_BUDGETS = 50, 20
RISK_CLASSES = ["low", "medium", "high", "very high"]

RISK = [
    Field("risk", float, "Risk", "The likelihood times the consequence."),
    Field("risk_lof", int, "Likelihood band", "The likelihood of failure, from 1 to 5."),
    Field("risk_cof", int, "Consequence band", "The consequence of failure, from 1 to 5."),
    Field("risk_class", str, "Risk class", "low, medium, high or very high, from the product of the two bands."),
    Field("risk_note", str, "Note on the risk", "Why there is no risk score."),
]
RISK_MATRIX = [
    *RISK[1:4],
    Field("pipes", int, "Pipes", "The number of pipes in this cell."),
    Field("km", float, "Length (km)", "Their length. Empty without lengths."),
]
RISK_NUMBERS = [Field("km_high", float, "km at high or very high risk", "The length in the two highest classes.")]

INSPECTION_PLAN = [
    Field("insp_year", int, "Year to inspect", "Empty for a pipe that is not in the programme."),
    Field("insp_rank", int, "Inspection order", "1 is the first: by year, then by chance of poor times consequence."),
    Field("insp_run", int, "Inspection run", "Neighbouring pipes with one number make one visit."),
    Field("insp_note", str, "Note on the inspection", "Why a pipe was left out, or what was estimated."),
]
INSPECTION_NUMBERS = [
    Field("km_planned", float, "km planned", "The length of the whole programme."),
    Field("expected_finds", float, "Poor km expected", "The poor length that the programme is expected to find."),
    Field("finds_oldest", float, "Poor km, oldest first", "The same for the oldest pipes first."),
    Field("finds_random", float, "Poor km, at random", "The same for pipes taken at random."),
]

RENEWAL_PLAN = [
    Field("renew_year", int, "Year to renew", "The first renewal under the first budget. Empty if there is none."),
    Field("renew_cost", float, "Cost of renewal", "The cost of that renewal."),
    Field("renew_note", str, "Note on the renewal", "What was committed or estimated, or why a pipe is left out."),
]
SCENARIOS = [
    Field("budget", float, "Yearly budget", "0 is doing nothing."),
    Field("year", int, "Year", "The calendar year."),
    Field("spent", float, "Spent", "The cost of that year's renewals."),
    Field("km_renewed", float, "Renewed (km)", "Their length."),
    Field("outcome", float, "Outcome", "After them: the share of length that is poor (0 to 1), or the year's breaks."),
]
RENEWAL_NUMBERS = [
    Field("budget_needed", float, "Yearly budget needed", "The least that meets GOAL. Empty if none does."),
    Field("final_outcome", float, "Outcome in the last year", "Under the first budget."),
]

WRITEBACK_NUMBERS = [
    Field("updated", int, "Features updated", "The target's features that were given values."),
    Field("unmatched", int, "Results without a feature", "The rows whose id is not in the target."),
]
