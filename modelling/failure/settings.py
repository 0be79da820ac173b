"""What the user says about the break log and the method."""

from dataclasses import dataclass

from ..errors import InputError, listed
from ..fields.failure import MAX_LINK_METRES, METHODS


@dataclass(frozen=True)
class BreakFields:
    """Which field of the break log holds what, and how far from its pipe a break may lie, in metres."""

    date: str
    pipe_id: str = ""
    material: str = ""
    diameter: str = ""
    installed: str = ""
    max_distance: float = 20.0

    def __post_init__(self) -> None:
        if not 0 <= self.max_distance <= MAX_LINK_METRES:
            raise InputError(f"MAX_DISTANCE must be from 0 to {MAX_LINK_METRES:.0f} metres.")

    def names(self) -> list[str]:
        return [name for name in (self.date, self.pipe_id, self.material, self.diameter, self.installed) if name]


@dataclass(frozen=True)
class Settings:
    """`keep_leaks` keeps predictors that seem to have been filled in from the breaks."""

    method: str = "boosted"
    seed: int = 0
    keep_leaks: bool = False

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"METHOD must be one of {listed(METHODS)}, not '{self.method}'.")
