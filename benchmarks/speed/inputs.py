"""Invented data for the speed benchmarks, each file made when it is first asked for."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ...modelling.example.sewers import CLASSES
from ...modelling.sewer import Settings
from ...modelling.sewer.dataset import read_dataset
from ...modelling.sewer.sample import Sample
from ...tools.headless import read_frame, run
from ..meter_data import write_city
from ..sewers import TOWN_INSPECTIONS, TOWN_NETWORK

HOURS = 6480


@dataclass(frozen=True)
class Size:
    pipes: int
    inspections: int
    meters: int
    repeats: int


# A city has as many inspections as the Berlin study, and somewhat more pipes.
SIZES = {
    "small": Size(1000, 1000, 100, repeats=2),
    "city": Size(250_000, 58_528, 10_000, repeats=2),
    "tenfold": Size(2_500_000, 585_280, 100_000, repeats=1),
}


@dataclass(frozen=True)
class Inputs:
    """`data` may be kept between benchmarks. `results` holds what the tools wrote, which later tools read."""

    size_name: str
    seed: int
    data: Path
    results: Path

    @property
    def size(self) -> Size:
        return SIZES[self.size_name]

    def result(self, file: str) -> str:
        return str(self.results / f"{self.size_name}_{file}")

    def town(self) -> Path:
        return self._town("town", self.size.pipes)

    def training_town(self) -> Path:
        return self._town("training", int(1.85 * self.size.inspections) + 1000)

    def inspections(self) -> str:
        """The first rows of the training town's inspections that hold the size's number of usable ones."""
        path, whole = self._path("inspections.gpkg"), f"{self.training_town()}|layername=inspections"
        if not path.exists():
            rows, inspections = self.size.inspections, read_frame(whole)
            while missing := self.size.inspections - len(self.sample(inspections[:rows])):
                rows += missing
            run("native:extractbyexpression", {"INPUT": whole, "EXPRESSION": f"fid <= {rows}", "OUTPUT": str(path)})
        return str(path)

    def sample(self, inspections: pd.DataFrame) -> Sample:
        pipes = read_frame(f"{self.training_town()}|layername=sewers")
        return read_dataset(pipes, inspections, TOWN_NETWORK, TOWN_INSPECTIONS, CLASSES, Settings())[0].sample

    def readings(self) -> str:
        path = self._path("readings.csv")
        if not path.exists():
            write_city(path, self.size.meters, HOURS, self.seed)
        return str(path)

    def _town(self, name: str, pipes: int) -> Path:
        path = self._path(f"{name}.gpkg")
        if not path.exists():
            run("createexampledata", {"SIZE": pipes, "SEED": self.seed, "OUTPUT": str(path)})
        return path

    def _path(self, file: str) -> Path:
        return self.data / f"{self.seed}_{self.size_name}_{file}"
