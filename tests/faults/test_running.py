"""Cancelling, running side by side, and running without a console."""

import gc
import sys
import tempfile
import threading

import numpy as np
import psutil
import pytest
from disks import contents, every_output
from layers import Watcher, table_of
from qgis.core import QgsApplication, QgsProcessingAlgRunnerTask, QgsProcessingContext, QgsProcessingException
from qgis.PyQt.QtCore import QEventLoop, QThreadPool
from threadpoolctl import threadpool_info, threadpool_limits

from pipe_outlook.modelling import planning
from pipe_outlook.modelling.files import Drafts
from pipe_outlook.modelling.threads import one_blas_thread
from pipe_outlook.processing_provider.garbage import garbage_collection_paused
from pipe_outlook.processing_provider.reading.frames import Layer
from pipe_outlook.processing_provider.reading.sources import Source
from pipe_outlook.tools.headless import run

TOOLS = [
    "createexampledata",
    "trainconditionmodel",
    "compareconditionmodels",
    "predictsewercondition",
    "addsurroundings",
    "predictfailure",
    "comparefailuremodels",
    "profilemeters",
    "scorerisk",
    "planinspections",
    "planrenewals",
]


@pytest.mark.parametrize("tool", TOOLS)
def test_every_tool_saves_all_or_nothing_without_a_console_in_awkward_folders(tools, tmp_path, monkeypatch, tool):
    folder, temporary = tmp_path / "Zoë's 50%20 #2 ż", tmp_path / "tëmp's 5% #3 ż"
    temporary.mkdir()
    for owner, name, value in ((sys, "stdout", None), (sys, "stderr", None), (tempfile, "tempdir", str(temporary))):
        monkeypatch.setattr(owner, name, value)
    in_place = Drafts.in_place

    def as_on_windows(drafts):
        assert not [
            file
            for file in psutil.Process().open_files()
            if file.path.startswith(str(tmp_path)) and "draft" in file.path
        ]
        return in_place(drafts)

    monkeypatch.setattr(Drafts, "in_place", as_on_windows)
    destinations = every_output(tool, folder)
    results = run(tool, tools[tool] | destinations)
    assert {name: results[name] for name in destinations} == destinations
    before, identities = contents(folder), {path: path.stat().st_ino for path in folder.iterdir()}
    assert all(before.values())
    # A comparison takes long, and writes as the other tools do.
    for percent in (10,) if "compare" in tool else (30, 99):
        with pytest.raises(QgsProcessingException, match="Cancelled"):
            run(tool, tools[tool] | destinations, Watcher(percent))
        QThreadPool.globalInstance().waitForDone()
        assert contents(folder) == before
        assert identities == {path: path.stat().st_ino for path in folder.iterdir()}
    assert not contents(temporary)


def test_cancelling_does_not_wait_for_a_long_call_which_then_stops_in_silence(tools, tmp_path, monkeypatch):
    watcher, released, reached = Watcher(), threading.Event(), []

    def slow(*_, progress, **__):
        watcher.cancel()
        reached.append(released.wait(60))
        progress.update(0.5)
        reached.append("past the check")

    monkeypatch.setattr(planning, "plan_inspections", slow)
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run("planinspections", tools["planinspections"] | every_output("planinspections", tmp_path), watcher)
    shown = watcher.progress()
    released.set()
    QThreadPool.globalInstance().waitForDone()
    assert (reached, watcher.progress(), contents(tmp_path)) == ([True], shown, {})


def test_a_cancelled_run_keeps_nothing_in_memory(tools, tmp_path):
    def layers():
        gc.collect()
        return sum(type(found) in (Layer, Source) for found in gc.get_objects())

    before = layers()
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run("scorerisk", tools["scorerisk"] | every_output("scorerisk", tmp_path), Watcher(90))
    QThreadPool.globalInstance().waitForDone()
    assert layers() <= before


def test_running_out_of_memory_is_said_plainly(tools, tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "score_risk", lambda *_: np.empty(2**58))
    with pytest.raises(QgsProcessingException, match=r"^The computer ran out of memory"):
        run("scorerisk", tools["scorerisk"] | every_output("scorerisk", tmp_path))


def blas_threads():
    return {found["num_threads"] for found in threadpool_info() if found["user_api"] == "blas"}


def test_overlapping_runs_restore_the_process_settings_last():
    with threadpool_limits(2, "blas"):
        for switch, is_set in (
            (garbage_collection_paused, lambda: not gc.isenabled()),
            (one_blas_thread, lambda: blas_threads() == {1}),
        ):
            first, second = switch(), switch()
            first.__enter__(), second.__enter__()
            first.__exit__(None, None, None)
            assert is_set()
            second.__exit__(None, None, None)
            assert not is_set()


def test_tools_at_once_give_what_they_give_alone(tools, tmp_path):
    jobs = ["predictfailure", "predictfailure", "predictsewercondition", "profilemeters"]
    loop, finished, alive = QEventLoop(), [], []

    def note(succeeded, _):
        finished.append(succeeded)
        if len(finished) == len(jobs):
            loop.quit()

    for number, tool in enumerate(jobs):
        algorithm = QgsApplication.processingRegistry().algorithmById(f"pipeoutlook:{tool}")
        context, feedback = QgsProcessingContext(), Watcher()
        parameters = tools[tool] | every_output(tool, tmp_path / str(number))
        task = QgsProcessingAlgRunnerTask(algorithm, parameters, context, feedback)
        task.executed.connect(note)
        alive.append((task, context, feedback))
    for task, *_ in alive:
        QgsApplication.taskManager().addTask(task)
    loop.exec()
    assert finished == [True] * len(jobs), [feedback.textLog() for *_, feedback in alive]
    assert gc.isenabled()
    alone = {tool: table_of(run(tool, tools[tool] | {"OUTPUT": str(tmp_path / tool)})["OUTPUT"]) for tool in set(jobs)}
    for number, tool in enumerate(jobs):
        assert table_of(tmp_path / str(number) / "OUTPUT.gpkg").equals(alone[tool])
