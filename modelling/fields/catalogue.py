"""The sets of fields that tools add to a layer."""

from .failure import FAILURE
from .planning import INSPECTION_PLAN, RENEWAL_PLAN, RISK
from .sewer import CONDITION

OUTPUTS = [CONDITION, FAILURE, RISK, INSPECTION_PLAN, RENEWAL_PLAN]
