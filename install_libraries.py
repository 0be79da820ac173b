"""Installs the libraries that QGIS lacks into a folder of their own, and changes nothing else.

python install_libraries.py FOLDER [pip options, such as --proxy http://HOST:PORT]

Run it with QGIS's Python. The set-up dialog shows the exact command, and runs the same one.
"""

# QGIS imports this file at its start, so modules that only an installation needs are imported where they are used.
import importlib
import importlib.util
import re
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Library(NamedTuple):
    package: str
    module: str
    oldest: str

    def is_present(self) -> bool:
        # A folder left behind by an uninstaller imports as an empty namespace, which has no origin.
        found = importlib.util.find_spec(self.module)
        return found is not None and found.origin is not None


def required() -> list[Library]:
    text = Path(__file__).with_name("requirements.txt").read_text(encoding="utf-8")
    return [
        Library(package, package.lower().replace("-", "_"), oldest)
        for package, oldest in re.findall(r"^([\w-]+)>=(\S+)", text, re.MULTILINE)
    ]


def python_tag() -> str:
    """Compiled libraries fit one version of Python."""
    return f"python{sys.version_info.major}.{sys.version_info.minor}"


def waiting(folder: Path) -> Path:
    """Where a finished installation lies until it takes the folder's place."""
    return folder.with_name(f"{folder.name}-new")


def put_in_place(folder: Path) -> None:
    """Windows refuses while the earlier libraries are loaded. They then stay whole, and the next start tries again."""
    if not waiting(folder).is_dir():
        return
    earlier = folder.with_name(f"{folder.name}-old")
    shutil.rmtree(earlier, ignore_errors=True)
    try:
        if folder.exists():
            folder.rename(earlier)
        waiting(folder).rename(folder)
    except OSError:
        with suppress(OSError):
            earlier.rename(folder)
        return
    shutil.rmtree(earlier, ignore_errors=True)


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _own_versions() -> dict[str, str]:
    """Everything that this Python has. Of two copies, the first on the path counts, as it does for an import."""
    from importlib import metadata

    versions: dict[str, str] = {}
    for found in metadata.distributions():
        name, version = found.metadata["Name"], found.metadata["Version"]
        # pip stops at a constraint that it cannot parse, and Linux distributions ship a few odd versions.
        if name and re.fullmatch(r"\d+(\.\d+)*((a|b|rc)\d+)?(\.post\d+)?(\.dev\d+)?(\+[\w.]+)?", version or ""):
            versions.setdefault(_canonical(name), version)
    for library in required():
        name = _canonical(library.package)
        if not library.is_present():
            versions.pop(name, None)
        elif name not in versions:
            # Installed without the record that pip reads.
            versions[name] = importlib.import_module(library.module).__version__
    return versions


def _pip_install(*arguments: str | Path) -> None:
    # The command is a list, run with no shell, whose program is this Python.
    import subprocess  # nosec B404

    always = ["--only-binary=:all:", "--no-user", "--no-input", "--disable-pip-version-check", "--progress-bar=off"]
    done = subprocess.run([sys.executable, "-m", "pip", "install", *always, *arguments], check=False)  # nosec B603
    if done.returncode:
        # pip reports a refused connection as a library that has no versions.
        sys.exit("pip failed. Where it says 'from versions: none', check the connection and the proxy.")


def _plan(wanted: list[Library], scratch: Path, options: list[str]) -> list[str]:
    """The releases that fit what QGIS has. `pip --target` alone ignores that, and would bring a second numpy."""
    import json
    from importlib import metadata

    own, pins, report = _own_versions(), scratch / "pins.txt", scratch / "report.json"
    pins.write_text("".join(f"{name}=={version}\n" for name, version in own.items()), encoding="utf-8")
    requirements = [f"{library.package}>={library.oldest}" for library in wanted]
    _pip_install("--dry-run", "--report", report, "--constraint", pins, *options, *requirements)
    chosen = [entry["metadata"] for entry in json.loads(report.read_text(encoding="utf-8"))["install"]]
    releases = {_canonical(entry["name"]): entry["version"] for entry in chosen}
    # pip passes over a library whose files are gone, as long as its record is left.
    for name in {_canonical(library.package) for library in wanted} - set(releases):
        releases[name] = metadata.version(name)
    return [f"{name}=={version}" for name, version in releases.items() if name not in own]


def install(folder: Path, options: list[str]) -> None:
    """All or nothing: the folder changes only once everything has arrived."""
    import tempfile
    import time

    if folder.name != python_tag():
        sys.exit(f"This is {python_tag()}, but the folder is for {folder.name}. Run the command with QGIS's Python.")
    wanted = [library for library in required() if not library.is_present()]
    if not wanted:
        print("This Python has every library already.")
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    # Left where an installer was killed. A recent one may be another QGIS's, and still at work.
    for unfinished in folder.parent.glob("unfinished-*"):
        if time.time() - unfinished.stat().st_mtime > 24 * 3600:
            shutil.rmtree(unfinished, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix="unfinished-", dir=folder.parent) as name:
        print(f"Choosing versions of {', '.join(library.package for library in wanted)} that fit QGIS.", flush=True)
        releases = _plan(wanted, Path(name), options)
        print(f"Downloading {', '.join(releases)}.", flush=True)
        _pip_install("--no-deps", "--no-compile", "--target", Path(name, "libraries"), *options, *releases)
        shutil.rmtree(waiting(folder), ignore_errors=True)
        Path(name, "libraries").rename(waiting(folder))
    put_in_place(folder)
    print(f"Installed in {folder}")


if __name__ == "__main__":
    import signal

    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    # Leaving by an exception stops pip and removes the unfinished folder.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: sys.exit("Stopped."))
    try:
        install(Path(sys.argv[1]).resolve(), sys.argv[2:])
    except OSError as error:
        sys.exit(f"The libraries could not be saved: {error}")
