"""Translating the tools' labels and help, which are declared as plain strings and looked up when shown."""

from pathlib import Path

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QCoreApplication, QLocale, QTranslator

CONTEXT = "PipeOutlook"
FOLDER = Path(__file__).parent.parent / "i18n"


def tr(text: str) -> str:
    # Qt 5 reads a str as Latin-1, so a text with a × or a ÷ would never be found.
    return str(QCoreApplication.translate(CONTEXT, text.encode()))


def install_translator(folder: Path = FOLDER, locale: str = "") -> QTranslator | None:
    """For QGIS's language, if there is a file for it. The caller keeps the translator, and removes it again."""
    translator = QTranslator()
    if not translator.load(QLocale(locale or QgsApplication.locale()), "pipe_outlook", "_", str(folder)):
        return None
    QCoreApplication.installTranslator(translator)
    return translator
