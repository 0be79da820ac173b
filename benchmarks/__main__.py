import importlib
import sys
import tempfile
from pathlib import Path

from ..tools.headless import start_qgis

TOPICS = ["sewers", "mains", "meters", "planning"]

if __name__ == "__main__":
    start_qgis()
    for topic in sys.argv[1:] or TOPICS:
        print(f"\n## {topic}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            importlib.import_module(f".{topic}", __package__).accuracy(Path(folder))
