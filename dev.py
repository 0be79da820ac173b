"""Set-up, tests, demo and benchmarks, with nothing but Python and pip on the machine.

python dev.py test [pytest arguments]   ruff, mypy, import rules, Bandit and pytest; with arguments, pytest alone
python dev.py test --qgis 3.40 [...]    pytest on the oldest QGIS, numpy and pandas; demo, bench and run take it too
python dev.py package [--help]          the plugin's zip, in dist/
python dev.py demo [folder]             the tools on an invented town: a QGIS project, maps and reports
python dev.py bench [--help]            speed and memory, beside the peers
python dev.py accuracy [names]          accuracy on the real data and on invented towns
python dev.py reference                 rewrite docs/reference.md from the tools themselves
python dev.py chains                    rewrite the ready-made .model3 chains
python dev.py strings LANGUAGE          start a translation, in i18n/
python dev.py run COMMAND...            any command in the environment, such as qgis or qgis_process
"""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent
# Outside the checkout, because the checkout is the plugin folder and QGIS would scan it.
HOME = Path(os.environ.get("PIPE_OUTLOOK_DEV_HOME") or Path.home() / ".cache" / "pipe-outlook")
RECIPES = {"3.44": "environment.yml", "3.40": "environment-3.40.yml"}
USUAL_QGIS = "3.44"
KEPT_WHEN_BARE = re.compile(rb"\w+:|  - (conda-forge|nodefaults|qgis|python|numpy|pandas|scipy|pip)([=>].*)?")
SCRIPTS = {
    "demo": ["pipe_outlook.tools.demo"],
    "bench": ["pipe_outlook.benchmarks.speed"],
    "accuracy": ["pipe_outlook.benchmarks"],
    "chains": ["pipe_outlook.tools.chains"],
    "strings": ["pipe_outlook.tools.strings"],
    "reference": ["pipe_outlook.tools.reference"],
}
# The plugin is on, and what QGIS would fetch at its start is off.
PROFILE_SETTINGS = r"""[PythonPlugins]
pipe_outlook=true
[fonts]
downloadMissingFonts=false
[core]
NewsFeed\httpsfeedqgisorg\disabled=true
[plugins]
automatically-check-for-updates=false
"""
FETCH_MICROMAMBA = """
import asyncio, os, sys, rattler
async def fetch():
    records = await rattler.solve(["conda-forge"], ["micromamba"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, sys.argv[1], show_progress=False)
asyncio.run(fetch())
os._exit(0)
"""


def call(*command: object, environment: dict[str, str] | None = None) -> None:
    status = subprocess.call([str(part) for part in command], cwd=ROOT, env=environment)
    if status:
        sys.exit(status)


def package_manager() -> str:
    own = HOME / "micromamba"
    path = os.pathsep.join([os.environ.get("PATH", ""), str(own / "bin"), str(own / "Library" / "bin")])
    for name in ("micromamba", "mamba", "conda"):
        if found := shutil.which(name, path=path):
            return found
    with tempfile.TemporaryDirectory() as folder:
        call(sys.executable, "-m", "pip", "install", "--quiet", "--target", folder, "py-rattler")
        call(sys.executable, "-c", FETCH_MICROMAMBA, own, environment={**os.environ, "PYTHONPATH": folder})
    return shutil.which("micromamba", path=path) or sys.exit(f"micromamba did not appear in {own}")


def ready_environment(manager: str, qgis: str, bare: bool = False) -> Path:
    """A bare one is QGIS as a user might have it, without most of the plugin's libraries."""
    recipe = (ROOT / RECIPES[qgis]).read_bytes()
    if bare:
        recipe = b"\n".join(filter(KEPT_WHEN_BARE.fullmatch, recipe.splitlines())) + b"\n"
    prefix = HOME / f"env-{hashlib.sha256(recipe).hexdigest()[:10]}"
    if not (prefix / "ready").exists():
        what = "alone, to test the set-up of libraries," if bare else "and the libraries"
        print(f"Installing QGIS {qgis} {what} in {prefix}. This can take a few minutes, once.", flush=True)
        shutil.rmtree(prefix, ignore_errors=True)
        prefix.with_suffix(".yml").write_bytes(recipe)
        call(manager, "env", "create", "--yes", "--quiet", "--prefix", prefix, "--file", prefix.with_suffix(".yml"))
        (prefix / "ready").touch()
    return prefix


def inside(manager: str, prefix: Path) -> list[str]:
    """What goes before a command to run it in an environment."""
    unbuffered = ["--no-capture-output"] if Path(manager).stem.lower() == "conda" else []
    return [manager, "run", *unbuffered, "--prefix", str(prefix)]


def ready_profile(qgis: str) -> Path:
    """A QGIS configuration of this checkout's own, in which it is installed as pipe_outlook and enabled."""
    configuration = HOME / f"qgis-{qgis}-{hashlib.sha256(bytes(ROOT)).hexdigest()[:10]}"
    profile = configuration / "profiles" / "default"
    link = profile / "python" / "plugins" / "pipe_outlook"
    if not link.exists():
        link.parent.mkdir(parents=True, exist_ok=True)
        (profile / "QGIS").mkdir(exist_ok=True)
        (profile / "QGIS" / "QGIS3.ini").write_text(PROFILE_SETTINGS)
        if sys.platform == "win32":
            call("cmd", "/c", "mklink", "/J", link, ROOT)
        else:
            link.symlink_to(ROOT)
    return configuration


def commands(action: str, arguments: list[str], qgis: str) -> list[list[str]]:
    if action == "run":
        return [arguments]
    if action in SCRIPTS:
        return [["python", "-m", *SCRIPTS[action], *arguments]]
    if arguments:
        return [["pytest", *arguments]]
    checks = [
        ["ruff", "check", "."],
        ["ruff", "format", "--check", "."],
        ["mypy", "-p", "pipe_outlook"],
        ["lint-imports"],
    ]
    return [*(checks if qgis == USUAL_QGIS else []), ["pytest", "-n", "2", "--dist", "loadfile"]]


def main() -> None:
    action, *arguments = sys.argv[1:] or [""]
    if action == "package":
        return call(sys.executable, ROOT / "tools" / "package.py", *arguments)
    qgis = USUAL_QGIS
    if arguments[:1] == ["--qgis"]:
        qgis, arguments = "".join(arguments[1:2]), arguments[2:]
    if action not in ("test", "run", *SCRIPTS) or qgis not in RECIPES:
        sys.exit(__doc__)
    HOME.mkdir(parents=True, exist_ok=True)
    manager = package_manager()
    prefix, configuration = ready_environment(manager, qgis), ready_profile(qgis)
    plugins = str(configuration / "profiles" / "default" / "python" / "plugins")
    environment = {
        **os.environ,
        "QGIS_CUSTOM_CONFIG_PATH": str(configuration),
        "PYTHONPATH": plugins,
        "MYPYPATH": plugins,
    }
    if qgis != USUAL_QGIS:
        # Two versions of numba would keep overwriting each other's compiled code in the checkout.
        environment["NUMBA_CACHE_DIR"] = str(configuration / "numba")
    if action == "test":
        others = {"bare": ready_environment(manager, qgis, bare=True)}
        if qgis != USUAL_QGIS:
            others["usual"] = ready_environment(manager, USUAL_QGIS)
        environment["PIPE_OUTLOOK_ENVIRONMENTS"] = json.dumps({k: inside(manager, v) for k, v in others.items()})
    if action != "run" or (sys.platform == "linux" and not os.environ.get("DISPLAY")):
        environment["QT_QPA_PLATFORM"] = "offscreen"
    for command in commands(action, arguments, qgis):
        call(*inside(manager, prefix), *command, environment=environment)


if __name__ == "__main__":
    main()
