import importlib
import sys
import tempfile
from pathlib import Path

from ..tools.headless import start_qgis

TOPICS = ["sewers", "mains", "meters", "planning", "startup"]

if __name__ == "__main__":
    measure, *topics = sys.argv[1:]
    start_qgis()
    for topic in topics or TOPICS:
        print(f"\n## {topic}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            getattr(importlib.import_module(f".{topic}", __package__), measure)(Path(folder))
