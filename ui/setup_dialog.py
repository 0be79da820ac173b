"""The dialog that names the missing libraries and installs them."""

import sys
from typing import Any

from qgis.core import Qgis, QgsApplication
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QIcon, QTextCursor
from qgis.PyQt.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QProgressBar,
    QPushButton,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
)

from ..install_libraries import Library, required
from ..processing_provider import libraries
from ..processing_provider.base import ICON
from .installation import Installation


def _label(text: str = "") -> QLabel:
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label


def _is_ours(library: Library) -> bool:
    return any(libraries.folder().glob(f"{library.package.lower().replace('-', '_')}-*.dist-info"))


class SetupDialog(QDialog):
    def __init__(self, iface: Any) -> None:
        super().__init__(iface.mainWindow())
        self.iface, self.stopped, self.needs_restart = iface, False, False
        self.installation = Installation(self)
        self.setWindowTitle(self.tr("Pipe Outlook: set up libraries"))
        self.setWindowIcon(QIcon(ICON))
        self._lay_out()
        self.installation.said.connect(self.log.appendPlainText)
        self.installation.ended.connect(self._end)
        QgsApplication.instance().aboutToQuit.connect(self.stop)

    def _lay_out(self) -> None:
        self.status = _label()
        font = self.status.font()
        font.setBold(True)
        self.status.setFont(font)
        self.table = QTreeWidget()
        self.table.setHeaderLabels([self.tr("Library"), self.tr("Version"), self.tr("State")])
        self.table.setRootIsDecorated(False)
        self.table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.busy = QProgressBar(minimum=0, maximum=0, textVisible=False)
        self.log = QPlainTextEdit(readOnly=True)
        self.log.hide()
        self.command = QLineEdit(libraries.typed_command(), readOnly=True, cursorPosition=0)
        copy = QPushButton(self.tr("Copy"), autoDefault=False)
        copy.clicked.connect(lambda: QgsApplication.clipboard().setText(self.command.text()))
        command_row = QHBoxLayout()
        command_row.addWidget(self.command)
        command_row.addWidget(copy)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        self.install_button = buttons.addButton(self.tr("Install"), QDialogButtonBox.ButtonRole.ActionRole)
        self.install_button.clicked.connect(self._start)
        self.install_button.setDefault(True)
        self.stop_button = buttons.addButton(self.tr("Stop"), QDialogButtonBox.ButtonRole.ActionRole)
        self.stop_button.clicked.connect(self.stop)

        what = self.tr(
            "Install downloads what is missing with pip, into your QGIS profile. It needs no administrator's rights "
            "and leaves QGIS's own libraries as they are."
        )
        by_hand = self.tr(
            "Behind a proxy, set it under Settings > Options > Network. Or run this in a terminal (on Windows, the "
            "OSGeo4W Shell), with --proxy http://HOST:PORT at the end:"
        )
        layout = QVBoxLayout(self)
        layout.addWidget(self.status)
        layout.addWidget(_label(what))
        layout.addWidget(self.table, 1)
        layout.addWidget(self.busy)
        layout.addWidget(self.log, 1)
        layout.addWidget(_label(by_hand))
        layout.addLayout(command_row)
        layout.addWidget(buttons)
        self.resize(700, 560)

    def refresh(self) -> None:
        missing, running = libraries.missing(), self.installation.is_running()
        libraries.is_too_old.cache_clear()
        listed = sorted(required(), key=lambda library: (library.package not in missing, library.package.lower()))
        self.table.clear()
        self.table.addTopLevelItems([self._row(library, library.package in missing) for library in listed])
        old = [library.package for library in listed if libraries.is_too_old(library)]
        if running:
            status = self.tr("Installing. You can close this window and go on working.")
        elif self.needs_restart:
            status = self.tr("Installed. Restart QGIS to use the new libraries.")
        elif missing:
            status = self.tr("Missing: {names}.").format(names=", ".join(missing))
        elif old:
            status = self.tr("Too old, so some tools may fail: {names}.").format(names=", ".join(old))
        else:
            status = self.tr("Every library is there. The tools are ready.")
        self.status.setText(status)
        self.install_button.setText(self.tr("Install") if missing else self.tr("Install again"))
        self.install_button.setEnabled(not running and (bool(missing) or libraries.folder().is_dir()))
        self.stop_button.setVisible(running)
        self.busy.setVisible(running)

    def _row(self, library: Library, is_missing: bool) -> QTreeWidgetItem:
        ours = _is_ours(library)
        if is_missing:
            icon, state = "mIconWarning.svg", self.tr("Missing")
        elif libraries.is_too_old(library):
            advice = self.tr("Needs {version}: install again") if ours else self.tr("Needs {version}: update QGIS")
            icon, state = "mIconWarning.svg", advice.format(version=library.oldest)
        else:
            icon, state = "mIconSuccess.svg", self.tr("In your profile") if ours else self.tr("Comes with QGIS")
        row = QTreeWidgetItem([library.package, "" if is_missing else libraries.version_of(library), state])
        row.setIcon(0, QgsApplication.getThemeIcon(icon))
        return row

    def _start(self) -> None:
        self.stopped = False
        self.log.clear()
        self.log.show()
        self.resize(self.width(), max(self.height(), 680))
        self.installation.start()
        if self.installation.is_running():
            self.refresh()

    def stop(self) -> None:
        self.stopped = True
        self.installation.stop()

    def _end(self, succeeded: bool) -> None:
        # Python cannot replace a library that it has already loaded.
        self.needs_restart |= succeeded and str(libraries.folder()) in sys.path
        self.refresh()
        self.log.moveCursor(QTextCursor.MoveOperation.End)
        if self.stopped and not succeeded:
            self.status.setText(self.tr("Stopped. Nothing was changed."))
        elif not succeeded:
            self.status.setText(self.tr("The installation failed, and nothing was changed. The reason is below."))
            self.show()
        elif not self.isVisible():
            self.iface.messageBar().pushMessage("Pipe Outlook", self.status.text(), Qgis.MessageLevel.Success)
