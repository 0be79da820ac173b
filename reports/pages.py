"""Filling the HTML templates. Everything put into them is escaped."""

import math
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from ..modelling.version import plugin_version


def number(value: float, decimals: int = 0) -> str:
    return "–" if math.isnan(value) else f"{value:,.{decimals}f}"


def percent(fraction: float, decimals: int = 0) -> str:
    return "–" if math.isnan(fraction) else f"{fraction:.{decimals}%}"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=number, percent=percent)
    return environment


def render(template: str, **content: Any) -> str:
    return _environment().get_template(template).render(version=plugin_version(), **content)
