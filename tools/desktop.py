"""Starting QGIS Desktop for a script, with no window on the screen and nothing fetched."""

import shutil
from pathlib import Path

_QUIET = r"""[fonts]
downloadMissingFonts=false
[core]
NewsFeed\httpsfeedqgisorg\disabled=true
[plugins]
automatically-check-for-updates=false
"""


def new_profile(configuration: Path, enabled: str = "") -> Path:
    """The default profile of a new folder for QGIS_CUSTOM_CONFIG_PATH."""
    profile = configuration / "profiles" / "default"
    (profile / "python" / "plugins").mkdir(parents=True)
    (profile / "QGIS").mkdir()
    (profile / "QGIS" / "QGIS3.ini").write_text(_QUIET + (f"[PythonPlugins]\n{enabled}=true\n" if enabled else ""))
    return profile


def desktop_command(script: Path) -> list[str]:
    """Under Xvfb where there is one, since QGIS 3.40 crashes on Qt's offscreen platform, which has no clipboard."""
    qgis = ["qgis", "--nologo", "--noversioncheck", "--code", str(script)]
    if shutil.which("xvfb-run"):
        screen = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1600x1000x24"]
        return [*screen, "env", "QT_QPA_PLATFORM=xcb", *qgis]
    return qgis
