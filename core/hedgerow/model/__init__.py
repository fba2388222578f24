"""The model as immutable data: a schema, and a tree of learners."""

from hedgerow.model.ensembles import (
    Cascade,
    Learner,
    Median,
    Member,
    Reading,
    Stack,
    Vote,
    combiner_schema,
)
from hedgerow.model.linear import Linear, term_offsets
from hedgerow.model.links import IDENTITY, SHARES, SOFTMAX, Link
from hedgerow.model.model import Decision, Model
from hedgerow.model.schema import UNSEEN, Feature, Kind, Label, Schema, Target
from hedgerow.model.tree import Tree

__all__ = [
    "IDENTITY",
    "SHARES",
    "SOFTMAX",
    "UNSEEN",
    "Cascade",
    "Decision",
    "Feature",
    "Kind",
    "Label",
    "Learner",
    "Linear",
    "Link",
    "Median",
    "Member",
    "Model",
    "Reading",
    "Schema",
    "Stack",
    "Target",
    "Tree",
    "Vote",
    "combiner_schema",
    "term_offsets",
]
