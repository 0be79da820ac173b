"""Outputs on disk, and a disk that takes no more."""

from contextlib import contextmanager

import pytest
from qgis.core import QgsApplication


def contents(folder):
    """Every file's bytes, and None for each folder, hidden ones too."""
    return {str(p.relative_to(folder)): p.read_bytes() if p.is_file() else None for p in folder.rglob("*")}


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
