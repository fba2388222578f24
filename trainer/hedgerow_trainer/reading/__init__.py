"""Tables as people really save them, read into typed columns.

`formats` turns a file into a `Sheet` of cells, and `meaning` turns cells into numbers, times or
categories. `training` finds each column's kind; `scoring` takes it from a model's schema.
"""

from hedgerow_trainer.reading.options import AS_FOUND, Options
from hedgerow_trainer.reading.scoring import Rows, read_batches, read_examples, read_row, read_rows
from hedgerow_trainer.reading.training import Roles, TrainingTable, read_training

__all__ = [
    "AS_FOUND",
    "Options",
    "Roles",
    "Rows",
    "TrainingTable",
    "read_batches",
    "read_examples",
    "read_row",
    "read_rows",
    "read_training",
]
