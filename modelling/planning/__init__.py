"""From predictions to decisions: risk, inspection programmes and renewal budgets."""

from .inspections import InspectionPlan, plan_inspections
from .prospects import Prospects, load_model, main_prospects, sewer_prospects
from .renewals import RenewalPlan, plan_renewals
from .risk import Risk, score_risk

__all__ = [
    "InspectionPlan",
    "Prospects",
    "RenewalPlan",
    "Risk",
    "load_model",
    "main_prospects",
    "plan_inspections",
    "plan_renewals",
    "score_risk",
    "sewer_prospects",
]
