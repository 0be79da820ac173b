"""A trained condition model, and its file."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from .. import model_file
from ..arrays import Floats
from ..network import NetworkFields, Trait
from ..progress import SILENT, Progress
from .boosted import Boosted
from .classes import Classes
from .forest import Forest
from .gompitz import Gompitz
from .inspections import InspectionFields
from .method import Settings
from .sample import Pipes, Sample

KIND = "sewer condition"
Fitted = Boosted | Forest | Gompitz
METHODS: dict[str, Callable[[Sample, list[Trait], Settings, Progress], Fitted]] = {
    "boosted": Boosted.fit,
    "forest": Forest.fit,
    "gompitz": Gompitz.fit,
}


@dataclass(frozen=True)
class ConditionModel:
    """`seen` has the categories met in training, `thresholds` are the detect rule's, and `cautions` the report's."""

    network_fields: NetworkFields
    inspection_fields: InspectionFields
    one_layer: bool
    traits: list[Trait]
    seen: dict[str, list[str]]
    classes: Classes
    oldest_age: int
    usual_year: float
    settings: Settings
    method: Boosted | Forest | Gompitz
    thresholds: Floats
    figures: dict[str, float]
    cautions: list[str]

    def __post_init__(self) -> None:
        # One trial prediction shows whether the parts of a file fit together.
        empty = {t.name: pd.Categorical([None]) if t.is_category else [np.nan] for t in self.traits}
        zero = np.zeros(1, dtype=np.int64)
        pipe = Pipes(zero, zero > 0, pd.DataFrame(empty, index=zero), np.zeros((1, 2)), np.zeros(1))
        evidence = Sample(pipe, zero, zero, np.zeros(1), zero, len(self.classes))
        curves = self.method.informed_by(evidence, SILENT)(pipe)
        levels = len(self.classes) - 1
        shapes = curves.worse(zero, zero[:, None]).shape, curves.drivers(zero).shape, self.thresholds.shape
        kinds = {(trait.name, trait.is_category) for trait in self.traits}
        read = (
            {(term.trait, bool(term.level)) for term in self.method.terms}
            if isinstance(self.method, Gompitz)
            else {(coder.name, coder.is_category) for coder in self.method.coders}
        )
        if shapes != ((1, 1, levels), (1, len(self.traits) + 2), (levels,)) or not read <= kinds:
            raise ValueError("its parts do not fit together")

    def save(self, path: str | Path) -> None:
        model_file.save(self, KIND, path)

    @classmethod
    def load(cls, path: str | Path) -> "ConditionModel":
        return model_file.load(cls, KIND, path)
