"""Smart meters: weekly profiles, user types and alerts from a utility's raw exports."""

from ..fields.meters import Thresholds
from .billing import MeterFields
from .exports import ExportFormat, Rows
from .model import ProfileModel
from .profiling import profile_meters
from .result import Profiling
from .weeks import profile_hours

__all__ = [
    "ExportFormat",
    "MeterFields",
    "ProfileModel",
    "Profiling",
    "Rows",
    "Thresholds",
    "profile_hours",
    "profile_meters",
]
