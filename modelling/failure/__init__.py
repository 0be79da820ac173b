"""Water-main failure: forecast every pipe's breaks from a break log, and compare the methods."""

from ..network import NetworkFields
from .comparison import Comparison, compare
from .forecasting import Forecast
from .model import FailureModel
from .prediction import Prediction, apply, forecast, predict
from .settings import BreakFields, Settings

__all__ = [
    "BreakFields",
    "Comparison",
    "FailureModel",
    "Forecast",
    "NetworkFields",
    "Prediction",
    "Settings",
    "apply",
    "compare",
    "forecast",
    "predict",
]
