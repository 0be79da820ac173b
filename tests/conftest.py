"""Fixtures for every topic. Run the tests through `python dev.py test`, which installs the checkout as pipe_outlook."""

import pytest
from hypothesis import settings

from pipe_outlook.tools import headless

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def qgis():
    return headless.start_qgis()[0]


@pytest.fixture(scope="session")
def real_data():
    if not headless.REAL_DATA.is_dir():
        pytest.skip("the real data is not beside the checkout")
    return headless.REAL_DATA


@pytest.fixture(scope="session")
def town_file(qgis, tmp_path_factory):
    """A small invented town as of 2026, to be read and never changed."""
    path = tmp_path_factory.mktemp("town") / "town.gpkg"
    headless.run("createexampledata", {"SIZE": 1500, "YEAR": 2026, "OUTPUT": str(path)})
    return path
