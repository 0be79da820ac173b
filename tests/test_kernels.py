"""The cache of compiled kernels, in a small package that has a copy of the decorator."""

import os
import shutil
import subprocess
import sys

import pytest

from pipe_outlook.modelling import kernels

INNER = """
from .kernels import kernel
from .limits import STEP
@kernel
def inner(x):
    return x + STEP
"""
OUTER = """
from .inner import inner
from .kernels import kernel
@kernel
def outer(x):
    return 2 * inner(x)
"""
USE = """
from own.outer import outer
print(outer({}), len(outer.stats.cache_misses))
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "Zoë's données" / "own"
    folder.mkdir(parents=True)
    shutil.copy(kernels.__file__, folder)
    for name, text in {"__init__": "", "limits": "STEP = 1", "inner": INNER, "outer": OUTER}.items():
        (folder / f"{name}.py").write_text(text)
    return folder


def start(package, code):
    home = package.parent / "home"
    environment = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")}
    environment.pop("NUMBA_CACHE_DIR", None)
    command = [sys.executable, "-B", "-c", code]
    return subprocess.Popen(command, cwd=package.parent, env=environment, stdout=subprocess.PIPE, text=True)


def said(process):
    output = process.communicate()[0]
    assert process.returncode == 0
    return output.split()


def then(package, *steps):
    """Imports the package afresh after each step, as a reload does, and gives each result and count of compilations."""
    forget = "import sys\nfor name in [n for n in sys.modules if n.startswith('own')]: del sys.modules[name]\n"
    code = "from pathlib import Path\n" + "".join(f"{step}\n{forget}{USE.format(1)}" for step in steps)
    words = said(start(package, code))
    return [(int(result), int(compiled)) for result, compiled in zip(words[::2], words[1::2], strict=True)]


def test_a_second_start_compiles_nothing_and_an_update_leaves_nothing_stale(package):
    together = [start(package, USE.format(1)) for _ in range(2)]
    assert [said(process)[0] for process in together] == ["4", "4"]
    assert then(
        package,
        "",
        "Path('own/limits.py').write_text('STEP = 5')",
        "p = Path('own/inner.py'); p.write_text(p.read_text().replace('x + ', 'x - '))",
        "",
    ) == [(4, 0), (12, 1), (-8, 1), (-8, 0)]


@pytest.mark.skipif(sys.platform != "linux", reason="it moves the user's cache folder")
def test_a_folder_that_cannot_be_written_is_passed_over(package):
    # Files in the folders' places stop root too.
    (package / "__pycache__").touch()
    (package.parent / "home").touch()
    assert then(package, "", "", "Path('home').unlink()", "") == [(4, 1), (4, 1), (4, 1), (4, 0)]
