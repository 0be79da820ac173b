"""Ending whatever uses the tools. QGIS deletes a provider at once, and crashes when anything then asks for it."""

from typing import Any

from qgis.core import QgsApplication, QgsProcessingAlgRunnerTask, QgsProcessingModelAlgorithm, QgsProcessingProvider
from qgis.gui import QgsModelDesignerDialog, QgsProcessingAlgorithmDialogBase
from qgis.PyQt.QtCore import QEventLoop, QThread


def stop_runs(provider: QgsProcessingProvider) -> None:
    """Cancels the runs of the tools and of models that use them, waits for them, and closes their dialogs."""
    prefix = f"{provider.id()}:"
    dialogs = [found for found in _windows(QgsProcessingAlgorithmDialogBase) if _uses(found.algorithm(), prefix)]
    titles = {tool.displayName() for tool in (*provider.algorithms(), *(dialog.algorithm() for dialog in dialogs))}
    for dialog in dialogs:
        dialog.cancelButton().click()
    while tasks := _running(titles):
        for task in tasks:
            task.cancel()
        # A model's steps begin and end on the main thread.
        QgsApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        QThread.msleep(10)
    for dialog in _windows(QgsProcessingAlgorithmDialogBase):
        if dialog in dialogs:
            dialog.close()


def relink_models(provider_id: str) -> None:
    """Once the provider has gone or come: the users' models hold copies of its tools, which point to it."""
    prefix = f"{provider_id}:"
    for provider in QgsApplication.processingRegistry().providers():
        if provider.id() in ("model", "project") and any(_uses(tool, prefix) for tool in provider.algorithms()):
            provider.refreshAlgorithms()
    for builder in _windows(QgsModelDesignerDialog):
        for step, tool in _steps(builder.model(), prefix).items():
            builder.model().childAlgorithm(step).setAlgorithmId(tool)


def _running(titles: set[str]) -> list[Any]:
    """A task tells nothing of its algorithm but the title, within a sentence in the user's language."""
    return [
        task
        for task in QgsApplication.taskManager().activeTasks()
        if isinstance(task, QgsProcessingAlgRunnerTask)
        and any(title in task.description() for title in titles if title)
    ]


def _windows(kind: type) -> list[Any]:
    return [widget for widget in QgsApplication.allWidgets() if isinstance(widget, kind)]


def _steps(algorithm: Any, prefix: str) -> dict[str, str]:
    steps = algorithm.childAlgorithms() if isinstance(algorithm, QgsProcessingModelAlgorithm) else {}
    return {name: step.algorithmId() for name, step in steps.items() if step.algorithmId().startswith(prefix)}


def _uses(algorithm: Any, prefix: str) -> bool:
    return algorithm is not None and bool(_steps(algorithm, prefix) or algorithm.id().startswith(prefix))
