"""Sewer condition: train a model on inspections, predict every pipe, and compare the methods."""

from ..network import NetworkFields
from .inspections import InspectionFields
from .method import Settings
from .model import ConditionModel
from .prediction import Prediction, predict
from .training import Comparison, Training, compare, train

__all__ = [
    "Comparison",
    "ConditionModel",
    "InspectionFields",
    "NetworkFields",
    "Prediction",
    "Settings",
    "Training",
    "compare",
    "predict",
    "train",
]
