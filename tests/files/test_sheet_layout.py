"""Finding the table in any way of writing it."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipe_outlook.modelling.sheet_layout import encoding_of, field_names, header_row, only_data, separator_of, split

HEADER = ["pipe", "laid", "length (m)", "insp_2019", "street"]
ROW = st.tuples(
    st.from_regex(r"S[0-9]{1,5}", fullmatch=True),
    st.sampled_from(["1961", "13.02.1998", "n/a", ""]),
    st.sampled_from(["12,5", "1.234,5", "7"]),
    st.sampled_from(["good", "poor", "3"]),
    st.sampled_from(["Mill Lane, north", "Quay; east", "Totality Road", "two\nlines", ""]),
).map(list)
TITLES = st.lists(
    st.sampled_from([[], [""] * 5, ["Sewers, north"], ["Exported", "2026-01-02"], ["", "Size", "", "CCTV"]])
)
FOOTERS = st.lists(
    st.sampled_from([[], ["Total", "", "99,5"], ["Summe:", "3"], ["", "", "99,5"], ["(3 rows affected)"]])
)


@given(st.lists(ROW, min_size=6, max_size=12), TITLES.map(lambda rows: rows[:3]), FOOTERS, st.sampled_from(",;\t|"))
def test_the_rows_of_data_are_found(body, titles, footers, separator):
    text = io.StringIO(newline="")
    csv.writer(text, delimiter=separator).writerows(
        [*titles, HEADER, ["", "[year]", "m"], *body[:2], [], HEADER, *body[2:], *footers[:2]]
    )
    lines = text.getvalue().splitlines(keepends=True)
    assert separator_of(lines) == separator
    rows = list(split(lines, separator))
    assert header_row(rows) == len(titles)
    below = [(row, [cell or None for cell in [*row, *[""] * 5][:5]], False) for row in rows[len(titles) + 1 :]]
    assert [row for row, _ in only_data(below, HEADER, 5, lambda row, first: None)] == body


def skipped(*lines):
    rows, found = [[cell or None for cell in f"{line};;;;;".split(";")[:6]] for line in lines], []
    kept = list(only_data([(0, cells, False) for cells in rows], HEADER, 6, lambda _, first: found.append(first)))
    assert len(kept) + len(found) == len(rows)
    return found


@pytest.mark.parametrize(
    "lines",
    [
        ["S1;1961;5", "Mill Lane culvert", ";1961", "S2"],
        ["Sum 11;1961;5", "Sum 12;;5", "Total 3a"],
        ["Mill Lane;1961;5", "Total Garage;1970;7"],
        ["Quay Road;1961;5", "Mill Lane culvert"],
        [";17;1961;5", ";18;1970"],
        ["S1;01.02.2020;5", ";03.02.2020"],
        ["S1;2020-02-01;5", ";2020-02-03"],
        ["M", "N"],
        [";;5"],
    ],
)
def test_a_row_that_could_be_a_pipe_is_kept(lines):
    assert skipped(*lines) == []


def test_skipped_rows_are_told():
    lines = [";[year];m", "S 1;1961;5", "Total 2025;;5", "S 2;1961;5", "Sum;;10", ";;10", "(2 rows affected)"]
    assert skipped(*lines) == ["[year]", "Total 2025", "Sum", "10", "(2 rows affected)"]


@pytest.mark.parametrize(
    ("text", "separator"),
    [
        ('id,wkt\n1,"SRID=25832;POINT (1 2)"\n2,"SRID=25832;POINT (3 4)"', ","),
        ("id;wkt\n1;LINESTRING (1 2,3 4,5 6)\n2;LINESTRING (1 3,3 5,5 7)", ";"),
        ("Export, June\nlength, m;depth\n1,5;2,5\n3,5;4,5", ";"),
        ("time;1;2\n2025-01-01;1,5;2,5\n2025-01-02;1,7;3,5", ";"),
    ],
)
def test_marks_inside_cells_are_no_separator(text, separator):
    assert separator_of(text.splitlines()) == separator


def test_every_column_gets_a_name_of_its_own():
    assert field_names(["id", "ID", "", " laid\nin "], 5) == ["id", "ID_2", "field_3", "laid in", "field_5"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("word", ["Straße", "Grès", "Peña", "Søndergade", "Ø300", "m³"])
def test_one_accent_settles_the_encoding(encoding, word):
    for text in (word, "id;street\n" + "17;Main Street\n" * 80_000 + f"18;{word}\n"):
        assert text.encode(encoding).decode(encoding_of(text.encode(encoding), "")) == text
