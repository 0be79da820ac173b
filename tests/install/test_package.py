"""The zip, against the rules of the QGIS plugin repository, its security scan and Qt 6."""

import configparser
import importlib.util
import json
import shutil
import sys
import zipfile

import pytest
from installs import ROOT, call

from pipe_outlook.install_libraries import required
from pipe_outlook.modelling.version import plugin_version
from pipe_outlook.tools import package, qt6

DETAILS = {"repository": "https://example.org/a%20b", "tracker": "https://example.org/bugs", "email": "a@example.org"}


def metadata_of(path):
    metadata = configparser.ConfigParser()
    metadata.optionxform = str
    metadata.read_string(zipfile.ZipFile(path).read("pipe_outlook/metadata.txt").decode())
    return dict(metadata["general"])


def test_the_zip_for_upload_meets_the_rules_of_the_repository(tmp_path):
    options = [f"--{name}={value}" for name, value in DETAILS.items()]
    call(sys.executable, ROOT / "dev.py", "package", "--folder", tmp_path, *options, cwd=tmp_path)
    path = tmp_path / f"pipe_outlook-{plugin_version()}.zip"
    names, metadata = zipfile.ZipFile(path).namelist(), metadata_of(path)
    assert {name.split("/")[0] for name in names} == {"pipe_outlook"}
    assert {f"pipe_outlook/{name}" for name in ("__init__.py", "LICENSE", metadata["icon"])} <= set(names)
    assert not [name for name in names if any(part in name for part in ("..", "/.", ".pyc", "__pycache__", "/tests/"))]
    assert all(metadata[name] for name in ("name", "description", "version", "qgisMinimumVersion", "author"))
    assert metadata.items() >= (DETAILS | {"homepage": DETAILS["repository"]}).items()
    assert all(library.package in metadata["about"] for library in required())


def test_no_details_are_invented_and_bad_or_partial_ones_are_refused(tmp_path):
    assert not metadata_of(package.build(tmp_path, {})).keys() & {"repository", "tracker", "homepage", "email"}
    with pytest.raises(ValueError, match="also needs --repository, --tracker"):
        package.build(tmp_path, {"email": DETAILS["email"]})
    with pytest.raises(ValueError, match="--tracker must be a web address"):
        package.build(tmp_path, DETAILS | {"tracker": "example.org/bugs"})


def test_stray_files_stay_out_and_the_same_sources_give_the_same_zip(tmp_path):
    clean = package.build(tmp_path / "clean", {})
    zipfile.ZipFile(clean).extractall(tmp_path)
    root = tmp_path / "pipe_outlook"
    for stray in ("customers.csv", "scratch.py", "modelling/pipes.gpkg", "ui/._menu.py", "reports/report.html"):
        shutil.copy(root / "LICENSE", root / stray)
    assert package.build(tmp_path / "untidy", {}, root).read_bytes() == clean.read_bytes()


@pytest.mark.skipif(not importlib.util.find_spec("bandit"), reason="Bandit is in the usual environment")
def test_bandit_finds_nothing_in_the_zip(tmp_path):
    zipfile.ZipFile(package.build(tmp_path, {})).extractall(tmp_path)
    scan = [sys.executable, "-m", "bandit", "--quiet", "--format=json", "--recursive", "pipe_outlook"]
    report = json.loads(call(*scan, cwd=tmp_path, check=False).stdout)
    assert report["metrics"]["_totals"]["loc"] > 1000
    assert report["errors"] == []
    assert [f"{r['filename']}:{r['line_number']} {r['test_id']}" for r in report["results"]] == []


def test_nothing_in_the_zip_would_fail_on_qt6():
    sources = [name for name in package.shipped_files() if name.endswith(".py")]
    assert {name: found for name in sources if (found := qt6.problems((ROOT / name).read_text("utf-8")))} == {}


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("from PyQt5.QtCore import Qt", "qgis.PyQt"),
        ("from qgis.PyQt.QtCore import Qt\nQt.AlignLeft", "Qt.AlignmentFlag.AlignLeft"),
        ("from qgis.PyQt import QtWidgets\nQtWidgets.QDialog.Accepted", "QDialog.DialogCode.Accepted"),
        ("from qgis.core import QgsTask as Task\nTask.CanCancel", "QgsTask.Flag.CanCancel"),
        ("from qgis.PyQt.QtCore import QVariant\nQVariant.Int", "QMetaType"),
        ("from qgis.PyQt.QtCore import QRegExp", "no QRegExp"),
        ("dialog.exec_()", "no exec_"),
    ],
)
def test_the_qt6_check_finds_what_qt6_dropped(source, advice):
    (problem,) = qt6.problems(source)
    assert advice in problem
