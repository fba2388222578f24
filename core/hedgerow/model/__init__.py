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
from hedgerow.model.links import IDENTITY, PROBABILITIES, SOFTMAX, Link
from hedgerow.model.model import Decision, Model
from hedgerow.model.schema import UNSEEN, Feature, Format, Kind, Label, Schema, Target
from hedgerow.model.tree import Tree

__all__ = [
    "IDENTITY",
    "PROBABILITIES",
    "SOFTMAX",
    "UNSEEN",
    "Cascade",
    "Decision",
    "Feature",
    "Format",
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
