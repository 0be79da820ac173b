"""The sewer reports. Each function gives one HTML page that works offline."""

from .comparison import comparison_report
from .prediction import prediction_report
from .training import training_report

__all__ = ["comparison_report", "prediction_report", "training_report"]
