"""Cutting one prediction into those of fewer rows, and joining several into one."""

from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from typing import TypeVar

import numpy as np

from hedgerow.arrays import Array
from hedgerow.prediction import Attributions, Breakdown, Prediction, Unseen

_Part = TypeVar("_Part", Prediction, Breakdown, Attributions)

_BY_ROW = {
    Prediction: ("labels", "scores", "probabilities", "label_indices"),
    Breakdown: ("votes", "weights", "contributions", "indices", "remainder", "rules"),
    Attributions: ("values",),
}


def cut(whole: Prediction, start: int, stop: int) -> Prediction:
    """The prediction that rows `start` to `stop` would have had on their own."""
    part = _sliced(whole, start, stop)
    if whole.warnings:
        kept = ((name, rows[(start <= rows) & (rows < stop)]) for name, rows in whole.warnings)
        part.warnings = tuple(Unseen(name, rows - start) for name, rows in kept if len(rows))
    if whole.attributions is not None:
        part.attributions = _sliced(whole.attributions, start, stop)
    if whole.breakdown is not None:
        part.breakdown = _sliced(whole.breakdown, start, stop)
        members = whole.breakdown.members.items()
        part.breakdown.members = {name: _cut_member(each, start, stop) for name, each in members}
    return part


def join(parts: Sequence[Prediction]) -> Prediction:
    """One prediction for the rows of all `parts`, which share one model and the same options."""
    if len(parts) == 1:
        return parts[0]
    starts = np.cumsum([0, *map(len, parts[:-1])])
    whole = _stacked(parts)
    unseen = defaultdict(list)
    for part, start in zip(parts, starts, strict=True):
        for name, rows in part.warnings:
            unseen[name].append(rows + start)
    whole.warnings = tuple(Unseen(name, np.concatenate(unseen[name])) for name in sorted(unseen))
    if attributions := [part.attributions for part in parts if part.attributions is not None]:
        whole.attributions = _stacked(attributions)
    if breakdowns := [part.breakdown for part in parts if part.breakdown is not None]:
        whole.breakdown = _stacked(breakdowns)
        whole.breakdown.members = {
            name: _join_member([each.members[name] for each in breakdowns], starts)
            for name in breakdowns[0].members
        }
    return whole


def _cut_member(member: Prediction, start: int, stop: int) -> Prediction:
    assert member.rows is not None
    first, last = np.searchsorted(member.rows, (start, stop))
    part = cut(member, first, last)
    part.rows = member.rows[first:last] - start
    return part


def _join_member(parts: list[Prediction], starts: Array) -> Prediction:
    whole = join(parts)
    whole.rows = np.concatenate([p.rows + start for p, start in zip(parts, starts, strict=True)])
    return whole


def _sliced(whole: _Part, start: int, stop: int) -> _Part:
    part = copy(whole)
    for name in _BY_ROW[type(whole)]:
        if (array := getattr(whole, name)) is not None:
            setattr(part, name, array[start:stop])
    return part


def _stacked(parts: Sequence[_Part]) -> _Part:
    whole = copy(parts[0])
    for name in _BY_ROW[type(whole)]:
        if getattr(whole, name) is not None:
            setattr(whole, name, _concatenated([getattr(part, name) for part in parts]))
    return whole


def _concatenated(arrays: list[Array]) -> Array:
    """Weights that are the same in every row are a view of one row, and stay so."""
    if len(first := arrays[0]) > 1 and not first.strides[0]:
        return np.broadcast_to(first[0], (sum(map(len, arrays)), *first.shape[1:]))
    return np.concatenate(arrays)
