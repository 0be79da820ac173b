"""An invented town, for the demo, the tests and the benchmarks. Nothing in it is real."""

from .town import Town, invent_town

__all__ = ["Town", "invent_town"]
