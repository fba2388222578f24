"""What `--method` takes. This module imports nothing, so that showing help stays quick."""

METHODS = (
    "forest",
    "adaboost",
    "stack",
    "bagging",
    "tree",
    "stump",
    "oblique-tree",
    "half-space",
    "logistic",
    "real-adaboost",
    "hedge",
    "majority-of-three",
    "confidence",
    "vote",
    "cascade",
)
