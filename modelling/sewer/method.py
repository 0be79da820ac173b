"""What the three methods have in common, and all that the rest of the code knows about them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from ..arrays import Floats, Ints
from ..errors import InputError
from ..limits import MAX_AGE, MAX_TREES, MAX_YEARS_AHEAD
from ..progress import Progress
from .sample import Pipes, Sample

AGES = MAX_AGE + MAX_YEARS_AHEAD + 1


@dataclass(frozen=True)
class Settings:
    """How to train. Each method reads its own part; docs/sewer-methods.md explains them."""

    method: str = "boosted"
    tune: bool = False
    seed: int = 0
    # boosted
    depth: int = 4
    rounds: int = 50
    # forest
    trees: int = 100
    mtry: int = 11
    node_size: int = 55
    class_weights: list[float] = field(default_factory=list)
    tune_level: str = "pipe"
    # gompitz
    cohorts: list[str] = field(default_factory=list)
    initial_covariates: list[str] = field(default_factory=list)
    rate_covariates: list[str] = field(default_factory=list)
    choose_covariates: bool = True

    def __post_init__(self) -> None:
        if self.method not in ("boosted", "forest", "gompitz") or self.tune_level not in ("pipe", "network"):
            raise InputError("METHOD must be boosted, forest or gompitz, and TUNE_LEVEL pipe or network.")
        if not 1 <= self.trees <= MAX_TREES or self.mtry < 1 or self.node_size < 1 or self.seed < 0:
            raise InputError(f"TREES must be 1 to {MAX_TREES:,}, MTRY and NODE_SIZE at least 1, and SEED at least 0.")
        if not all(0 < weight < float("inf") for weight in self.class_weights):
            raise InputError("CLASS_WEIGHTS must be positive numbers, one for each class, such as 1,0.8,1.")


class Curves(Protocol):
    """How some pipes age."""

    def worse(self, rows: Ints, ages: Ints) -> Floats:
        """The chance of being worse than each class but the last, by row, age and class. It never falls with age.

        `ages` has a row of ages below AGES for each of `rows`.
        """

    def drivers(self, ages: Ints) -> Floats:
        """How far age, each trait and the neighbours push each pipe towards poor, in log-odds or the like."""


class Method(Protocol):
    """A fitted method: a dataclass that the model file can hold."""

    def informed_by(self, evidence: Sample, progress: Progress) -> Callable[[Pipes], Curves]:
        """A way to get pipes' curves, given the inspections at hand."""
