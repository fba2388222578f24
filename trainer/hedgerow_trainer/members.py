"""Putting learners together, for training and for converting."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from hedgerow.model import IDENTITY, PROBABILITIES, Learner, Member, Reading, Tree, Vote


def numbered(learners: Iterable[Learner], reads: Reading, word: str = "") -> tuple[Member, ...]:
    """Members named "tree 1", "tree 2" and so on."""
    return tuple(
        Member(f"{word or ('tree' if isinstance(each, Tree) else 'learner')} {at}", each, reads)
        for at, each in enumerate(learners, 1)
    )


def average(members: Sequence[Member], classes: int, weights: ArrayLike | None = None) -> Vote:
    """The mean of the members' readings, which for labels is a majority vote."""
    weights = np.ones(len(members)) if weights is None else np.array(weights, np.float64)
    bias, link = np.zeros(classes if classes > 2 else 1), PROBABILITIES if classes else IDENTITY
    return Vote(tuple(members), weights / weights.sum(), bias, link)
