"""Every method and variant as a small recipe, beside the tasks that it is tried on."""

from tests.trainer.datasets import TASKS

ALL, CLASSES, TWO = TASKS, TASKS[:2], TASKS[:1]
FEW = {"n_estimators": 6}
TREE, HALF_SPACE = {"method": "tree", "max_depth": 3}, {"method": "half-space"}
FOREST, ADABOOST = {"method": "forest", **FEW}, {"method": "adaboost", **FEW}
PAIR = {"estimators": [FOREST, HALF_SPACE]}

RECIPES = {
    "stump": (ALL, {"method": "stump"}),
    "tree": (ALL, {"method": "tree"}),
    "oblique-tree": (ALL, {"method": "oblique-tree", "max_depth": 4}),
    "half-space": (ALL, HALF_SPACE),
    "logistic": (CLASSES, {"method": "logistic"}),
    "forest": (ALL, FOREST),
    "oblique-forest": (TWO, FOREST | {"oblique": True}),
    "bagging": (ALL, {"method": "bagging", "max_samples": 0.5, **FEW}),
    "bagged-votes": (ALL, {"method": "bagging", "estimator": HALF_SPACE, "voting": "hard", **FEW}),
    "adaboost": (ALL, ADABOOST),
    "early-stopping": (ALL, ADABOOST | {"early_stopping": True, "n_iter_no_change": 2}),
    "boosted-half-spaces": (ALL, ADABOOST | {"estimator": HALF_SPACE}),
    "boosted-forests": (TWO, ADABOOST | {"estimator": FOREST | {"max_depth": 2}}),
    "pool": (ALL, ADABOOST | {"pool": [{"method": "stump"}, TREE, HALF_SPACE]}),
    "real-adaboost": (CLASSES, {"method": "real-adaboost", **FEW}),
    "hedge": (TWO, {"method": "hedge", "n_estimators": 15}),
    "majority-of-three": (CLASSES, {"method": "majority-of-three", "levels": 2, "max_depth": 2}),
    "sampled-majority": (CLASSES, {"method": "majority-of-three", "max_samples": 0.5}),
    "confidence": (CLASSES, {"method": "confidence", "epsilon": 0.4, "delta": 0.3}),
    "stack": (ALL, {"method": "stack", "cv": 2, **FEW}),
    "out-of-bag": (ALL, {"method": "stack", "estimators": [FOREST | {"n_estimators": 50}]}),
    "passthrough": (ALL, {"method": "stack", "passthrough": True, "cv": 2, **PAIR}),
    "tree-combiner": (ALL, {"method": "stack", "final_estimator": FOREST, "cv": 2, **PAIR}),
    "sub-samples": (ALL, {"method": "stack", "max_samples": [0.5, 100], "reads": "label", **PAIR}),
    "vote": (ALL, {"method": "vote", **FEW}),
    "weighted-vote": (CLASSES, {"method": "vote", "voting": "hard", "weights": [1, 2], **PAIR}),
    "adaptive-vote": (ALL, {"method": "vote", "weights": "adaptive", **PAIR}),
    "cascade": (CLASSES, {"method": "cascade", **FEW}),
    "hierarchy": (
        CLASSES,
        {
            "method": "cascade",
            "thresholds": [0.9],
            "estimators": [TREE, {"method": "vote", "estimators": [{"method": "stack", **PAIR}]}],
        },
    ),
}
