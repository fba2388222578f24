"""What every importer feeds: learners over an estimator's inputs, rewritten to read raw rows."""

from hedgerow_trainer.converting.building.inputs import Input, Scaling, refusal
from hedgerow_trainer.converting.building.learners import boosted, linear
from hedgerow_trainer.converting.building.scope import Columns, Scope
from hedgerow_trainer.converting.building.trees import Nodes, TreeBuilder, set_bits, through_float32

__all__ = [
    "Columns",
    "Input",
    "Nodes",
    "Scaling",
    "Scope",
    "TreeBuilder",
    "boosted",
    "linear",
    "refusal",
    "set_bits",
    "through_float32",
]
