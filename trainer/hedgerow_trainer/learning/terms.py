"""Fitting a Linear: the terms that it reads, and the search for its coefficients.

Numbers are scaled and imputed into a dense block, and categories are one-hot in a sparse one, so a
column of many categories costs no more memory than a column of two.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

import numpy as np
from scipy import linalg, optimize, sparse
from threadpoolctl import ThreadpoolController

from hedgerow.arrays import Array, Floats
from hedgerow.model import Linear, Link, term_offsets
from hedgerow_trainer.learning.dataset import Dataset

Loss = Callable[[Floats], tuple[float, Floats]]
"""From scores (rows x width) to the weighted sum of their losses, and its slope in each score."""

_MOST_FACTORED = 1_000  # terms; beyond this, only the diagonal of their Gram matrix is used
_MOST_STEPS = 1_000


class Terms:
    """Some rows of a dataset as a linear learner sees them. Use it inside `one_blas_thread`."""

    def __init__(self, data: Dataset, rows: Array, weights: Floats) -> None:
        features = data.schema.features
        x = data.floats(None if len(rows) == len(data) else rows)
        is_category = np.array([feature.kind == "category" for feature in features])
        offsets = term_offsets(features)
        self.weights = weights
        self._size = int(offsets[-1])
        self._numbers = offsets[:-1][~is_category]
        self._categories = offsets[:-1][is_category]
        self._shares = weights / weights.sum()
        self._scale_numbers(x.compress(~is_category, axis=1))
        self._code_categories(x.compress(is_category, axis=1))

    def _scale_numbers(self, values: Floats) -> None:
        """The dense block: standard scores, a flag for each column with gaps, and a constant."""
        missing = np.isnan(values)
        self._gaps = np.flatnonzero(missing.any(axis=0))
        flags = missing[:, self._gaps]
        values[missing] = 0
        self._missing = np.zeros(values.shape[1])
        self._missing[self._gaps] = self._shares @ flags
        self._totals = self._shares @ values
        self._centres = self._totals / np.maximum(1 - self._missing, 1e-12)
        values -= self._centres
        values[missing] = 0
        self._scales = _spreads(values, self._shares, self._centres)
        self._dense = np.hstack([values / self._scales, flags, np.ones((len(values), 1))])

    def _code_categories(self, codes: Floats) -> None:
        """The sparse block: a column for each term that some row sets."""
        terms = (np.nan_to_num(codes, nan=-2).astype(np.int32) + 2 + self._categories).ravel()
        used = np.bincount(terms, minlength=self._size) > 0
        self._used = np.flatnonzero(used)
        starts = np.arange(len(codes) + 1) * codes.shape[1]
        entries = np.ones(len(terms)), (np.cumsum(used) - 1)[terms], starts
        self._sparse = sparse.csr_array(entries, shape=(len(codes), len(self._used)))

    def least_squares(self, targets: Floats, penalty: float) -> Floats:
        """The coefficients of a ridge regression."""
        weights = self.weights[:, None]
        if self._count <= _MOST_FACTORED:
            whiten = self._whitener(penalty)
            return whiten(whiten(self._gather(weights * targets), True), False)
        size = float(np.abs(targets).max()) or 1.0  # The search's tolerance suits unit targets.

        def loss(scores: Floats) -> tuple[float, Floats]:
            errors = scores - targets / size
            return float((weights * errors**2).sum()) / 2, weights * errors

        return size * self.minimise(loss, targets.shape[1], penalty, 1.0, tolerance=1e-7)

    def minimise(
        self, loss: Loss, width: int, penalty: float, curvature: float, tolerance: float = 1e-4
    ) -> Floats:
        """The coefficients with the least loss plus penalty x their squared length / 2.

        L-BFGS searches a space in which the terms are uncorrelated, and so needs few steps.
        `curvature` is the loss's typical second derivative.
        """
        total = self.weights.sum()
        whiten, stretch = self._whitener(penalty / curvature), np.sqrt(total)
        penalties = self._penalties(penalty)[:, None]

        def objective(point: Floats) -> tuple[float, Floats]:
            coefficients = stretch * whiten(point.reshape(-1, width), False)
            value, slopes = loss(self.scores(coefficients))
            shrinkage = penalties * coefficients
            gradient = whiten(self._gather(slopes) + shrinkage, True) / stretch
            return (value + (shrinkage * coefficients).sum() / 2) / total, gradient.ravel()

        limits = {"maxiter": _MOST_STEPS, "gtol": tolerance, "ftol": 1e-14}
        start = np.zeros(self._count * width)
        best = optimize.minimize(objective, start, jac=True, method="L-BFGS-B", options=limits).x
        return np.asarray(stretch * whiten(best.reshape(-1, width), False))

    def scores(self, coefficients: Floats) -> Floats:
        split = self._dense.shape[1]
        scores: Floats = self._dense @ coefficients[:split]
        if len(self._used):
            scores += self._sparse @ coefficients[split:]
        return scores

    def linear(self, found: Floats, link: Link) -> Linear:
        """The learner that gives `scores(found)` from unscaled features."""
        numbers, flags, constant, categories = np.split(
            found, np.cumsum([len(self._numbers), len(self._gaps), 1])
        )
        slopes = numbers / self._scales[:, None]
        at_centre = slopes * self._centres[:, None]
        coefficients, means = np.zeros((self._size, found.shape[1])), np.zeros(self._size)
        coefficients[self._numbers], means[self._numbers] = at_centre, self._missing
        coefficients[self._numbers[self._gaps]] += flags
        coefficients[self._numbers + 1], means[self._numbers + 1] = slopes, self._totals
        coefficients[self._used], means[self._used] = categories, self._sparse.T @ self._shares
        coefficients[self._categories + 1] = coefficients[self._categories]  # unseen is missing
        return Linear(coefficients, constant[0] - at_centre.sum(axis=0), means, link)

    @property
    def _count(self) -> int:
        return int(self._dense.shape[1]) + len(self._used)

    def _gather(self, slopes: Floats) -> Floats:
        """Slopes in the scores, as slopes in the coefficients."""
        dense: Floats = self._dense.T @ slopes
        return np.vstack([dense, self._sparse.T @ slopes]) if len(self._used) else dense

    def _penalties(self, penalty: float) -> Floats:
        penalties = np.full(self._count, float(penalty))
        penalties[self._dense.shape[1] - 1] = 0
        return penalties

    def _whitener(self, penalty: float) -> Callable[[Floats, bool], Floats]:
        """Multiplies by W, or by its transpose, where W W' inverts the penalised Gram matrix."""
        weighted = self._dense * self.weights[:, None]
        if self._count > _MOST_FACTORED:
            squares = np.r_[(weighted * self._dense).sum(axis=0), self._sparse.T @ self.weights]
            lengths = np.sqrt(squares + self._penalties(penalty))[:, None]
            return lambda values, _: values / lengths
        gram = self._gather(weighted)
        if len(self._used):
            pairs = (self._sparse.T @ (self._sparse * self.weights[:, None])).toarray()
            gram = np.hstack([gram, np.vstack([gram[weighted.shape[1] :].T, pairs])])
        # Terms may repeat each other, and a tiny penalty would be lost to rounding.
        gram += np.diag(self._penalties(max(penalty, 1e-11 * self.weights.sum())))
        factor = linalg.cholesky(gram, check_finite=False)
        return lambda values, transposed: linalg.solve_triangular(
            factor, values, trans=int(transposed), check_finite=False
        )


def _spreads(centred: Floats, shares: Floats, centres: Floats) -> Floats:
    """Standard deviations. That of a constant column is infinite, which silences it."""
    largest = np.maximum(centred.max(axis=0), -centred.min(axis=0))
    varies = (centred != centred[0]).any(axis=0) & (largest > 4e-16 * np.abs(centres))
    largest[~varies] = 1
    spreads = largest * np.sqrt(shares @ (centred / largest) ** 2)
    return np.where(varies & (spreads > 1e-300), spreads, np.inf)


class _BlasLimit:
    """BLAS adds in an order that depends on its thread count, which belongs to the whole process.

    So the first thread to enter sets the limit, and the last to leave lifts it.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._held = Lock(), 0, ExitStack()
        self._controller = cache(ThreadpoolController)

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._held.enter_context(self._controller().limit(limits=1, user_api="blas"))
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._held.close()


one_blas_thread = _BlasLimit()
