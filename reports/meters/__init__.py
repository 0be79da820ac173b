"""The report on the meters."""

from .report import meter_report

__all__ = ["meter_report"]
