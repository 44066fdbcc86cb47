"""Analyse a whole table of posts: a `Job` turns each `Record` of a `Table` into `Findings`."""

from itmsc.bulk.brands import parse_brands
from itmsc.bulk.dates import DateColumn
from itmsc.bulk.job import Job, require_picture_column
from itmsc.bulk.rows import NOT_ENGLISH, NOT_MENTIONED, Findings, Row
from itmsc.bulk.summary import Summary
from itmsc.bulk.writers import write_results
from itmsc.data.images import ImageSource
from itmsc.data.records import Record
from itmsc.data.tables import Table

__all__ = [
    "NOT_ENGLISH",
    "NOT_MENTIONED",
    "DateColumn",
    "Findings",
    "ImageSource",
    "Job",
    "Record",
    "Row",
    "Summary",
    "Table",
    "parse_brands",
    "require_picture_column",
    "write_results",
]
