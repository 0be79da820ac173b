"""Run by a QGIS Desktop that lacks the libraries. It installs the zip, then the libraries, as a user would."""

import json
import os
import sys
import time
import traceback
from pathlib import Path
from unittest.mock import patch

import pyplugin_installer
from qgis.core import QgsApplication, QgsNetworkAccessManager
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtNetwork import QNetworkProxy
from qgis.PyQt.QtWidgets import QDialog, QPushButton
from qgis.utils import iface

FOLDER = Path(os.environ["FOLDER"])


def offers():
    return [item for item in iface.messageBar().items() if item.objectName() == "pipe_outlook_setup_offer"]


def install(dialog, meanwhile=lambda: None):
    dialog.install_button.click()
    meanwhile()
    turns = 0
    while dialog.installation.is_running():
        QgsApplication.processEvents()
        time.sleep(0.01)
        turns += 1
    QgsApplication.processEvents()
    return {"status": dialog.status.text(), "log": dialog.log.toPlainText(), "turns": turns}


def can_run():
    return QgsApplication.processingRegistry().algorithmById("pipeoutlook:profilemeters").canExecute()[0]


def set_up():
    from pipe_outlook.processing_provider import libraries
    from pipe_outlook.ui.setup import offer_setup, remove_setup

    offer_setup(iface)
    (offer,) = offers()
    found = {"offer": offer.text(), "could run": can_run()}
    offer.findChild(QPushButton).click()
    dialog = iface.mainWindow().findChild(QDialog, "pipe_outlook_setup")
    QgsApplication.processEvents()
    found["command"] = dialog.command.text()
    # For the picture in the docs, which should show nobody's folders.
    dialog.command.setText("…/python3 …/install_libraries.py …/pipe_outlook/libraries/python3.11")
    dialog.grab().save(str(FOLDER / "setup.png"))

    network, kinds = QgsNetworkAccessManager.instance(), QNetworkProxy.ProxyType
    proxy = QNetworkProxy(kinds.HttpProxy, "127.0.0.1", int(os.environ["PROXY_PORT"]), "gis", "p@ss:word")
    network.setFallbackProxyAndExcludes(proxy, [], [])
    # pip has no source but the test's own server, which refuses.
    source = {"PIP_INDEX_URL": f"http://127.0.0.1:{proxy.port()}/simple", "PIP_CONFIG_FILE": os.devnull}
    with patch.dict(os.environ, source | {"PIP_FIND_LINKS": "", "PIP_EXTRA_INDEX_URL": ""}):
        found["refused"] = install(dialog)
    dialog.grab().save(str(FOLDER / "failed.png"))
    network.setFallbackProxyAndExcludes(QNetworkProxy(kinds.NoProxy), [], [])

    def stop():
        dialog.installation.process.waitForReadyRead(60_000)
        dialog.stop_button.click()

    found["stopped"] = install(dialog, stop)
    found["left behind"] = os.listdir(libraries.folder().parent)
    found["installed"] = install(dialog, dialog.close)
    dialog.grab().save(str(FOLDER / "installed.png"))
    found["again"] = install(dialog)
    offer_setup(iface)
    found["offers"] = len(offers())
    remove_setup(iface)
    origins = {name: __import__(name).__file__ for name in ("numpy", "scipy", "pandas", "numba")}
    return found | {"can run": can_run(), "missing": libraries.missing(), "origins": origins, "prefix": sys.prefix}


def main():
    try:
        pyplugin_installer.instance().installFromZipFile(os.environ["ZIP"])
        found = set_up()
    except Exception:
        found = traceback.format_exc()
    (FOLDER / "found.json").write_text(json.dumps(found))
    os._exit(0)


QTimer.singleShot(0, main)
