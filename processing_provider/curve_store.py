"""Where curve files are kept: beside a result that is a file, and otherwise in the user's QGIS profile."""

import hashlib
import os
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from qgis.core import QgsApplication, QgsProcessingUtils

from ..modelling.errors import InputError
from .run import Run

SUFFIX = ".pipecurves"
# A link holds the path of a curve file, so that a layer derived into another folder still finds it.
_LINK = ".link"
MOST_KEPT, MOST_BYTES = 200, 1024**3


def profile_folder() -> Path:
    return Path(QgsApplication.qgisSettingsDirPath()) / "pipe_outlook" / "curves"


def keep_curves(run: Run, kind: str, arrays: Mapping[str, Any]) -> None:
    """For the layer OUTPUT. The results stand without their curves, so a failure here is only a warning."""
    from ..modelling import curve_file

    place, folder = run.destinations.get("OUTPUT"), profile_folder()
    temporary = os.path.realpath(QgsProcessingUtils.tempFolder())
    if place and place.is_file and not Path(place.store).is_relative_to(temporary):
        table = f".{quote(place.table, safe='')}" if place.table else ""
        path = Path(f"{place.store}{table}{SUFFIX}")
    else:
        path = folder / f"{uuid.uuid4().hex}{SUFFIX}"
    try:
        curve_file.save(path, kind, arrays)
    except InputError as error:
        run.warn([f"The inspector will have no curves for this result: {error}"])
        return
    run.inform([f"The inspector's curves are in '{path}'."])
    with suppress(OSError):
        if path.parent != folder:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{hashlib.sha256(bytes(path)).hexdigest()[:32]}{_LINK}").write_bytes(bytes(path))
        _prune(folder)


def curve_files(own: str, others: Iterable[str]) -> list[Path]:
    """The files that may know the features of the layer in the file `own`, the likeliest first.

    `others` are the files of the project's other layers, from one of which it may be derived.
    """
    found = []
    for folder in dict.fromkeys(Path(store).parent for store in [own, *others] if store):
        found += _newest_first(folder, SUFFIX)
    found.sort(key=lambda path: not (own and path.name.startswith(Path(own).name)))
    for path in _newest_first(profile_folder(), SUFFIX, _LINK):
        with suppress(OSError):
            found.append(Path(os.fsdecode(path.read_bytes())) if path.suffix == _LINK else path)
    return list(dict.fromkeys(found))


def _newest_first(folder: Path, *suffixes: str) -> list[Path]:
    dated = []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            # Another run may be pruning.
            with suppress(OSError):
                dated += [(entry.stat().st_mtime, Path(entry.path))] if entry.name.endswith(suffixes) else []
    return [path for _, path in sorted(dated, reverse=True)]


def _prune(folder: Path) -> None:
    total = 0
    for count, path in enumerate(_newest_first(folder, SUFFIX)):
        total += path.stat().st_size
        if count and (count >= MOST_KEPT or total > MOST_BYTES):
            path.unlink(missing_ok=True)
    for link in _newest_first(folder, _LINK)[MOST_KEPT:]:
        link.unlink(missing_ok=True)
