"""Outputs on disk, and a disk that takes no more."""

from contextlib import contextmanager

import pytest
from qgis.core import QgsApplication


def contents(folder):
    """Every file's bytes, and None for each folder, hidden ones too."""
    return {str(path.relative_to(folder)): _bytes(path) if path.is_file() else None for path in folder.rglob("*")}


def _bytes(path):
    # Merely opening a GeoPackage may change the journal mode in its header.
    return path.read_bytes()[100 if path.suffix == ".gpkg" else 0 :]


def every_output(tool, folder, ending="gpkg"):
    algorithm = QgsApplication.processingRegistry().algorithmById(f"pipeoutlook:{tool}")
    return {
        found.name(): str(
            folder / f"{found.name()}.{ending if found.type() == 'sink' else found.defaultFileExtension()}"
        )
        for found in algorithm.destinationParameterDefinitions()
    }


@contextmanager
def files_limited_to(size):
    """The system refuses to write past `size` bytes of any file, as it does on a full disk."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
