"""The ways into the set-up dialog. It is imported only when opened, since `offer_setup` runs at each start of QGIS."""

from typing import Any

from qgis.core import Qgis
from qgis.PyQt.QtWidgets import QDialog, QPushButton

from ..processing_provider import libraries
from ..processing_provider.translation import tr

_DIALOG, _OFFER = "pipe_outlook_setup", "pipe_outlook_setup_offer"
# Its parent keeps only its Qt half alive. The garbage collector would take the rest, in mid-installation too.
_dialogs: list[Any] = []


def show_setup(iface: Any) -> QDialog:
    """There is one dialog, so that an installation goes on while it is closed and cannot start twice."""
    from .setup_dialog import SetupDialog

    withdraw_message(iface, _OFFER)
    if not _dialogs:
        _dialogs.append(SetupDialog(iface))
    dialog = _dialogs[0]
    dialog.setObjectName(_DIALOG)
    dialog.refresh()
    dialog.show()
    dialog.raise_()
    dialog.activateWindow()
    return dialog


def offer_setup(iface: Any) -> None:
    """A message with a button, if a library is missing."""
    withdraw_message(iface, _OFFER)
    if not (missing := libraries.missing()):
        return
    text = tr("Some tools need libraries that this QGIS lacks: {names}.")
    item = iface.messageBar().createMessage("Pipe Outlook", text.format(names=", ".join(missing)))
    item.setObjectName(_OFFER)
    button = QPushButton(tr("Set up libraries…"), item)
    button.clicked.connect(lambda: show_setup(iface))
    item.layout().addWidget(button)
    iface.messageBar().pushWidget(item, Qgis.MessageLevel.Warning, 0)


def remove_setup(iface: Any) -> None:
    """For when the plugin is unloaded."""
    withdraw_message(iface, _OFFER)
    if _dialogs:
        dialog = _dialogs.pop()
        dialog.stop()
        dialog.setObjectName("")
        dialog.deleteLater()


def withdraw_message(iface: Any, name: str) -> None:
    for item in iface.messageBar().items():
        if item.objectName() == name:
            iface.messageBar().popWidget(item)
