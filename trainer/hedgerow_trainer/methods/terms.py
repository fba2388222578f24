"""Fitting a Linear: the terms that it reads, and the search for its coefficients.

Numbers are scaled and imputed into a dense block, and categories are one-hot in a sparse one, so a
column of many categories costs no more memory than a column of two.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

import numpy as np
import scipy
from threadpoolctl import ThreadpoolController

from hedgerow.arrays import Array, Floats
from hedgerow.model import Linear, Link, term_offsets
from hedgerow_trainer.datasets.dataset import Dataset

Loss = Callable[[Floats], tuple[float, Floats]]
"""From scores (rows x width) to the weighted sum of their losses, and its slope in each score."""

_MOST_FACTORED = 1_000  # terms; beyond this, only the diagonal of their Gram matrix is used
_MOST_STEPS = 1_000
_BLOCK = 2_048  # rows, so that a temporary stays in the cache


class Terms:
    """Some rows of a dataset as a linear learner sees them. Use it inside `one_blas_thread`."""

    def __init__(self, data: Dataset, rows: Array, weights: Floats) -> None:
        features = data.schema.features
        columns = (data.x if len(rows) == len(data) else data.x.take(rows, axis=0)).T
        is_category = np.array([feature.kind == "category" for feature in features])
        offsets = term_offsets(features)
        self.weights = weights
        self._size = int(offsets[-1])
        self._numbers = offsets[:-1][~is_category]
        self._categories = offsets[:-1][is_category]
        self._fractions = weights / weights.sum()
        self._scale_numbers(columns[~is_category] if is_category.any() else columns)
        self._code_categories(columns[is_category].T)

    def _scale_numbers(self, columns: Array) -> None:
        """The dense block: standard scores, a flag for each column with gaps, and a constant.

        It is built and kept column by column, which is the order in which it is summed.
        """
        room = np.empty((2 * len(columns) + 1, len(self.weights)))
        values = room[: len(columns)]
        for block in _blocks(len(self.weights)):
            values[:, block] = columns[:, block]
        self._gaps = np.flatnonzero(np.isnan(values @ self._fractions))
        flags = np.isnan(values[self._gaps])
        dense = room[: len(values) + len(flags) + 1]
        dense[len(values) : -1], dense[-1] = flags, 1
        values[self._gaps] = np.where(flags, 0, values[self._gaps])
        self._missing = np.zeros(len(values))
        self._missing[self._gaps] = flags @ self._fractions
        self._totals = values @ self._fractions
        self._centres = self._totals / np.maximum(1 - self._missing, 1e-12)
        values -= self._centres[:, None]
        values[self._gaps] *= ~flags
        self._scales = _standardise(values, self._fractions, self._centres)
        self._dense = dense.T

    def _code_categories(self, codes: Array) -> None:
        """The sparse block: a column for each term that some row sets."""
        terms = (np.nan_to_num(codes, nan=-2).astype(np.int32) + 2 + self._categories).ravel()
        used = np.bincount(terms, minlength=self._size) > 0
        self._used = np.flatnonzero(used)
        starts = np.arange(len(codes) + 1) * codes.shape[1]
        entries = np.ones(len(terms)), (np.cumsum(used) - 1)[terms], starts
        self._sparse = scipy.sparse.csr_array(entries, shape=(len(codes), len(self._used)))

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
        best = scipy.optimize.minimize(
            objective, start, jac=True, method="L-BFGS-B", options=limits
        ).x
        return np.asarray(stretch * whiten(best.reshape(-1, width), False))

    def scores(self, coefficients: Floats) -> Floats:
        split = self._dense.shape[1]
        scores: Floats = (coefficients[:split].T @ self._dense.T).T  # column by column, too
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
        coefficients[self._used], means[self._used] = categories, self._sparse.T @ self._fractions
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
        dense, weights = self._dense, self.weights[:, None]
        if self._count > _MOST_FACTORED:
            squares = np.r_[self.weights @ dense**2, self._sparse.T @ self.weights]
            lengths = np.sqrt(squares + self._penalties(penalty))[:, None]
            return lambda values, _: values / lengths
        gram = np.zeros((dense.shape[1], dense.shape[1]))
        for block in _blocks(len(dense)):
            scaled = dense[block] * np.sqrt(weights[block])
            gram += scaled.T @ scaled
        if len(self._used):
            weighted = (self._sparse * weights).T
            mixed = weighted @ dense
            gram = np.block([[gram, mixed.T], [mixed, (weighted @ self._sparse).toarray()]])
        # Terms may repeat each other, and a tiny penalty would be lost to rounding.
        gram += np.diag(self._penalties(max(penalty, 1e-11 * self.weights.sum())))
        factor = scipy.linalg.cholesky(gram, check_finite=False)
        return lambda values, transposed: scipy.linalg.solve_triangular(
            factor, values, trans=int(transposed), check_finite=False
        )


def _blocks(rows: int) -> Iterator[slice]:
    return (slice(start, start + _BLOCK) for start in range(0, rows, _BLOCK))


def _standardise(centred: Floats, fractions: Floats, centres: Floats) -> Floats:
    """Divide each column by its standard deviation, and return those.

    That of a constant column is infinite, which silences it.
    """
    lows, highs = centred.min(axis=1), centred.max(axis=1)
    largest = np.maximum(highs, -lows)
    varies = (lows < highs) & (largest > np.maximum(4e-16 * np.abs(centres), 1e-150))
    centred *= np.divide(1, largest, out=np.zeros_like(largest), where=varies)[:, None]
    relative = np.sqrt(np.einsum("ij,ij,j->i", centred, centred, fractions))  # No square overflows.
    varies &= relative > 1e-150
    centred *= np.divide(1, relative, out=np.zeros_like(largest), where=varies)[:, None]
    return np.where(varies, largest * relative, np.inf)


class _BlasLimit:
    """BLAS adds in an order that depends on its thread count, which belongs to the whole process.

    So the first thread to enter sets the limit, and the last to leave lifts it.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._held = Lock(), 0, ExitStack()
        self._controller = cache(lambda: scipy.linalg and ThreadpoolController())  # It has a BLAS.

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
