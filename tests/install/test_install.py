"""Each way of installing, through to the three main jobs. These tests download libraries with pip."""

import base64
import json
import re
import shlex
import shutil
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pandas as pd
import pytest
from installs import ROOT, UNCOMPILED, Profile, call, inside

from pipe_outlook.install_libraries import python_tag
from pipe_outlook.tools import headless, package
from pipe_outlook.tools.demo.mains import learning_inputs
from pipe_outlook.tools.demo.meters import meter_inputs
from pipe_outlook.tools.demo.sewers import training_inputs
from pipe_outlook.tools.desktop import desktop_command

HERE = Path(__file__).parent
PIPES, METERS = 400, 50


class RefusingProxy(BaseHTTPRequestHandler):
    """Notes the login that it was given, and passes nothing on."""

    def do_GET(self):
        self.server.logins.add(base64.b64decode(self.headers["Proxy-Authorization"].split()[1]).decode())
        self.send_error(407, "Ask the IT desk")


def libraries_of(profile):
    return profile.folder / "pipe_outlook" / "libraries" / python_tag()


@pytest.fixture(scope="module")
def town(qgis, tmp_path_factory):
    path = tmp_path_factory.mktemp("small") / "town.gpkg"
    headless.run("createexampledata", {"SIZE": PIPES, "METERS": METERS, "YEAR": 2026, "OUTPUT": str(path)})
    return path


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The checkout as it is now, committed or not."""
    path = tmp_path_factory.mktemp("repository")
    call("git", "init", "--bare", ".", cwd=path)
    git = ["git", "--git-dir", path, "--work-tree", ROOT, "-c", "user.name=test", "-c", "user.email=test"]
    call(*git, "add", "--all", cwd=ROOT)
    call(*git, "commit", "--no-gpg-sign", "--message", "Test", cwd=ROOT)
    return path


@pytest.fixture(scope="module")
def set_up(tmp_path_factory):
    """A clean profile after Install from ZIP and the set-up dialog, and what happened on the way."""
    folder = tmp_path_factory.mktemp("zip")
    profile = Profile(folder / "Jörg's QGIS")
    with HTTPServer(("127.0.0.1", 0), RefusingProxy) as proxy:
        proxy.logins = set()
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        variables = {"DISPLAY": "", "FOLDER": folder, "ZIP": package.build(folder, {}), "PROXY_PORT": proxy.server_port}
        try:
            profile.call(*desktop_command(HERE / "setup_in_desktop.py"), variables=variables)
        finally:
            proxy.shutdown()
    found = json.loads((folder / "found.json").read_text())
    assert isinstance(found, dict), found
    return profile, found | {"logins": proxy.logins}


def test_the_dialog_installs_what_is_missing_in_the_background_with_no_restart(set_up):
    _, found = set_up
    assert all(name in found["offer"] for name in ("numba", "duckdb"))
    assert "numpy" not in found["offer"]
    assert found["installed"]["status"] == "Every library is there. The tools are ready.", found["installed"]["log"]
    assert found["installed"]["turns"] > 10
    assert (found["could run"], found["can run"], found["missing"]) == (False, True, [])
    assert found["offers"] == 0
    assert shlex.split(found["command"])[-1] == str(libraries_of(set_up[0]))
    assert found["again"]["status"] == "Installed. Restart QGIS to use the new libraries."


def test_no_library_of_qgis_is_installed_twice_or_hidden(set_up):
    profile, found = set_up
    assert all(Path(found["origins"][name]).is_relative_to(found["prefix"]) for name in ("numpy", "scipy", "pandas"))
    assert Path(found["origins"]["numba"]).is_relative_to(libraries_of(profile))
    own, added = (
        {path.name.split("-")[0].lower() for path in folder.glob("*-info")}
        for folder in (Path(found["origins"]["numpy"]).parent.parent, libraries_of(profile))
    )
    assert "numpy" in own
    assert "llvmlite" in added
    assert not own & added


def test_a_failure_shows_the_error_of_pip_and_a_stop_leaves_nothing(set_up):
    _, found = set_up
    assert "failed" in found["refused"]["status"]
    assert "ERROR: " in found["refused"]["log"]
    assert found["logins"] == {"gis:p@ss:word"}
    assert not re.search("p(@|%40)ss", found["refused"]["log"])
    assert found["stopped"]["status"] == "Stopped. Nothing was changed."
    assert found["left behind"] == []


def check_three_jobs(profile, town, variables):
    sewers, model = training_inputs(town), profile.home / "sewers.pipemodel"
    profile.process("trainconditionmodel", sewers | {"TREES": 10, "OUTPUT_MODEL": model}, variables=variables)
    jobs = {
        "predictsewercondition": {"PIPES": sewers["PIPES"], "INSPECTIONS": sewers["INSPECTIONS"], "MODEL": model},
        "predictfailure": learning_inputs(town),
        "profilemeters": meter_inputs(town) | {"CLUSTERS": 3},
    }
    tables = []
    for name, inputs in jobs.items():
        output, report = profile.home / f"{name}.gpkg", profile.home / f"{name}.html"
        profile.process(name, inputs | {"OUTPUT": output, "REPORT": report}, variables=variables)
        assert "</html>" in report.read_text(encoding="utf-8")
        tables.append(headless.read_frame(output))
    check_results(*tables)


def check_results(sewers, mains, meters):
    for chances in (sewers["p_poor"], mains["p_fail_5"]):
        assert chances.dropna().between(0, 1).all()
        assert chances.nunique() > PIPES / 2
    assert meters["profile"].nunique() == 3


def test_qgis_process_runs_the_three_jobs_from_the_zip(set_up, town):
    check_three_jobs(set_up[0], town, {})


def test_a_clone_under_another_name_gives_a_command_that_works_and_then_runs_the_three_jobs(repository, town, tmp_path):
    profile = Profile(tmp_path / "a profile", "pipe-outlook-main")
    call("git", "clone", repository, profile.plugin, cwd=profile.plugins)
    refusal = profile.process("predictfailure", learning_inputs(town) | {"OUTPUT": tmp_path / "no.gpkg"}, check=False)
    assert refusal.returncode
    (command,) = set(re.findall(r"lacks: .*numba.*Set up libraries.*Shell\): (.*)", refusal.stderr))
    profile.call(*shlex.split(command))
    check_three_jobs(profile, town, UNCOMPILED)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip_installs_a_package_that_runs_the_three_jobs_without_qgis(source, repository, tmp_path):
    pip, wanted = [sys.executable, "-m", "pip"], f"git+{repository.as_uri()}"
    if source == "wheel":
        call("git", "clone", repository, "clone", cwd=tmp_path)
        call(*pip, "wheel", "--no-deps", "./clone", cwd=tmp_path)
        shutil.rmtree(tmp_path / "clone", ignore_errors=True)
        (wanted,) = tmp_path.glob("pipe_outlook-*-py3-none-any.whl")
        assert {f"pipe_outlook/{name}" for name in package.shipped_files()} - set(
            zipfile.ZipFile(wanted).namelist()
        ) == {
            "pipe_outlook/LICENSE",
            "pipe_outlook/README.md",
        }
    # The libraries come from this environment, where pip checks them against the package's requirements.
    call(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "venv", cwd=tmp_path)
    python = shutil.which("python", path=tmp_path / "venv" / ("Scripts" if sys.platform == "win32" else "bin"))
    call(python, "-m", "pip", "install", "--no-compile", wanted, cwd=tmp_path)
    script = shutil.copy(HERE / "three_jobs.py", tmp_path)
    done = call(python, script, "learn", tmp_path, PIPES, 1, cwd=tmp_path, variables=UNCOMPILED)
    assert Path(done.stdout.strip()).is_relative_to(tmp_path / "venv")
    check_results(
        *(pd.read_csv(tmp_path / "here" / f"{job}.csv") for job in ("sewers_boosted", "mains_boosted", "meters"))
    )
    assert all("</html>" in (tmp_path / f"{job}.html").read_text("utf-8") for job in ("sewers", "mains", "meters"))


@pytest.mark.parametrize("saved_on", ["oldest", "usual"])
def test_models_saved_on_one_version_predict_the_same_on_the_other(saved_on, tmp_path, tmp_path_factory):
    (tmp_path / "pipe_outlook").symlink_to(ROOT)
    pythons = {"oldest": [sys.executable], "usual": [*inside("usual"), "python"]}
    for action, version in zip(("learn", "apply"), sorted(pythons, key=lambda name: name != saved_on), strict=True):
        variables = {"PYTHONPATH": tmp_path, "NUMBA_CACHE_DIR": tmp_path_factory.getbasetemp() / version}
        call(*pythons[version], HERE / "three_jobs.py", action, tmp_path, 3000, 3, cwd=tmp_path, variables=variables)
    results = list((tmp_path / "here").iterdir())
    assert len(results) == 7
    for path in results:
        there = pd.read_csv(tmp_path / "there" / path.name)
        pd.testing.assert_frame_equal(pd.read_csv(path), there, rtol=1e-9, atol=1e-12, obj=path.stem)
