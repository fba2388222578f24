"""Callers' rows: any kind of table becomes typed columns, and then a model's encoded matrix."""

from hedgerow.rows.columns import Column, Texts, Times, column_of
from hedgerow.rows.encoder import Encoded, Encoder
from hedgerow.rows.records import few_records
from hedgerow.rows.tables import Rows, Table, as_table, find_column

__all__ = [
    "Column",
    "Encoded",
    "Encoder",
    "Rows",
    "Table",
    "Texts",
    "Times",
    "as_table",
    "column_of",
    "few_records",
    "find_column",
]
