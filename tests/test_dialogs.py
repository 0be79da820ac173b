"""Suggested fields, and translation."""

import json
import os
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from qgis.PyQt.QtCore import QCoreApplication

from pipe_outlook.modelling.suggestions import suggest, suggest_link
from pipe_outlook.processing_provider.translation import install_translator
from pipe_outlook.tools import strings
from pipe_outlook.tools.desktop import desktop_command

YEARS, IDS = [str(year) for year in range(1950, 1990)], [f"H{number}" for number in range(40)]


@pytest.mark.parametrize(
    ("parameter", "samples", "expected"),
    [
        ("INSTALLED", {"Baujahr": YEARS, "installer": ["Works 1"] * 40, "created": YEARS}, "Baujahr"),
        ("INSTALLED", {"install_from": YEARS, "install_to": YEARS}, ""),
        ("MATERIAL", {"f7": ["PVC", "cast iron", "Beton"], "f8": ["north", "south"]}, "f7"),
        ("PIPE_ID", {"fid": YEARS, "HaltungsNr": IDS, "street": IDS}, "HaltungsNr"),
        ("PIPE_ID", {"pipe_id": ["0"] * 40}, ""),
        ("DIAMETER", {"DN": ["DN 300", "600/900"], "size_class": ["big", "small"]}, "DN"),
    ],
)
def test_a_field_is_suggested_only_where_name_and_values_agree(parameter, samples, expected):
    assert suggest(parameter, samples) == expected


def test_the_published_kitchener_files_get_their_fields(real_data):
    mains, breaks = (
        pd.read_csv(real_data / "kitchener" / name, dtype=str) for name in ("Water_Mains.csv", "Water_Main_Breaks.csv")
    )
    of_mains, of_breaks = (
        {name: values[:300].dropna().tolist() for name, values in frame.items()} for frame in (mains, breaks)
    )
    found = [suggest(name, of_mains) for name in ("PIPE_ID", "INSTALLED", "MATERIAL", "DIAMETER")]
    assert found == ["WATMAINID", "INSTALLATION_DATE", "MATERIAL", "PIPE_SIZE"]
    assert suggest("BREAK_DATE", of_breaks) == "INCIDENT_DATE"
    assert suggest_link(of_breaks, lambda values: pd.Series(values).isin(mains["WATMAINID"]).mean()) == "ASSETID"


def test_the_dialogs_suggest_fields_unless_opened_with_values_and_work_in_batch_mode(town_file, tmp_path):
    environment = os.environ | {"DISPLAY": "", "TOWN": str(town_file), "FOLDER": str(tmp_path)}
    command = desktop_command(Path(__file__).with_name("in_dialogs.py"))
    subprocess.run(command, env=environment, timeout=240, check=False, capture_output=True)
    network = {"PIPE_ID": "pipe_id", "INSTALLED": "installed", "MATERIAL": "material", "DIAMETER": "diameter"}
    sewers = network | {"INSPECTION_PIPE_ID": "pipe_id", "GRADE": "grade", "INSPECTED": "inspected"}
    assert json.loads((tmp_path / "found.json").read_text()) == {
        "sewers": sewers,
        "titled": sewers,
        "mains": network | {"BREAK_DATE": "reported", "BREAK_PIPE_ID": "pipe_id"},
        "meters": {"METER_ID": "meter_id", "METER_TYPE": "billed"},
        "batch": [[1, "risk_class"], [5, "risk_class"]],
        "given": {"INSTALLED": "lined"},
    }


def test_a_translation_reaches_every_title_label_and_help(qgis, tmp_path):
    source = tmp_path / "pipe_outlook_de.ts"
    strings.write_source(source, "de")
    source.write_text(
        source.read_text(encoding="utf-8").replace('type="unfinished" />', ">übersetzt</translation>"), encoding="utf-8"
    )
    subprocess.run(["lrelease", "-silent", str(source)], check=True)
    translator = install_translator(tmp_path, "de_DE")
    try:
        registry = qgis.processingRegistry()
        tools = [
            found.create() for found in registry.providerById("pipeoutlook").algorithms() if found.groupId() != "chains"
        ]
        texts = {text for tool in tools for p in tool.parameterDefinitions() for text in (p.description(), p.help())}
        texts |= {
            text
            for tool in tools
            for text in (tool.displayName(), tool.group(), *tool.shortHelpString().split("\n")[:1])
        }
    finally:
        QCoreApplication.removeTranslator(translator)
    assert texts == {"übersetzt"}
    assert install_translator(tmp_path, "fr") is None
