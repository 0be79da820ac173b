import datetime as dt
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipe_outlook.modelling.columns import Table, match_ids, read_categories, read_dates, read_ids, read_numbers
from pipe_outlook.modelling.columns.column import as_text, as_texts
from pipe_outlook.modelling.errors import InputError

NAN = np.nan
SURE_DATES = ["%Y-%m-%dT10:30:00", "%Y/%m/%d", "%d.%m.%Y 7:05", "%Y%m%d", "%d-%b-%Y", "%B %d, %Y"]


def column(values, unknown=()):
    return Table(pd.DataFrame({"f": pd.Series(values, dtype=object)}), "layer").column("f", unknown)


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["1,5", " 2 ", "n/a", None, ""], [1.5, 2, NAN, NAN, NAN]),
        (["1.234,5", "12,5", "2.000"], [1234.5, 12.5, 2000]),
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["1 234,5", "1'200"], [1234.5, 1200]),
        (["300", "800", "1.200"], [300, 800, 1200]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["0,125", "1,250", "2"], [0.125, 1.25, 2]),
        (["DN 300", "400 mm", "1e3"], [300, 400, 1000]),
        ([1.234, "7", 2], [1.234, 7, 2]),
    ],
)
def test_numbers_as_people_type_them(texts, numbers):
    np.testing.assert_array_equal(read_numbers(column(texts)), numbers)


@pytest.mark.parametrize(
    ("texts", "cause"),
    [(["1.250", "2", "3"], "decimals or for thousands"), (["300 mm", "12 in"], "units"), (list("abcd"), "numbers")],
)
def test_doubtful_numbers_are_refused_with_the_cause(texts, cause):
    with pytest.raises(InputError, match=f"Field 'f' of 'layer'.*{cause}"):
        read_numbers(column(texts))


@given(st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=8), st.sampled_from([",.", ".,", " ,", " ."]))
def test_any_grouping_reads_back(cents, marks):
    texts = [f"{value / 100:,.2f}".translate(str.maketrans(",.", marks)) for value in cents]
    np.testing.assert_allclose(read_numbers(column(texts)), np.array(cents) / 100)


@given(
    st.lists(st.dates(dt.date(1930, 1, 1), dt.date(2026, 12, 31)), min_size=1, max_size=6),
    st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%Y %H:%M", "%Y%m%d", "%d %b %Y", "%B %d, %Y", "%Y"]),
)
def test_the_year_is_read_from_any_spelling(dates, pattern):
    assert read_dates(column([date.strftime(pattern) for date in dates])).year.tolist() == [d.year for d in dates]


def test_placeholders_are_no_years():
    values = [1961, 0, 9999, "1899-12-30", "30.12.1899", "0001-01-01", "ca. 1950", dt.date(1980, 5, 1), 1975.0]
    np.testing.assert_array_equal(read_dates(column(values)).year, [1961, *[NAN] * 5, 1950, 1980, 1975])


def test_spreadsheet_day_numbers_are_dates():
    assert read_dates(column([43831, 25569, 31200, 7306, 1966])).year.tolist() == [2020, 1970, 1985, 1920, 1966]


def test_day_and_month_are_settled_for_the_whole_column():
    day_first = read_dates(column(["01/02/2020", "02/01/2020", "13/01/2020"]))
    month_first = read_dates(column(["01/02/2020", "02/01/2020", "01/13/2020"]))
    assert day_first.day[0] > day_first.day[1]
    assert month_first.day[0] < month_first.day[1]
    assert read_dates(column(["01/02/2020", "03/04/2020"])).unsettled == "01/02/2020"


def test_a_two_digit_year_needs_its_century_to_be_plain():
    assert read_dates(column(["13.02.98", "13.02.15"]), recent=True).year.tolist() == [1998, 2015]
    with pytest.raises(InputError, match="century"):
        read_dates(column(["13.02.15"]))


@given(st.integers(0, 10**15))
def test_ids_match_across_types(number):
    assert set(read_ids(column([number, float(number), f" {number} ", f"{number}.0"]))) == {str(number)}


def test_ids_that_differ_stay_apart():
    known = read_ids(column(["017", "17", "1.1", "1.10", "Ab", "aB", "007", "K9", 2**60, 2**60 + 1]))
    assert len(set(known)) == 10
    wanted = read_ids(column([17, "1.10", "ab", 7, "k9", "0017", None, 2**60 + 1]))
    assert match_ids(wanted, known).tolist() == ["17", "1.10", None, "007", "K9", None, None, str(2**60 + 1)]


def test_categories_ignore_case_and_spaces_and_keep_the_common_spelling():
    found = read_categories(column(["Cast iron", "CAST IRON ", "castiron", "Cast iron", "PVC", "XX"], ["xx"]))
    assert found.astype(object).tolist()[:5] == ["Cast iron"] * 4 + ["PVC"]
    assert pd.isna(found[5])


def test_fields_match_ignoring_case_and_truncation():
    table = Table(pd.DataFrame(columns=["MATERIAL", "installati", "new"]), "layer", {"old": "new"})
    assert [table.field(name) for name in ("material", "installation_year", "old")] == ["MATERIAL", "installati", "new"]
    with pytest.raises(InputError, match=r"no field 'depth'.*MATERIAL"):
        table.field("depth")


def test_a_missing_header_is_named_as_the_cause():
    with pytest.raises(InputError, match="first row"):
        Table(pd.DataFrame(columns=["Export 2024", "field_2"]), "layer").field("grade")


@given(st.lists(st.text("017., aA\n", max_size=5) | st.integers(-20, 20), min_size=1, max_size=6))
def test_many_values_are_spelt_as_one_is(values):
    for some in (values, list(map(str, values))):
        assert as_texts(np.array(some, dtype=object)) == list(map(as_text, some))


@given(st.lists(st.from_regex(r"-?[0-9]{1,4}([.,][0-9]{1,4})?", fullmatch=True), min_size=1, max_size=5))
def test_a_unit_changes_neither_a_number_nor_a_refusal(texts):
    def outcome(values):
        try:
            return read_numbers(column(values)).tolist()
        except InputError:
            return None

    assert outcome(texts) == outcome([f"{text} mm" for text in texts])


@given(
    st.lists(st.tuples(st.dates(dt.date(1930, 1, 2), dt.date(2026, 12, 31)), st.sampled_from(SURE_DATES)), min_size=1)
)
def test_spellings_may_be_mixed_in_one_column(spelt):
    found, expected = (read_dates(column([day.strftime(own or how) for day, how in spelt])) for own in ("", "%Y-%m-%d"))
    np.testing.assert_array_equal([found.year, found.day], [expected.year, expected.day])


@given(st.lists(st.integers(1, 10**8), min_size=1, unique=True), st.sampled_from(["{:09}", "{}.0", "{:,}", " {} "]))
def test_a_spreadsheets_spelling_of_an_id_finds_its_pipe(numbers, spelling):
    plain, spelt = read_ids(column(numbers)), read_ids(column(list(map(spelling.format, numbers))))
    assert match_ids(spelt[::-1], plain).tolist() == plain[::-1].tolist()
    assert match_ids(plain, spelt).tolist() == spelt.tolist()


@given(
    st.lists(st.sampled_from(["Grès", "GRÈS", "gre\u0300s ", "PVC", "p v c", "n/a", None]), min_size=1), st.randoms()
)
def test_categories_do_not_depend_on_the_order_of_rows(values, random):
    order = random.sample(range(len(values)), len(values))
    found = read_categories(column(values))
    assert read_categories(column([values[row] for row in order])).equals(found[order])
    assert len(found.categories) <= 2


@given(st.lists(st.text(max_size=12) | st.floats() | st.integers(-(10**30), 10**30) | st.none(), max_size=6))
def test_any_values_are_read_or_refused_by_name(values):
    for read in (read_numbers, read_ids, read_categories, lambda found: read_dates(found).year):
        with suppress(InputError):
            assert len(read(column(values))) == len(values)
