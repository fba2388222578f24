"""One random forest, as each peer scores it on one thread."""

from collections.abc import Callable
from pathlib import Path

import joblib
import onnxruntime
import sklearnex.ensemble
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestClassifier

from hedgerow.arrays import Array

# Exporting a large forest to ONNX takes far longer than any timing.
kept = joblib.Memory(Path(__file__).parents[1] / ".tools" / "benchmarks", verbose=0).cache


def forests(
    x: Array, y: Array, max_depth: int | None
) -> tuple[RandomForestClassifier, dict[str, Callable[[Array], Array]]]:
    """100 trees as a scikit-learn forest, and each peer's function from rows to probabilities."""
    onedal, forest, exported = fit(x, y, max_depth)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(exported, options)
    return forest, {
        "oneDAL": onedal.predict_proba,
        "ONNX Runtime": lambda x: session.run(None, {"X": x})[1],
        "scikit-learn": forest.predict_proba,
    }


@kept
def fit(x: Array, y: Array, max_depth: int | None) -> tuple:
    """oneDAL's forest, scikit-learn's, and the latter as ONNX. oneDAL can score only its own."""
    options = {"max_depth": max_depth, "random_state": 0, "n_jobs": 1}
    onedal = sklearnex.ensemble.RandomForestClassifier(**options).fit(x, y)
    forest = RandomForestClassifier(**options).fit(x, y)
    exported = to_onnx(forest, x[:1], options={"zipmap": False}).SerializeToString()
    ours, theirs = (sum(tree.tree_.node_count for tree in each) for each in (forest, onedal))
    assert theirs < 1.1 * ours, "oneDAL's forest is the larger, which would slow it"
    return onedal, forest, exported
