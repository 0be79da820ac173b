"""QGIS Desktop, driven from the menu: the example project, the tools, the dock and the model builder."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

HAS_XVFB = bool(shutil.which("xvfb-run"))


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder, script = tmp_path_factory.mktemp("desktop"), Path(__file__).with_name("in_desktop.py")
    # A profile of its own, so that no earlier run's settings or curves can help.
    own = Path(os.environ["QGIS_CUSTOM_CONFIG_PATH"]) / "profiles" / "default"
    profile = folder / "configuration" / "profiles" / "default"
    (profile / "QGIS").mkdir(parents=True)
    shutil.copy(own / "QGIS" / "QGIS3.ini", profile / "QGIS")
    environment = os.environ | {
        "FOLDER": str(folder),
        "QGIS_CUSTOM_CONFIG_PATH": str(folder / "configuration"),
        "QGIS_PLUGINPATH": str(own / "python" / "plugins"),
        "QT_QPA_PLATFORM": "xcb" if HAS_XVFB else "offscreen",
        # QGIS Desktop insists that DISPLAY is set, even where it draws off screen.
        "DISPLAY": "",
    }
    command = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1600x1000x24"] * HAS_XVFB
    command += ["qgis", "--nologo", "--noversioncheck", "--code", str(script)]
    done = subprocess.run(command, env=environment, timeout=400, check=False, capture_output=True, text=True)
    assert (folder / "found.json").exists(), done.stderr
    findings = json.loads((folder / "found.json").read_text())
    assert isinstance(findings, dict), findings
    assert findings["platform"] == environment["QT_QPA_PLATFORM"]
    return findings


def test_the_example_replaces_a_project_only_with_consent(found):
    assert found["after cancelling"] == ["my unsaved work", "my scratch layer"]
    assert found["example"] == ["breaks", "inspections", "mains", "meters", "readings", "sewers"]


def test_an_unfit_folder_is_refused(found):
    assert "is not the example town" in found["refusals"][0]
    assert "could not be written" in found["refusals"][1]
    assert found["own town"] == "my own town"


def test_the_filled_in_tools_follow_the_example_and_overwrite_nothing(found):
    assert (found["tools before"], found["tools after"]) == (False, True)
    assert found["folders"] == ["my example"]
    assert found["loaded"] == ["Meter profiles", "Main failure forecast", "Sewer condition", "Invented town"]
    assert Path(found["next model"]) == Path("moved", "sewer_model_2.pipemodel")


def test_each_job_gives_a_styled_map(found):
    styles = [found[job]["style"] for job in ("sewer", "main", "meter")]
    assert styles == [["cond_class"], ["fail_rate"], ["alerts", "profile"]]


def test_the_dock_draws_and_says_what_the_fields_hold(found):
    sewer, main, meter = found["sewer"], found["main"], found["meter"]
    assert sewer["charts"][0][0][10] == pytest.approx(sewer["fields"]["p_poor_10"], abs=1e-5)
    assert main["charts"][0][0][10] == pytest.approx(main["fields"]["p_fail_10"], abs=1e-5)
    assert sewer["events"]
    assert main["events"]
    assert sewer["fields"]["cond_why"] in sewer["texts"]
    assert main["fields"]["fail_why"] in main["texts"]
    assert [[len(line) for line in chart] for chart in meter["charts"]] == [[168, 168], [168]]
    assert {"Water never stops running", "Profile {profile}: {prof_name}".format(**meter["fields"])} <= set(
        meter["texts"]
    )


def test_the_dock_shows_the_same_after_saving_moving_and_reopening(found):
    for job, later in found["reopened"].items():
        assert later["texts"] == found[job]["texts"]
        assert json.dumps(later["charts"]) == json.dumps(found[job]["charts"])


def test_a_chain_opens_as_a_copy_and_the_plugin_unloads(found):
    name, file, steps = found["copy"]
    assert (name.endswith("(copy)"), file, steps > 0, found["unloaded"]) == (True, "", True, True)
