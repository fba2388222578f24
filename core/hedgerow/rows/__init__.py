"""Callers' rows: any kind of table becomes typed columns, and then a model's encoded matrix."""

from hedgerow.rows.columns import Column, Texts, Times, column_of
from hedgerow.rows.encoder import Encoder
from hedgerow.rows.tables import Rows, Table, as_table

__all__ = ["Column", "Encoder", "Rows", "Table", "Texts", "Times", "as_table", "column_of"]
