"""Real QGIS Desktop, with the plugin in a folder whose path has spaces and accents."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from installs import ROOT
from odd_town import NAME, ODD, odd_inputs

from pipe_outlook.install_libraries import python_tag
from pipe_outlook.tools.desktop import desktop_command, new_profile
from pipe_outlook.tools.headless import run
from pipe_outlook.tools.package import build


@pytest.fixture(scope="module")
def found(town_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reloading")
    inputs = odd_inputs(town_file, folder)[0] | {"CLASSES": "|".join(f"{grade}{ODD}" for grade in range(1, 6))}
    model = run("trainconditionmodel", inputs | {"OUTPUT_MODEL": str(folder / "model")})["OUTPUT_MODEL"]
    result = run("predictsewercondition", inputs | {"MODEL": model, "OUTPUT": str(folder / "result.gpkg")})["OUTPUT"]

    profile = new_profile(folder / "Zoë's données 水")
    shutil.unpack_archive(build(folder, {}), profile / "python" / "plugins")
    (profile / "pipe_outlook" / "libraries" / python_tag()).mkdir(parents=True)
    others = [
        entry for entry in os.environ["PYTHONPATH"].split(os.pathsep) if Path(entry, "pipe_outlook").resolve() != ROOT
    ]
    environment = os.environ | {"FOLDER": str(folder), "RESULT": result, "ODD": NAME, "DISPLAY": ""}
    environment |= {"QGIS_CUSTOM_CONFIG_PATH": str(profile.parent.parent), "PYTHONPATH": os.pathsep.join(others)}
    command = desktop_command(Path(__file__).with_name("reloading_in_desktop.py"))
    done = subprocess.run(command, env=environment, timeout=400, check=False, capture_output=True, text=True)
    assert (folder / "found.json").exists(), done.stderr
    findings = json.loads((folder / "found.json").read_text())
    assert isinstance(findings, dict), findings
    return findings | {"files": os.listdir(folder)}


@pytest.mark.parametrize("when", ["after use", "after a run", "after a model", "after the example"])
def test_unloading_leaves_nothing_behind(found, when):
    assert found[when] == found["before"]


def test_there_was_something_to_leave_behind(found):
    assert all(found["in use"][what] for what in ("provider", "menus", "objects", "dialogs", "path", "threads"))
    assert found["in use"]["signals"] > found["before"]["signals"]


def test_a_reloaded_plugin_has_all_its_tools_and_a_stopped_run_saves_nothing(found):
    assert min(found["tools"]) == max(found["tools"]) > 10
    assert "installed twice" in found["twin"]
    assert found["builder"] == [False, True]
    assert "small.gpkg" in found["files"]
    assert "big.gpkg" not in found["files"]


def test_users_text_stays_text_in_the_dock_the_log_and_the_message_bar(found):
    assert found["dock title"] == NAME
    assert sum(ODD in text for text in found["dock"]) >= 2
    assert found["charts"] == 1
    assert f"which '{NAME}' does not have" in found["log"]
    assert found["bar"].endswith(NAME)
