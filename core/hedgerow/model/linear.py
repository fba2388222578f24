"""A linear learner that imputes and one-hot encodes for itself."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hedgerow.arrays import Floats, Ints
from hedgerow.model.links import Link
from hedgerow.model.schema import Feature


@dataclass(frozen=True, eq=False)
class Linear:
    """Scores are `terms @ coefficients + intercept`.

    Each feature has a run of terms, of which a row sets exactly one:

        number, time    is missing, the value
        category        is missing, is unseen, is category 0, is category 1, ...

    Scaling and imputation are folded into the coefficients.
    """

    coefficients: Floats  # terms x scores
    intercept: Floats  # scores
    means: Floats  # terms: each one's mean over the training rows
    link: Link


def term_offsets(features: Sequence[Feature]) -> Ints:
    """Where each feature's terms start, and then the number of terms."""
    return np.cumsum([0, *(2 + len(feature.vocabulary) for feature in features)], dtype=np.int32)
