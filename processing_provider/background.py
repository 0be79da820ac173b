"""Long calls in a helper thread, so that cancelling need not wait for them."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import TypeVar

from qgis.core import QgsApplication, QgsProcessingFeedback
from qgis.PyQt.QtCore import QThreadPool

from ..modelling.progress import Progress

Result = TypeVar("Result")
_POLL_SECONDS = 0.05
# Most work reaches its next check within this time, and has then tidied up before the tool ends.
_GRACE_SECONDS = 0.3


class Background:
    """Belongs to the thread that runs the algorithm. After `end`, its `progress` no longer touches the feedback."""

    def __init__(self, feedback: QgsProcessingFeedback) -> None:
        self._feedback: QgsProcessingFeedback | None = feedback
        self._owner, self._lock = threading.get_ident(), threading.Lock()
        self._reports: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._helpers: list[threading.Thread] = []
        self.progress = Progress(
            lambda fraction: self._report(partial(feedback.setProgress, 100 * fraction)),
            lambda stage: self._report(partial(feedback.setProgressText, stage)),
            self._is_cancelled,
        )

    def _report(self, report: Callable[[], None]) -> None:
        if threading.get_ident() == self._owner:
            report()
        else:
            self._reports.put(report)

    def _is_cancelled(self) -> bool:
        with self._lock:
            return self._feedback is None or self._feedback.isCanceled()

    def wait_for(self, work: Callable[[], Result]) -> Result:
        """`work` is begun even after cancelling, so it may be one that closes a file."""
        outcome: Future[Result] = Future()
        outcome.add_done_callback(lambda _: self._reports.put(lambda: None))

        def attempt() -> None:
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

        helper = threading.Thread(target=attempt, name="Pipe Outlook")
        helper.start()
        self._helpers.append(helper)
        while not (outcome.done() and self._reports.empty()):
            if QgsApplication.platform() == "qgis_process":
                # It learns of Ctrl+C through an event.
                QgsApplication.processEvents()
            self.progress.check()
            with suppress(Empty):
                self._reports.get(timeout=_POLL_SECONDS)()
        helper.join()
        return outcome.result()

    def end(self, tidy: Callable[[], None]) -> None:
        """`tidy` is called now and, where a helper is still at work, again after it."""
        with self._lock:
            self._feedback = None
        if self._helpers:
            self._helpers[-1].join(_GRACE_SECONDS)
        busy = [helper for helper in self._helpers if helper.is_alive()]
        tidy()

        def outlast() -> None:
            for helper in busy:
                helper.join()
            tidy()

        if busy:
            # QGIS waits for this pool before it exits and unloads the libraries that a helper is using.
            QThreadPool.globalInstance().start(outlast)
