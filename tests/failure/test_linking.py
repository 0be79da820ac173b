import numpy as np
import pandas as pd
import pytest
import shapely

from pipe_outlook.modelling.errors import InputError
from pipe_outlook.modelling.failure import BreakFields, NetworkFields
from pipe_outlook.modelling.failure.dataset import read_dataset
from pipe_outlook.modelling.failure.paper import paper_table
from pipe_outlook.modelling.failure.results import link_table

PIPES = pd.DataFrame(
    [
        (1, 1950, "GG", None, 0),
        (2, 2010, "PE", None, 6),
        (3, 2010, "PE", None, 500),
        (4, 1950, "cast iron", 2008, 1000),
        (4, 2008, "PE", None, 1000),
        (5, None, "CI", None, 1500),
        (6, 1950, "CI", 2003, 2000),
    ],
    columns=["id", "laid", "material", "retired", "y"],
).assign(geometry=lambda pipes: [shapely.LineString([(0, y), (100, y)]) for y in pipes["y"]])
NETWORK = NetworkFields("id", "laid", "material", retired="retired")


def dataset(*rows, fields=None, **columns):
    """The given breaks, then enough others to make 2000 to 2014 complete."""
    filler = [("1", f"{year}-{month:02d}-20", None) for year in range(2000, 2015) for month in (2, 7, 12)]
    breaks = pd.DataFrame([*rows, *filler], columns=["pipe", "date", "y"])
    breaks["geometry"] = [None if pd.isna(y) else shapely.Point(50, y) for y in breaks["y"]]
    breaks = breaks.assign(**{name: pd.Series(values) for name, values in columns.items()})
    return read_dataset(PIPES, breaks, NETWORK, fields or BreakFields("date", "pipe"))


@pytest.mark.parametrize(
    ("row", "pipe", "note"),
    [
        ((" 1.0", "2005-03-04", 900), "1", "used"),
        ((None, "2012-03-04", 5), "2", "used"),
        ((None, "2005-03-04", 5), "1", "used"),
        (("77", "2005-03-04", 5), "1", "used"),
        (("3", "2005-03-04", None), "3", "on a predecessor"),
        (("3", "2010-03-04", None), "3", "on a predecessor"),
        ((None, "2005-03-04", 505), "3", "on a predecessor"),
        (("77", "2005-03-04", 250), None, "on a pipe no longer listed"),
        (("6", "2005-03-04", 2000), None, "on a pipe no longer listed"),
        ((None, "2005-03-04", 250), None, "too far"),
        ((None, "2005-03-04", None), None, "no id or location"),
        (("1", None, 0), "1", "undated"),
        (("1", "1961-03-04", 0), "1", "outside the records"),
        (("5", "2000-03-04", None), "5", "used"),
    ],
)
def test_each_break_is_accounted_for(row, pipe, note):
    link = link_table(dataset(row)).iloc[0]
    assert (link["link_pipe"], link["link_note"]) == (pipe, note)


def test_a_day_counts_once_however_it_is_linked_or_spelt():
    rows = [("1", "2005-03-04 08:00", None), (None, "04.03.2005", 1), ("1", "2005-01-01", 0), ("1", "2005-01-01", 0)]
    links = link_table(dataset(*rows))
    assert links["link_note"][:4].tolist() == ["used", "duplicate", "used", "duplicate"]
    assert links["link_dist"][1] == 1


def test_bare_years_are_no_duplicates():
    breaks = pd.DataFrame({"pipe": 1, "date": np.repeat(range(2000, 2010), 3)})
    assert len(read_dataset(PIPES, breaks, NETWORK, BreakFields("date", "pipe")).life) == 30


def test_a_reused_id_means_the_pipe_of_that_time():
    assert dataset(("4", "2005-03-04", None), ("4", "2012-03-04", None)).log.row[:2].tolist() == [3, 4]


def test_the_log_can_tell_a_pipe_that_is_gone_from_its_neighbour():
    rows, fields = [("77", "2005-03-04", 1), ("78", "2006-03-04", 1)], BreakFields("date", "pipe", installed="laid")
    assert dataset(*rows, fields=fields, laid=[1975, 1950]).log.status[:2].tolist() == [
        "on a pipe no longer listed",
        "used",
    ]


def test_the_papers_table_has_the_pipe_as_it_was():
    rows, fields = (
        [("3", "2005-03-04", None), ("3", "2013-03-04", None)],
        BreakFields("date", "pipe", "was", "", "laid"),
    )
    table = paper_table(dataset(*rows, fields=fields, was=["Grauguss"], laid=[1920]), ["material"])
    broken = table.features[table.broke].set_index("material")
    columns = ["(pipe age)", "(breaks at the location)", "(breaks since renewal)"]
    assert broken.loc["CI 1G", columns].tolist() == [85, 0, 0]
    assert broken.loc["PE 3G", columns].tolist() == [3, 1, 0]
    assert (~table.broke).sum() == 5


def test_doubtful_dates_and_unlinkable_logs_are_refused():
    breaks = pd.DataFrame({"pipe": 1, "date": ["03/04/2005", "05/06/2006"]})
    with pytest.raises(InputError, match="either way round"):
        read_dataset(PIPES, breaks, NETWORK, BreakFields("date", "pipe"))
    with pytest.raises(InputError, match="cannot be linked"):
        read_dataset(PIPES, breaks.assign(date=2005), NETWORK, BreakFields("date"))
