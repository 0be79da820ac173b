"""Charts in one look, as images that live inside the report."""

import base64
import io
from collections.abc import Mapping

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..modelling.arrays import Floats
from .colours import GREY, INK, SERIES


def new_chart(x_label: str, y_label: str, percent: str = "", wide: bool = False) -> Axes:
    """`percent` names the axes ("x", "y" or "xy") that show fractions as per cent."""
    width = 9.2 if wide else 4.6
    # Fixed margins: an automatic layout draws every chart twice.
    axes = Figure(figsize=(width, 3.5)).add_axes((0.7 / width, 0.14, 1 - 0.9 / width, 0.72))
    axes.set_xlabel(x_label, color=INK)
    axes.set_ylabel(y_label, color=INK)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(colors=INK, labelsize=9, length=0)
    axes.grid(axis="y", color="#e4e8eb")
    axes.set_axisbelow(True)
    for name, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        if name in percent:
            axis.set_major_formatter(PercentFormatter(1))
    return axes


def label(text: str) -> str:
    """Users' text, which matplotlib would otherwise read as a formula, hide, or let run off the chart."""
    # A control character would make the image no XML, and so blank.
    text = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    short = text if len(text) <= 20 else text[:19] + "…"
    return short.replace("$", r"\$").lstrip("_")


def image(axes: Axes, legend_columns: int = 3) -> str:
    """The chart as an SVG data address, with a legend above it if anything is labelled."""
    if names := axes.get_legend_handles_labels()[1]:
        axes.legend(
            loc="lower left",
            bbox_to_anchor=(-0.02, 1),
            # More long names than this run off the chart.
            ncols=min(legend_columns, 4) if sum(map(len, names)) > 70 else legend_columns,
            frameon=False,
            fontsize=9,
            columnspacing=1.2,
        )
    buffer = io.BytesIO()
    figure = axes.get_figure()
    if isinstance(figure, Figure):
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()


def capture_chart(
    curves: Mapping[str, tuple[Floats, Floats]],
    x_label: str,
    y_label: str,
    percent: str,
    at_random: float | None = None,
) -> str:
    """What each ranking finds for the effort spent, beside a random order, which by default ends where they do."""
    axes = new_chart(x_label, y_label, percent)
    for (name, (spent, found)), colour in zip(curves.items(), SERIES, strict=False):
        axes.plot(spent, found, color=colour, label=name)
    axes.plot([0, spent[-1]], [0, at_random or found[-1]], color=GREY, linestyle=":", label="random")
    axes.set(xlim=(0, None), ylim=(0, None))
    return image(axes)
