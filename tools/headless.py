"""Real QGIS without a window, for the tests, the demo and the benchmarks."""

import atexit
import gc
import json
import os
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from qgis.analysis import QgsNativeAlgorithms
from qgis.core import (
    QgsApplication,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsVectorLayer,
)
from qgis.PyQt import sip

from ..modelling.progress import SILENT
from ..plugin import PipeOutlookPlugin
from ..processing_provider.reading.frames import read_layer
from ..processing_provider.reading.sources import Source

# The real data is read in place, beside the checkout, and is never part of it.
REAL_DATA = Path(os.environ.get("PIPE_OUTLOOK_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data")


@cache
def start_qgis() -> tuple[Any, ...]:
    """The application, with the native tools and ours. The cache keeps all three alive."""
    application = QgsApplication([], True)
    application.initQgis()
    native, plugin = QgsNativeAlgorithms(), PipeOutlookPlugin(None)
    application.processingRegistry().addProvider(native)
    plugin.initProcessing()
    # These run last to first: layers that outlive QGIS crash the process as it ends.
    atexit.register(application.exitQgis)
    atexit.register(_delete_layers)
    return application, native, plugin


def _delete_layers() -> None:
    """QGIS keeps every exception, and with it the caller's layers."""
    gc.collect()
    for found in gc.get_objects():
        if type(found) in (QgsProcessingContext, QgsVectorLayer) and not sip.isdeleted(found) and sip.ispyowned(found):
            sip.delete(found)


def _full_id(algorithm: str) -> str:
    return algorithm if ":" in algorithm or algorithm.endswith(".model3") else f"pipeoutlook:{algorithm}"


def run(
    algorithm: str,
    parameters: dict[str, Any],
    feedback: QgsProcessingFeedback | None = None,
    context: QgsProcessingContext | None = None,
) -> dict[str, Any]:
    """As `processing.run` does. Give a `context` to get at temporary layers afterwards."""
    start_qgis()
    tool = QgsApplication.processingRegistry().createAlgorithmById(_full_id(algorithm))
    context = context or QgsProcessingContext()
    valid, problem = tool.checkParameterValues(parameters, context)
    if not valid:
        raise QgsProcessingException(problem)
    results, _ = tool.run(parameters, context, feedback or QgsProcessingFeedback(), {}, False)
    return dict(results)


def read_frame(layer: Path | str) -> pd.DataFrame:
    """Every field of a layer, and its geometry in metres, as the tools read them."""
    start_qgis()
    context, tool = (
        QgsProcessingContext(),
        QgsApplication.processingRegistry().algorithmById("native:addfieldtoattributestable"),
    )
    source = Source.open(tool, {"INPUT": str(layer)}, "INPUT", context)
    if source is None:
        raise FileNotFoundError(layer)
    frame = read_layer(source, source.fields.names(), context, SILENT, source.metric_crs(context)).frame
    return frame.astype(dict.fromkeys(frame.select_dtypes("category"), object))


def qgis_process_command(algorithm: str) -> list[str]:
    """It takes its inputs as JSON on stdin, and finds the plugin in the profile that dev.py sets up."""
    return ["qgis_process", "--json", "run", _full_id(algorithm), "-"]


def run_qgis_process(algorithm: str, parameters: dict[str, Any]) -> dict[str, Any]:
    done = subprocess.run(
        qgis_process_command(algorithm),
        input=json.dumps({"inputs": parameters}, default=str),
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise QgsProcessingException(done.stderr + done.stdout)
    return dict(json.loads(done.stdout)["results"])
