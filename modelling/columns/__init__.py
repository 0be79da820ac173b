"""Reading the columns of untidy tables: names, ids, categories, numbers and dates."""

from .column import Column, Table
from .dates import Dates, read_dates
from .numbers import looks_numeric, read_numbers
from .text import category_key, id_keys, match_ids, read_categories, read_ids

__all__ = [
    "Column",
    "Dates",
    "Table",
    "category_key",
    "id_keys",
    "looks_numeric",
    "match_ids",
    "read_categories",
    "read_dates",
    "read_ids",
    "read_numbers",
]
