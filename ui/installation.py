"""The installer of the libraries, as a process in the background."""

import os
import sys

from qgis.core import QgsNetworkAccessManager
from qgis.PyQt.QtCore import QObject, QProcess, QProcessEnvironment, QUrl, pyqtSignal
from qgis.PyQt.QtNetwork import QNetworkProxy

from ..processing_provider import libraries


def _qgis_proxy() -> str:
    """The web proxy of QGIS's network settings, which pip would not know of."""
    proxy = QgsNetworkAccessManager.instance().fallbackProxy()
    web = (QNetworkProxy.ProxyType.HttpProxy, QNetworkProxy.ProxyType.HttpCachingProxy)
    if proxy.type() not in web or not proxy.hostName():
        return ""
    address = QUrl()
    address.setScheme("http")
    address.setHost(proxy.hostName())
    address.setPort(proxy.port() or -1)
    if proxy.user():
        address.setUserName(proxy.user())
        address.setPassword(proxy.password())
    return bytes(address.toEncoded()).decode()


def _environment() -> QProcessEnvironment:
    environment = QProcessEnvironment.systemEnvironment()
    # The installer must see the libraries that QGIS sees, apart from those that it is about to replace.
    own = [entry for entry in sys.path if entry and entry != str(libraries.folder())]
    environment.insert("PYTHONPATH", os.pathsep.join(own))
    environment.insert("PYTHONIOENCODING", "utf-8")
    environment.insert("PYTHONUNBUFFERED", "1")
    if proxy := _qgis_proxy():
        # Not as an argument, where other users of the computer could read the password.
        environment.insert("PIP_PROXY", proxy)
    return environment


class Installation(QObject):
    said = pyqtSignal(str)
    ended = pyqtSignal(bool)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.process = QProcess(self)
        self.process.setProcessChannelMode(QProcess.ProcessChannelMode.MergedChannels)
        self.process.readyRead.connect(self._read)
        self.process.finished.connect(self._finish)
        self.process.errorOccurred.connect(self._fail)

    def is_running(self) -> bool:
        return self.process.state() != QProcess.ProcessState.NotRunning

    def start(self) -> None:
        program, *arguments = libraries.command()
        self.process.setProcessEnvironment(_environment())
        self.process.start(program, arguments)

    def stop(self) -> None:
        if not self.is_running():
            return
        if sys.platform == "win32":
            # Windows has no signal that lets the installer stop pip.
            QProcess.execute("taskkill", ["/T", "/F", "/PID", str(self.process.processId())])
        else:
            self.process.terminate()
        self.process.waitForFinished(5000)

    def _read(self) -> None:
        while self.process.canReadLine():
            self._say(self.process.readLine())

    def _say(self, output: bytes) -> None:
        if text := bytes(output).decode(errors="replace").rstrip():
            self.said.emit(text)

    def _finish(self, code: int, status: QProcess.ExitStatus) -> None:
        self._say(self.process.readAll())
        self.ended.emit(code == 0 and status == QProcess.ExitStatus.NormalExit)

    def _fail(self, error: QProcess.ProcessError) -> None:
        # Every other error is followed by `finished`.
        if error == QProcess.ProcessError.FailedToStart:
            self.said.emit(f"{self.process.program()}: {self.process.errorString()}")
            self.ended.emit(False)
