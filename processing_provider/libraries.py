"""Which libraries this QGIS has, and the profile folder that holds the rest."""

import importlib
import re
import shlex
import sys
from collections.abc import Collection
from functools import cache
from pathlib import Path

from qgis.core import QgsApplication

from .. import install_libraries
from ..install_libraries import Library, put_in_place, python_tag, required
from .translation import tr


def folder() -> Path:
    """Outside the plugin's own folder, which QGIS deletes at each upgrade."""
    return Path(QgsApplication.qgisSettingsDirPath()).absolute() / "pipe_outlook" / "libraries" / python_tag()


def activate() -> None:
    """Makes the folder importable. It goes last on the path, so it never hides a library of QGIS's own."""
    place = folder()
    if str(place) not in sys.path:
        put_in_place(place)
        if place.is_dir():
            sys.path.append(str(place))
            importlib.invalidate_caches()


def deactivate() -> None:
    if str(folder()) in sys.path:
        sys.path.remove(str(folder()))


def missing(modules: Collection[str] | None = None) -> list[str]:
    """The names that pip knows them by, of all the libraries or of those with these import names. None is imported."""
    activate()
    return [
        library.package
        for library in required()
        if (modules is None or library.module in modules) and not library.is_present()
    ]


def version_of(library: Library) -> str:
    """Empty where the library has no record of it."""
    from importlib import metadata

    try:
        return metadata.version(library.package) or ""
    except metadata.PackageNotFoundError:
        return ""


@cache
def is_too_old(library: Library) -> bool:
    has, needs = ([int(part) for part in re.findall(r"\d+", text)] for text in (version_of(library), library.oldest))
    return bool(has) and has < needs


def too_old(modules: Collection[str]) -> list[str]:
    """A warning for each. QGIS's own libraries are never replaced, so only a newer QGIS helps with those."""
    warning = tr("This tool is made for {name} {oldest} or later, and may fail with this QGIS's {version}.")
    return [
        warning.format(name=library.package, oldest=library.oldest, version=version_of(library))
        for library in required()
        if library.module in modules and is_too_old(library)
    ]


def qgis_python() -> Path:
    """On Windows and macOS, sys.executable is QGIS itself."""
    prefix, program, tag = Path(sys.prefix), Path(sys.executable or ""), python_tag()
    if sys.platform == "win32":
        places = [prefix / "python.exe", program.parent / "python3.exe"]
    elif sys.platform == "darwin":
        places = [prefix / "bin" / tag, program.parent / "python", program.parent / "bin" / tag, program.parent / tag]
    else:
        places = [prefix / "bin" / tag, prefix / "bin" / "python3"]
    return next((place for place in places if place.is_file()), Path("python3"))


def command() -> list[str]:
    return [str(qgis_python()), str(Path(install_libraries.__file__).absolute()), str(folder())]


def typed_command() -> str:
    """For a terminal, which on Windows is the OSGeo4W Shell."""
    return " ".join(f'"{part}"' for part in command()) if sys.platform == "win32" else shlex.join(command())


def how_to_install() -> str:
    return tr(
        "In QGIS, choose Plugins > Pipe Outlook > Set up libraries. Or run this in a terminal (on Windows, the "
        "OSGeo4W Shell): {command}",
    ).format(command=typed_command())
