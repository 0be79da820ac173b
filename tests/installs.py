"""QGIS and Python as a user has them: other environments and clean profiles that know nothing of this checkout."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

import pipe_outlook
from pipe_outlook.tools.desktop import new_profile

ROOT = Path(pipe_outlook.__file__).resolve().parent
_OURS = ("PYTHON", "CONDA_", "_CONDA_", "QGIS_", "QT_PLUGIN_PATH", "NUMBA_")
# numba compiles afresh in every new place, so most copies run the same loops uncompiled.
UNCOMPILED = {"NUMBA_DISABLE_JIT": "1"}


def inside(name):
    """What goes before a command to run it in one of dev.py's other environments."""
    known = json.loads(os.environ.get("PIPE_OUTLOOK_ENVIRONMENTS", "{}"))
    if name not in known:
        pytest.skip("needs: python dev.py test" + (" --qgis 3.40" if name == "usual" else ""))
    return known[name]


def call(*command, cwd, variables=None, given=None, check=True):
    clean = {name: value for name, value in os.environ.items() if not name.startswith(_OURS)}
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=clean | {name: str(value) for name, value in (variables or {}).items()},
        input=given,
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


@dataclass
class Profile:
    """A new profile of the QGIS that lacks the libraries."""

    home: Path
    plugin: str = ""

    def __post_init__(self):
        self.folder = new_profile(self.home, self.plugin)
        self.plugins = self.folder / "python" / "plugins"

    def call(self, *command, variables=None, **options):
        variables = {"QGIS_CUSTOM_CONFIG_PATH": self.home} | (variables or {})
        return call(*inside("bare"), *command, cwd=self.home, variables=variables, **options)

    def process(self, algorithm, inputs, **options):
        given = json.dumps({"inputs": inputs}, default=str)
        return self.call("qgis_process", "--json", "run", f"pipeoutlook:{algorithm}", "-", given=given, **options)
