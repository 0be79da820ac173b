"""Set-up, tests, demo and benchmarks, with nothing but Python and pip on the machine.

python dev.py test [pytest arguments]   ruff, mypy, import rules and pytest; with arguments, pytest alone
python dev.py demo [folder]             the tools on an invented town: a QGIS project, maps and reports
python dev.py bench [names]             speed against the peers
python dev.py accuracy [names]          accuracy on the real data and on invented towns
python dev.py reference                 rewrite docs/reference.md from the tools themselves
python dev.py chains                    rewrite the ready-made .model3 chains
python dev.py run COMMAND...            any command in the environment, such as qgis or qgis_process
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent
# Outside the checkout, because the checkout is the plugin folder and QGIS would scan it.
HOME = Path(os.environ.get("PIPE_OUTLOOK_DEV_HOME") or Path.home() / ".cache" / "pipe-outlook")
SCRIPTS = {
    "demo": ["pipe_outlook.tools.demo"],
    "bench": ["pipe_outlook.benchmarks", "speed"],
    "accuracy": ["pipe_outlook.benchmarks", "accuracy"],
    "chains": ["pipe_outlook.tools.chains"],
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


def ready_environment(manager: str) -> Path:
    recipe = ROOT / "environment.yml"
    prefix = HOME / f"env-{hashlib.sha256(recipe.read_bytes()).hexdigest()[:10]}"
    if not (prefix / "ready").exists():
        print(f"Installing QGIS and the libraries in {prefix}. This takes a few minutes, once.", flush=True)
        shutil.rmtree(prefix, ignore_errors=True)
        call(manager, "env", "create", "--yes", "--quiet", "--prefix", prefix, "--file", recipe)
        (prefix / "ready").touch()
    return prefix


def ready_profile() -> Path:
    """A QGIS configuration of this checkout's own, in which it is installed as pipe_outlook and enabled."""
    configuration = HOME / f"qgis-{hashlib.sha256(bytes(ROOT)).hexdigest()[:10]}"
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


def commands(action: str, arguments: list[str]) -> list[list[str]]:
    if action == "run":
        return [arguments]
    if action in SCRIPTS:
        return [["python", "-m", *SCRIPTS[action], *arguments]]
    if arguments:
        return [["pytest", *arguments]]
    return [
        ["ruff", "check", "."],
        ["ruff", "format", "--check", "."],
        ["mypy", "-p", "pipe_outlook"],
        ["lint-imports"],
        ["pytest", "-n", "2", "--dist", "loadfile"],
    ]


def main() -> None:
    action, *arguments = sys.argv[1:] or [""]
    if action not in ("test", "run", *SCRIPTS):
        sys.exit(__doc__)
    HOME.mkdir(parents=True, exist_ok=True)
    manager = package_manager()
    prefix, configuration = ready_environment(manager), ready_profile()
    plugins = str(configuration / "profiles" / "default" / "python" / "plugins")
    environment = {
        **os.environ,
        "QGIS_CUSTOM_CONFIG_PATH": str(configuration),
        "PYTHONPATH": plugins,
        "MYPYPATH": plugins,
    }
    if action != "run" or (sys.platform == "linux" and not os.environ.get("DISPLAY")):
        environment["QT_QPA_PLATFORM"] = "offscreen"
    unbuffered = ["--no-capture-output"] if Path(manager).stem.lower() == "conda" else []
    for command in commands(action, arguments):
        call(manager, "run", *unbuffered, "--prefix", prefix, *command, environment=environment)


if __name__ == "__main__":
    main()
