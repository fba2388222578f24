"""A whole model: what it reads, how it scores, how it decides and how it was made."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from hedgerow.model.ensembles import Learner
from hedgerow.model.schema import Schema


@dataclass(frozen=True)
class Decision:
    """The class with the largest score wins, and the first one in a tie.

    With two classes and a `threshold`, the class at index `positive` wins if its probability is
    at least that.
    """

    positive: int = 1
    threshold: float | None = None


@dataclass(frozen=True, eq=False)
class Model:
    """Plain data. `record` tells of the training, and holds only what JSON can."""

    schema: Schema
    root: Learner
    decision: Decision = Decision()
    record: Mapping[str, Any] = field(default_factory=dict)
