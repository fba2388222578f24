"""A table in the form that learners read. Every tree, round and fold of a training shares one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from hashlib import sha256
from threading import Lock
from typing import Any, Self

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.engine.links import probabilities_of
from hedgerow.engine.scorers import scorer_for
from hedgerow.engine.threads import in_spans
from hedgerow.errors import InputError, all_quoted, quoted
from hedgerow.model import Feature, Learner, Reading, Schema
from hedgerow.rows import Encoder, as_table
from hedgerow.rows.encoder import infinite
from hedgerow.values.categories import Codes
from hedgerow.values.text import as_text
from hedgerow_trainer.datasets.examples import Examples
from hedgerow_trainer.trees import Ranks

_SPAN = 2**14  # rows


@dataclass(frozen=True, eq=False)
class Dataset:
    """`x` is an encoded matrix, and `y` holds class indices (int32) or numbers (float64).

    A caller's float32 or float64 array serves as `x` without a copy, so nothing may write to it.
    """

    schema: Schema
    x: Array
    y: Array
    _ranking: Lock = field(default_factory=Lock, init=False)

    @classmethod
    def of(cls, examples: Examples, schema: Schema) -> Self:
        table = as_table(examples.features)
        matrix = Encoder(schema.features)(table if table.matrix is None else table.matrix).matrix
        x = np.asarray(matrix, np.float32 if matrix.dtype == np.float32 else np.float64, "C")
        if np.isinf(x).any():
            raise infinite(x, schema.names)
        return cls(schema, x, np.ascontiguousarray(examples.truths(schema.target)))

    def __len__(self) -> int:
        return len(self.y)

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[Any, ...]]:
        """Travel without what is cached: a worker derives that faster than it could receive it."""
        return type(self), (self.schema, self.x, self.y)

    @property
    def classes(self) -> int:
        """How many there are: 0 in regression."""
        return len(self.schema.target.classes)

    @property
    def width(self) -> int:
        return self.schema.target.width

    @property
    def ranks(self) -> Ranks:
        with self._ranking:  # Threads that start together wait for one of them to do it.
            return self._ranks

    @cached_property
    def _ranks(self) -> Ranks:
        return Ranks.of(self.x, self.schema.features)

    def index_of(self, label: object) -> int:
        """Where a class stands, however it is written: "1" on a command line finds the class 1."""
        words = tuple(map(as_text, self.schema.target.classes))
        index = Codes(Feature("class", "category", words))[as_text(label)]
        if not index >= 0:
            raise InputError(f"{quoted(label)} is not a class; the classes are {all_quoted(words)}")
        return int(index)

    @cached_property
    def _floats(self) -> Floats:
        return np.require(self.x, np.float64, ["C", "A", "W"])

    def floats(self, rows: Array | None = None) -> Floats:
        """These rows, or all, as the engine reads them."""
        return self._floats if rows is None else np.asarray(self.x.take(rows, axis=0), np.float64)

    def digest(self) -> str:
        digest = sha256(self.y.data)
        digest.update(self.x.data)
        return digest.hexdigest()

    def read(self, learner: Learner, reading: Reading, rows: Array | None = None) -> Floats:
        """What a parent would read of `learner` on these rows, as rows x scores."""
        scorer = scorer_for(learner, self.schema)
        return self._in_spans(partial(scorer.read, reading=reading), rows)

    def answers(self, learner: Learner, rows: Array | None = None) -> Floats:
        """Probabilities as rows x classes or, in regression, a number for each row."""
        if not self.classes:
            return self.read(learner, "label", rows)[:, 0]
        scorer = scorer_for(learner, self.schema)
        return probabilities_of(self._in_spans(scorer.scores, rows), scorer.link)

    def _in_spans(self, score: Callable[[Floats], Floats], rows: Array | None) -> Floats:
        """Chosen rows are copied for the engine, so take a few at a time."""
        if rows is None:
            return score(self.floats())
        parts = in_spans(lambda at: score(self.floats(rows[at])), len(rows), 0, _SPAN, threads=1)
        return np.concatenate(parts)
