"""The reports' charts, read back from their SVG."""

import base64
import re
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipe_outlook.reports.charts import EDGES, Axis, Mark, band, bars, chart, error_bars

KINDS = st.sampled_from(["number", "percent", "whole", "log"])
VALUES = st.floats(allow_infinity=False) | st.sampled_from([np.nan, 0.0, 1.0, 2027.0])
RED = "#f00"


class Drawing:
    def __init__(self, source):
        self.svg = ElementTree.fromstring(base64.b64decode(source.partition(",")[2]))
        self.size = np.array(self.svg.get("viewBox").split()[2:], dtype=float)
        self.texts = {t.text: (float(t.get("x")), float(t.get("y"))) for t in self.svg.findall("{*}text") if t.text}
        self.paths = [path.get("d") for path in self.svg.find("*[@id='plot']")]
        self.frame = points(self.svg.find("*[@id='frame']")[0].get("d"))


def points(path):
    return np.array(re.findall(r"[ML]([^,]+),([^MLh]+)", path), dtype=float).reshape(-1, 2)


@pytest.mark.filterwarnings("error")
@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.tuples(VALUES, VALUES, VALUES), max_size=5), KINDS, KINDS, st.text(st.characters()), st.booleans())
def test_any_data_stays_inside_the_frame(rows, x_kind, y_kind, name, wide):
    x, y, z = np.array(rows).reshape(-1, 3).T
    marks = [Mark(x, y, RED, name), band(x, y, z, RED, name), bars(x, y, z, 0.8, RED, name), Mark(EDGES, EDGES, RED)]
    drawing = Drawing(chart(marks + error_bars(x, y / 2, z / 2, RED), Axis("x", x_kind), Axis("y", y_kind), wide))
    drawn, (first, _, last) = points("".join(drawing.paths)), drawing.frame
    assert ((drawn >= first) & (drawn <= last)).all()
    assert ((first > 0) & (last - first >= 99.9) & (last < drawing.size)).all()
    assert len(points(drawing.paths[0])) == np.isfinite([x, y]).all(axis=0).sum()


@pytest.mark.parametrize(
    ("kind", "value", "largest", "label"),
    [
        ("number", 2e6, 5e6, "2,000,000"),
        ("number", 0.0003, 0.0005, "0.0003"),
        ("number", 2e20, 5e20, "2e+20"),
        ("percent", 0.4, 1, "40%"),
        ("percent", 0.005, 0.02, "0.5%"),
        ("whole", 2027, 2030, "2027"),
        ("whole", 2027, 2027, "2027"),
        ("log", 1000, 25_000, "1,000"),
    ],
)
def test_a_value_lands_at_its_tick(kind, value, largest, label):
    fixed = Axis(limits=(0, 1), ticks={0: "start"})
    across = Drawing(chart([Mark([value, largest], [0, 1], RED)], Axis(kind=kind), fixed, wide=True))
    up = Drawing(chart([Mark([0, 1], [value, largest], RED)], fixed, Axis(kind=kind)))
    assert points(across.paths[0])[0, 0] == pytest.approx(across.texts[label][0], abs=0.11)
    # A label's baseline is a third of its height below its middle.
    assert points(up.paths[0])[0, 1] == pytest.approx(up.texts[label][1] - 3, abs=0.11)


def test_shapes_have_their_values_and_break_at_gaps():
    x, y = np.arange(1.0, 6), np.array([2, 4, np.nan, 6, 8])
    marks = [Mark(x, y, RED), band(x, 1, y, RED), bars(x, 1, y, 0.5, RED, ""), *error_bars(x, y, y / 4, RED)]
    drawing = Drawing(chart(marks, Axis(limits=(0, 10)), Axis(limits=(0, 10))))
    (_, top), origin, (right, _) = drawing.frame
    scale = 10 / ([right, top] - origin)
    line, area, boxes, whiskers = (
        [((points("M" + part) - origin) * scale).round(2) for part in path.split("M")[1:]] for path in drawing.paths[:4]
    )
    assert [len(shapes) for shapes in (line, area, boxes, whiskers)] == [2, 2, 4, 4]
    assert area[1] == pytest.approx(np.array([[4, 1], [5, 1], [5, 8], [4, 6]]), abs=0.02)
    assert boxes[2] == pytest.approx(np.array([[3.75, 1], [4.25, 1], [4.25, 6], [3.75, 6]]), abs=0.02)
    assert whiskers[2] == pytest.approx(np.array([[4, 4.5], [4, 7.5]]), abs=0.02)


def test_a_long_curve_is_thinned_and_keeps_its_shape():
    x = np.linspace(0, 1, 2_500_000)
    source = chart([Mark(x, x**2, RED)], Axis(limits=(0, 1)), Axis(limits=(0, 1)))
    drawing = Drawing(source)
    (_, top), origin, (right, _) = drawing.frame
    drawn = (points(drawing.paths[0]) - origin) / ([right, top] - origin)
    assert len(source) < 25_000
    assert np.interp(x[::999], *drawn.T) == pytest.approx(x[::999] ** 2, abs=0.003)


def test_names_stay_text_and_wrap_above_the_plot():
    names = ["PVC\x1f\nU\ud800", "<u>$a$ & _b</u>", "ダクタイル鋳鉄管", "Чугун с шаровидным графитом", "W" * 99]
    drawing = Drawing(chart([Mark([0], [1], RED, name) for name in names], Axis(), Axis(), wide=True))
    places = [drawing.texts[name] for name in ["PVC U", *names[1:4], "W" * 39 + "…"]]
    assert all(a[::-1] < b[::-1] for a, b in pairwise(places))
    assert places[0][1] < places[-1][1] < drawing.frame[0, 1]


def test_crowded_labels_give_way_and_keep_both_lines():
    ticks = {place: f"age {place}\n{place}00,000" for place in range(1, 41)}
    texts = Drawing(chart([], Axis(limits=(0, 41), ticks=ticks), Axis(), wide=True)).texts
    shown = [place for place in ticks if f"age {place}" in texts]
    assert 5 < len(shown) < 20
    assert all(texts[f"{place}00,000"][0] == texts[f"age {place}"][0] for place in shown)
