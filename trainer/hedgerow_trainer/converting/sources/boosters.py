"""What the native models of XGBoost and LightGBM share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hedgerow.arrays import Array
from hedgerow.rows import Rows


class Booster:
    """A native model with the face of a scikit-learn estimator."""

    def __init__(
        self, booster: Any, width: int, names: Sequence[str] | None, classes: Sequence[Any]
    ) -> None:
        self.booster, self.n_features_in_ = booster, width
        if names:
            self.feature_names_in_ = names
        if classes:
            self.classes_, self.predict_proba = np.array(classes), self._probabilities

    def outputs(self, rows: Rows) -> Array:
        """The number, the probability of class 1, or that of each class."""
        raise NotImplementedError

    def predict(self, rows: Rows) -> Array:
        if hasattr(self, "classes_"):
            return np.asarray(self.classes_[self._probabilities(rows).argmax(axis=1)])
        return self.outputs(rows)

    def _probabilities(self, rows: Rows) -> Array:
        outputs = self.outputs(rows)
        return outputs if outputs.ndim == 2 else np.column_stack([1 - outputs, outputs])
