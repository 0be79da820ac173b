"""Builds the plugin's zip. To upload it to the QGIS plugin repository, give --repository, --tracker and --email."""

import argparse
import configparser
import io
import re
import sys
import zipfile
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NAME = "pipe_outlook"
FILES = ["LICENSE", "README.md", "__init__.py", "install_libraries.py", "plugin.py", "requirements.txt"]
PATTERNS = [
    "modelling/**/*.py",
    "processing_provider/**/*.py",
    "processing_provider/models/*.model3",
    "reports/**/*.py",
    "reports/templates/*.html",
    "ui/**/*.py",
    "ui/icons/*.svg",
    "i18n/*.qm",
]
MAX_BYTES = 25_000_000
NEEDED_FOR_UPLOAD = ["repository", "tracker", "email"]
_ADDRESS = (r"https?://[^\s/]+(/\S*)?", "a web address")
DETAILS = {
    "repository": _ADDRESS,
    "tracker": _ADDRESS,
    "homepage": _ADDRESS,
    "email": (r"[^\s@]+@[^\s@]+\.[^\s@]+", "an email address"),
    "author": (r"[^/\r\n]+", "a name without a slash"),
}


def shipped_files(root: Path = ROOT) -> list[str]:
    found = [path.relative_to(root) for pattern in PATTERNS for path in root.glob(pattern)]
    return sorted([*FILES, *(path.as_posix() for path in found if not any(p.startswith(".") for p in path.parts))])


def _metadata(root: Path, details: Mapping[str, str]) -> configparser.ConfigParser:
    for name, value in details.items():
        pattern, meaning = DETAILS[name]
        if not re.fullmatch(pattern, value):
            raise ValueError(f"--{name} must be {meaning}, not '{value}'.")
    absent = [f"--{name}" for name in NEEDED_FOR_UPLOAD if name not in details]
    if details and absent:
        raise ValueError(f"A zip for upload also needs {', '.join(absent)}.")
    metadata = configparser.ConfigParser()
    metadata.optionxform = str  # type: ignore[assignment, method-assign]
    metadata.read(root / "metadata.txt", encoding="utf-8")
    homepage = {"homepage": details["repository"]} if details else {}
    # QGIS and the repository read this file with interpolation, where a lone % is an error.
    metadata["general"].update({name: value.replace("%", "%%") for name, value in {**homepage, **details}.items()})
    return metadata


def build(folder: Path, details: Mapping[str, str], root: Path = ROOT) -> Path:
    """The same sources give the same bytes."""
    metadata, text, packed = _metadata(root, details), io.StringIO(), io.BytesIO()
    metadata.write(text, space_around_delimiters=False)
    contents = {"metadata.txt": text.getvalue().encode()}
    contents |= {name: (root / name).read_bytes() for name in shipped_files(root)}
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in contents.items():
            entry = zipfile.ZipInfo(f"{NAME}/{name}")
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    if packed.tell() > MAX_BYTES:
        raise ValueError(f"The zip has {packed.tell():,} bytes, and the plugin repository takes {MAX_BYTES:,}.")
    path = folder / f"{NAME}-{metadata['general']['version']}.zip"
    folder.mkdir(parents=True, exist_ok=True)
    path.write_bytes(packed.getvalue())
    return path


def main() -> None:
    parser = argparse.ArgumentParser(prog="python dev.py package", description=__doc__)
    for name, (_, meaning) in DETAILS.items():
        parser.add_argument(f"--{name}", help=meaning)
    parser.add_argument("--folder", type=Path, default=ROOT / "dist", help="where the zip goes, if not in dist")
    details = {name: value for name, value in vars(parser.parse_args()).items() if value is not None}
    try:
        path = build(details.pop("folder"), details)
    except (ValueError, OSError) as error:
        sys.exit(str(error))
    print(f"{path} ({path.stat().st_size / 1000:.0f} kB)")
    if not details:
        print("It installs with Install from ZIP. To upload it, give --repository, --tracker and --email.")


if __name__ == "__main__":
    main()
