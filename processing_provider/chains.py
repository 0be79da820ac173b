"""The ready-made model chains, as tools of the provider."""

from pathlib import Path

from qgis.core import QgsProcessingModelAlgorithm

FOLDER = Path(__file__).parent / "models"


def chain_files() -> list[Path]:
    return sorted(FOLDER.glob("*.model3"))


class Chain(QgsProcessingModelAlgorithm):
    """A model whose id is its file's name. A plain model's id is its title, which may change."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self.fromFile(str(path))

    def name(self) -> str:
        return self.path.stem

    def groupId(self) -> str:
        return "chains"

    def createInstance(self) -> "Chain":
        return Chain(self.path)
