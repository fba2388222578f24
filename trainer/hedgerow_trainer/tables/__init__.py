"""Tables as people really save them, read into typed columns.

`files` turns a file into a `Sheet` of cells, and `columns` turns cells into numbers, times or
categories. `training` finds each column's kind; `scoring` takes it from a model's schema.
"""

from hedgerow_trainer.tables.options import AS_FOUND, ReadOptions
from hedgerow_trainer.tables.scoring import (
    RowBatch,
    read_batches,
    read_examples,
    read_row,
    read_rows,
)
from hedgerow_trainer.tables.training import Roles, TrainingTable, read_training

__all__ = [
    "AS_FOUND",
    "ReadOptions",
    "Roles",
    "RowBatch",
    "TrainingTable",
    "read_batches",
    "read_examples",
    "read_row",
    "read_rows",
    "read_training",
]
