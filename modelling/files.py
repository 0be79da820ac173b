"""Writing files so that all of them are whole and new, or all are as they were."""

import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from .errors import InputError

_PREFIX = ".po-draft-"
_IN_PATH = re.compile(re.escape(_PREFIX) + r"[0-9a-f]{8}[/\\]")
_EARLIER = ".earlier"
_ABANDONED_SECONDS = 24 * 3600


class Drafts:
    """Files that are written out of sight, on their targets' disks, and then take their places together."""

    def __init__(self) -> None:
        self._folders: list[Path] = []
        self._drafts: dict[Path, Path] = {}
        self._outdated: dict[Path, list[Path]] = {}

    def scratch(self, target: Path) -> Path:
        """A path of the same name, in a folder of its own, that is thrown away in the end."""
        with writing(target):
            home = next(folder for folder in target.absolute().parents if folder.exists())
            _sweep(home)
            # On Windows, files from one of tempfile's folders would stay closed to colleagues.
            folder = home / f"{_PREFIX}{uuid.uuid4().hex[:8]}"
            folder.mkdir()
        self._folders.append(folder)
        return folder / target.name

    def of(self, target: Path) -> Path:
        """Where to write `target`. Files that are written beside the draft move with it."""
        if target not in self._drafts:
            self._drafts[target] = self.scratch(target)
        return self._drafts[target]

    def outdate(self, target: Path, *companions: Path) -> None:
        """Files that go when `target` is replaced."""
        self._outdated.setdefault(target, []).extend(companions)

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """Renames every draft to its target, and back again if one of them or the block fails."""
        with ExitStack() as undo:

            def move(source: Path, destination: Path) -> None:
                source.rename(destination)
                undo.callback(destination.rename, source)

            for target, draft in self._drafts.items():
                with writing(target):
                    if not (written := {target.with_name(new.name): new for new in draft.parent.iterdir()}):
                        continue
                    target.parent.mkdir(parents=True, exist_ok=True)
                    (aside := draft.with_name(_EARLIER)).mkdir()
                    for place in dict.fromkeys([*self._outdated.get(target, ()), *written]):
                        if place.is_dir() and not written.get(place, draft).is_dir():
                            raise unwritable(place, "it is a folder")
                        if place.is_file() and place in written:
                            with suppress(OSError):
                                shutil.copymode(place, written[place])
                        if place.exists():
                            move(place, aside / place.name)
                        if place in written:
                            move(written[place], place)
            yield
            undo.pop_all()
        for folder in self._folders:
            shutil.rmtree(folder, ignore_errors=True)

    def discard(self) -> None:
        for folder in self._folders:
            _remove_draft(folder)


def _remove_draft(folder: Path) -> None:
    """Unless it holds an earlier file that could not be put back."""
    if not any(folder.glob(f"{_EARLIER}/*")):
        shutil.rmtree(folder, ignore_errors=True)


def _sweep(home: Path) -> None:
    """The drafts of a process that was killed."""
    with suppress(OSError):
        for folder in home.glob(f"{_PREFIX}????????"):
            if time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS:
                _remove_draft(folder)


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """A draft of one file, which takes the place of `path` only if the block ends well."""
    target, drafts = Path(path), Drafts()
    try:
        with writing(target):
            yield (draft := drafts.scratch(target))
            target.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(target)
    finally:
        drafts.discard()


def require_room(draft: Path) -> None:
    """GDAL may cut a file short in silence. A file that can still grow has met no full disk, quota or size limit."""
    with writing(draft):
        for path in filter(Path.is_file, draft.parent.rglob("*")):
            size = path.stat().st_size
            with path.open("ab") as file:
                file.write(os.urandom(65536))
            os.truncate(path, size)


def is_held_open(path: Path) -> bool:
    """Whether renaming it would fail, as on Windows while any program has it open."""
    try:
        path.rename(path)
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise unwritable(path, error.strerror or error) from error


def unwritable(path: Path | str, cause: object) -> InputError:
    return InputError(
        f"'{path}' could not be written ({str(cause).strip()}). "
        "Check that the disk has room, close any program or layer that has it open, or choose another place or format."
    )


def naming_targets(message: str) -> str:
    """A message in which drafts go by the names that the user knows."""
    return _IN_PATH.sub("", message)
