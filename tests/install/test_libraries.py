"""The profile's folder of libraries, and what the tools say about libraries."""

import subprocess
import sys

import pytest
from installs import ROOT, call
from qgis.core import QgsProcessingException, QgsProcessingFeedback

from pipe_outlook import install_libraries
from pipe_outlook.install_libraries import python_tag, required
from pipe_outlook.processing_provider import libraries
from pipe_outlook.processing_provider.base import Algorithm
from pipe_outlook.tools.headless import run

SMALL = {"SIZE": 200, "METERS": 50}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(libraries, "folder", lambda: tmp_path / python_tag())
    return libraries.folder()


def test_the_plugin_loads_with_none_of_its_libraries():
    code = f"""
import sys
sys.modules.update(dict.fromkeys({[library.module for library in required()]}))
from qgis.core import QgsApplication
application = QgsApplication([], False)
import pipe_outlook.ui.setup_dialog
plugin = pipe_outlook.classFactory(None)
plugin.initProcessing()
print(len(plugin.provider.algorithms()), len(pipe_outlook.processing_provider.libraries.missing()))
plugin.unload()
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    tools, missing = map(int, done.stdout.split())
    assert tools > 10
    assert missing == len(required()) > 5


def test_the_dialog_can_install_every_library_that_a_tool_needs(qgis):
    tools = [t for t in qgis.processingRegistry().providerById("pipeoutlook").algorithms() if isinstance(t, Algorithm)]
    needed = {pair for tool in tools for pair in tool.libraries.items()}
    assert needed == {(library.module, library.package) for library in required()}


def test_an_installation_that_waited_for_a_restart_replaces_the_earlier_one_and_goes_last(folder):
    for place, name in ((folder, "earlier.py"), (install_libraries.waiting(folder), "later.py")):
        place.mkdir()
        (place / name).touch()
    libraries.activate()
    libraries.activate()
    assert [path.relative_to(folder.parent).as_posix() for path in folder.parent.glob("*/*")] == [
        f"{python_tag()}/later.py"
    ]
    assert sys.path.index(str(folder)) == len(sys.path) - 1


def test_the_installer_refuses_another_python(tmp_path):
    done = call(sys.executable, ROOT / "install_libraries.py", tmp_path / "python3.9", cwd=tmp_path, check=False)
    assert done.returncode
    assert "QGIS's Python" in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_library_that_is_too_old_is_named_in_the_log(qgis, monkeypatch, tmp_path):
    monkeypatch.setattr(libraries, "required", lambda: [install_libraries.Library("pandas", "pandas", "10.0")])
    feedback = QgsProcessingFeedback()
    run("createexampledata", SMALL | {"OUTPUT": str(tmp_path / "town.gpkg")}, feedback)
    assert "made for pandas 10.0 or later" in feedback.textLog()


def test_a_library_that_does_not_load_points_to_the_dialog(qgis, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "pipe_outlook.modelling.example", None)
    with pytest.raises(QgsProcessingException, match=r"could not be loaded.*Set up libraries"):
        run("createexampledata", SMALL | {"OUTPUT": str(tmp_path / "town.gpkg")})


def test_a_library_of_which_only_the_record_is_left_is_installed_again(tmp_path, monkeypatch):
    ghost = install_libraries.Library("ghost", "ghost", "1.0")
    (tmp_path / "ghost-1.2.dist-info").mkdir()
    (tmp_path / "ghost-1.2.dist-info" / "METADATA").write_text("Metadata-Version: 2.1\nName: ghost\nVersion: 1.2\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(install_libraries, "required", lambda: [ghost])
    assert install_libraries._plan([ghost], tmp_path, ["--no-index"]) == ["ghost==1.2"]
