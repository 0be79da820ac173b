"""The reports of the water-main tools."""

from .comparison import comparison_report
from .prediction import prediction_report

__all__ = ["comparison_report", "prediction_report"]
