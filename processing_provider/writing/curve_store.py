"""Where curve files are kept: beside a result that is a file, and otherwise in the user's QGIS profile."""

import hashlib
import os
import shutil
import uuid
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import quote

from qgis.core import (
    QgsApplication,
    QgsExpression,
    QgsFeature,
    QgsFeatureRequest,
    QgsProcessingUtils,
    QgsVariantUtils,
    QgsVectorLayer,
)

from ...modelling.errors import InputError
from ...modelling.files import replacing
from ..guard import Place
from ..run import Run

SUFFIX = ".pipecurves"
# A link holds the path of a curve file, so that a layer derived into another folder still finds it.
_LINK = ".link"
MOST_KEPT, MOST_BYTES = 200, 1024**3
# This process's latest predictions that have no file of their own: their curves, topic and prefix.
_adrift: deque[tuple[Path, ModuleType, str]] = deque(maxlen=4)
_TRIED = 3


def profile_folder() -> Path:
    return Path(QgsApplication.qgisSettingsDirPath()) / "pipe_outlook" / "curves"


def _beside(place: Place | None) -> Path | None:
    """None for a layer that is temporary or in a database."""
    temporary = os.path.realpath(QgsProcessingUtils.tempFolder())
    if place is None or not place.is_file or Path(place.store).is_relative_to(temporary):
        return None
    table = f".{quote(place.table, safe='')}" if place.table else ""
    return Path(f"{place.store}{table}{SUFFIX}")


def keep_curves(run: Run, topic: ModuleType, arrays: Mapping[str, Any]) -> None:
    """For the layer OUTPUT. `topic` is the module that reads them."""
    from ...modelling.curves import curve_file

    beside = _beside(run.destinations.get("OUTPUT"))
    beside = None if beside and beside.is_dir() else beside
    path = beside or profile_folder() / f"{uuid.uuid4().hex}{SUFFIX}"
    try:
        run.compute(curve_file.save, run.outputs.files.of(path), topic.KIND, arrays)
    except InputError as error:
        # A profile that cannot be written must not cost the result.
        if beside:
            raise
        run.warn([f"The inspector will have no curves for this result: {error}"])
    else:
        run.once_saved.append(partial(_register, run, path, topic))


def _register(run: Run, path: Path, topic: ModuleType) -> None:
    folder = profile_folder()
    run.inform([f"The inspector's curves are in '{path}'."])
    with suppress(OSError):
        if path.parent == folder:
            _adrift.appendleft((path, topic, run.prefix()))
        else:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{hashlib.sha256(bytes(path)).hexdigest()[:32]}{_LINK}").write_bytes(bytes(path))
        _prune(folder)


def carry_curves(layer: QgsVectorLayer, place: Place) -> None:
    """Gives a file that was derived from a temporary prediction, as a chain's results are, its own curve file."""
    target = _beside(place)
    if target is None or not _adrift:
        return
    from ...modelling.curves.curve_file import Values, search

    for path, topic, prefix in list(_adrift):
        if layer.fields().lookupField(prefix + topic.NEEDS) < 0:
            continue
        request = QgsFeatureRequest().setLimit(_TRIED)
        request.setFilterExpression(f"{QgsExpression.quotedColumnRef(prefix + topic.NEEDS)} is not null")
        some = [Values(attributes_of(feature), prefix) for feature in layer.getFeatures(request)]
        if some and all(search([path], topic.KIND, topic.find, values)[0] for values in some):
            # Failing that, the profile's copy still serves.
            with suppress(InputError), replacing(target) as draft:
                shutil.copyfile(path, draft)
            return


def attributes_of(feature: QgsFeature) -> dict[str, Any]:
    return {
        name: None if value is None or QgsVariantUtils.isNull(value) else value
        for name, value in feature.attributeMap().items()
    }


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
