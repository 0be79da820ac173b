"""The planning reports. Each function gives one HTML page that works offline."""

from .inspections import inspection_report
from .renewals import renewal_report
from .risk import risk_report

__all__ = ["inspection_report", "renewal_report", "risk_report"]
