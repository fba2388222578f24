"""Rows made to find a faulty conversion, and encoded rows in the form that the source takes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.model import UNSEEN, Linear, Model, Tree, term_offsets
from hedgerow.model.ensembles import weak_learners
from hedgerow.model.tree import THRESHOLD
from hedgerow.rows import Rows
from hedgerow.values.readers import marked_values
from hedgerow_trainer.converting.building.scope import BLANK, Columns
from hedgerow_trainer.converting.files import library

ROWS = 2_000
_ODD = 0.05  # the fraction of cells that are zero, missing or unseen
_MOST_TRIED = 50  # features that are tried one by one
_HUGE = 1e30  # A threshold past this only parts missing values from the rest.


def made_rows(model: Model, columns: Columns, accepts: Callable[[Floats], bool]) -> Floats:
    """Values at thresholds and beside them, and missing and unseen ones that the source accepts."""
    random, features = np.random.default_rng(0), model.schema.features
    matrix = np.empty((ROWS, len(features)))
    for at, (feature, marks) in enumerate(zip(features, _landmarks(model), strict=True)):
        if feature.kind == "category":
            matrix[:, at] = random.integers(
                UNSEEN * (not feature.vocabulary), len(feature.vocabulary), ROWS
            )
        else:
            matrix[:, at] = _near(random.choice(marks, ROWS), random)
            for special in 0, *marked_values(feature):
                matrix[random.random(ROWS) < _ODD, at] = special
    lenient = columns.categories.keys() - columns.closed
    categories = [at for at, column in enumerate(columns.layout()) if column in lenient]
    plain = matrix[:1].copy()
    for odd, candidates in (np.nan, list(range(len(features)))), (UNSEEN, categories):
        for at in _accepted(plain, odd, candidates, accepts):
            matrix[random.random(ROWS) < _ODD, at] = odd
    return matrix


def as_source_rows(matrix: Array, source: Any, columns: Columns) -> Rows:
    cells = dict(zip(columns.layout(), matrix.T.astype(np.float64), strict=True))
    unread = np.zeros(len(matrix))
    arrays = [
        _decoded(cells[at], columns.categories[at], at in columns.typed)
        if at in columns.categories
        else cells.get(at, unread)
        for at in range(len(columns.names))
    ]
    if not columns.named and not columns.typed:
        return np.column_stack(arrays)
    names = getattr(source, "feature_names_in_", range(len(arrays)))
    return library("pandas").DataFrame(dict(zip(names, arrays, strict=True)))


def _decoded(codes: Floats, categories: dict[str, Any], typed: bool) -> Any:
    known = [value for word, value in categories.items() if word != BLANK]
    text = any(isinstance(value, str) for value in categories.values())
    unseen = "?" * (1 + max(map(len, categories))) if text else max(known, default=0) + 1
    indices = np.nan_to_num(codes, nan=-2).astype(np.intp)
    cells = np.array([*known, categories.get(BLANK, np.nan), unseen], object)[indices]
    if typed:
        return library("pandas").Categorical(cells, known + [unseen] * (UNSEEN in indices))
    numbers = all(isinstance(value, int | float | np.number) for value in categories.values())
    return cells.astype(np.float64) if numbers else cells


def _accepted(
    plain: Floats, odd: float, candidates: list[int], accepts: Callable[[Floats], bool]
) -> list[int]:
    """The features in which the source takes this value. Most take it in all, or in none."""

    def takes(features: list[int]) -> bool:
        row = plain.copy()
        row[:, features] = odd
        return accepts(np.vstack([plain, row]))

    if takes(candidates):
        return candidates
    return [at for at in candidates[:: 1 + len(candidates) // _MOST_TRIED] if takes([at])]


def _landmarks(model: Model) -> list[Floats]:
    """For each feature: its thresholds or, if it has none, values around a linear member's mean."""
    features, weak = model.schema.features, [each for _, each in weak_learners(model.root)]
    trees = [each for each in weak if isinstance(each, Tree)]
    owners, thresholds = [np.empty(0, np.int32)], [np.empty(0)]
    for tree in trees:
        kept = (tree.split_kinds == THRESHOLD) & (abs(tree.thresholds) < _HUGE)
        owners.append(tree.features[kept])
        thresholds.append(tree.thresholds[kept])
    owner, threshold = np.concatenate(owners), np.concatenate(thresholds)
    ends = np.bincount(owner, minlength=len(features)).cumsum()
    marks = np.split(threshold[np.argsort(owner, kind="stable")], ends[:-1])
    centres = np.zeros(len(features))
    for linear in (each for each in weak if isinstance(each, Linear)):
        centres = linear.means[term_offsets(features)[:-1] + 1]
    spread = np.linspace(-1, 1, 21)
    return [
        found if len(found) else centre + spread * (1 + abs(centre) / 10)
        for found, centre in zip(marks, centres, strict=True)
    ]


def _near(values: Floats, random: np.random.Generator) -> Floats:
    """Each value, or one of its neighbours in float64 or in float32."""
    narrow = values.astype(np.float32)
    beside = [np.nextafter(each, side) for each in (values, narrow) for side in (-np.inf, np.inf)]
    return np.asarray(np.choose(random.integers(6, size=len(values)), [values, narrow, *beside]))
