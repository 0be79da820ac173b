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
    assert [row for row, _ in only_data(below, HEADER, 5)] == body


def test_a_sparse_row_among_the_others_is_data():
    rows = [["Mill Lane culvert", None, None], [None, "1961", None], ["S1", None, None]]
    assert [cells for _, cells in only_data([(0, cells, False) for cells in rows], HEADER[:3], 3)] == rows


def test_every_column_gets_a_name_of_its_own():
    assert field_names(["id", "ID", "", " laid\nin "], 5) == ["id", "ID_2", "field_3", "laid in", "field_5"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("word", ["Straße", "Grès", "Peña", "Søndergade", "Ø300", "m³"])
def test_one_accent_far_down_settles_the_encoding(tmp_path, encoding, word):
    text = "id;street\n" + "17;Main Street\n" * 80_000 + f"18;{word}\n"
    (path := tmp_path / "pipes.csv").write_text(text, encoding=encoding)
    assert path.read_text(encoding=encoding_of(path)) == text
