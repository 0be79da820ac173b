"""The plugin's version, which is stated once, in metadata.txt."""

import configparser
from pathlib import Path


def plugin_version() -> str:
    metadata = configparser.ConfigParser(interpolation=None)
    metadata.read(Path(__file__).parent.parent / "metadata.txt", encoding="utf-8")
    return metadata["general"]["version"]
