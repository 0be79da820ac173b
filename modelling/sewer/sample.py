"""What every method learns from and predicts for."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from ..arrays import Flags, Floats, Ints
from ..identity import own_order
from ..ordering import digest

Rows = Ints | Flags | slice


@dataclass(frozen=True)
class Pipes:
    """Pipes as a method sees them. `cohort` is the year from which a pipe ages; only its differences count."""

    pipe: Ints
    is_lined: Flags
    values: pd.DataFrame
    centres: Floats
    cohort: Floats

    def __len__(self) -> int:
        return len(self.pipe)

    @property
    def life(self) -> Ints:
        """A pipe's life before lining and its life after it have different numbers."""
        return 2 * self.pipe + self.is_lined

    def take(self, rows: Rows) -> "Pipes":
        return Pipes(
            self.pipe[rows], self.is_lined[rows], self.values.iloc[rows], self.centres[rows], self.cohort[rows]
        )


@dataclass(frozen=True)
class Sample:
    """Inspections, in order of life and then of time. `row` is the pipe's place in its layer."""

    pipes: Pipes
    row: Ints
    age: Ints
    year: Floats
    condition: Ints
    classes: int

    def __len__(self) -> int:
        return len(self.age)

    def take(self, rows: Rows) -> "Sample":
        return Sample(
            self.pipes.take(rows), self.row[rows], self.age[rows], self.year[rows], self.condition[rows], self.classes
        )

    def renumbered(self) -> "Sample":
        """With the pipes numbered from 0. Those that are alike go by their grades, and not by their ids."""
        pipes, first = self.pipes, np.flatnonzero(np.diff(self.pipes.pipe, prepend=-1))
        histories = np.add.reduceat(digest(self.age, self.condition, pipes.is_lined, self.year), first)
        order = own_order(pipes.centres[first], pipes.cohort[first], pipes.values.iloc[first], histories)
        numbers = np.argsort(order).repeat(np.diff(first, append=len(self)))
        return replace(self, pipes=replace(pipes, pipe=numbers)).take(np.argsort(numbers, kind="stable"))

    @property
    def bounds(self) -> Ints:
        """Where each life's inspections begin, and where the last of them end."""
        return np.append(np.flatnonzero(np.diff(self.pipes.life, prepend=-1)), len(self))

    @property
    def weights(self) -> Floats:
        """Each life counts once. Poor pipes are filmed more often, and would otherwise count for more."""
        visits = np.diff(self.bounds)
        return np.repeat(1 / visits, visits)

    @property
    def worse(self) -> Floats:
        """Per class but the last: whether the grade was worse than it. Methods predict the chance of this."""
        return (self.condition[:, None] > np.arange(self.classes - 1)).astype(np.float32)


def class_probabilities(worse: Floats) -> Floats:
    """From the chances of being worse than each class, along the last axis."""
    borders = [1.0, *np.moveaxis(worse, -1, 0), 0.0]
    return np.stack([np.abs(better - beyond) for better, beyond in pairwise(borders)], axis=-1, dtype=float)
