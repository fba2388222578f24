"""How large an answer will be, known before any work is done for it."""

from collections import Counter
from collections.abc import Iterator

from hedgerow.engine.scorers import Detail
from hedgerow.model import Learner, Linear, Model, Stack, Tree

_CONDITION_BYTES = 24  # in a rule, beside the feature's name


class Sizes:
    def __init__(self, model: Model) -> None:
        target, names = model.schema.target, model.schema.names
        self._width, self._features = target.width, len(names)
        self._plain = 8 * (1 + target.width + len(target.classes))
        self._condition = _CONDITION_BYTES + sum(map(len, names)) // len(names)
        self._levels = Counter(_levels(model.root))

    def row_bytes(self, detail: Detail | None, attributions: bool) -> int:
        size = attributions * 8 * self._features * self._width
        if detail is None:
            return size + self._plain
        for (learners, nodes), count in self._levels.items():
            rule = detail.rules * self._condition * min(nodes.bit_length(), self._features)
            entries = min(learners, detail.top or learners)
            size += count * (2 * self._plain + entries * (8 * self._width + 20 + rule))
        return size


def _levels(learner: Learner) -> Iterator[tuple[int, int]]:
    """For each breakdown in an answer: its learners, and the nodes of the largest tree in it."""
    if isinstance(learner, Tree | Linear):
        yield 1, len(learner.kinds) if isinstance(learner, Tree) else 0
        return
    members = [member.learner for member in learner.members]
    yield len(members), max(len(each.kinds) if isinstance(each, Tree) else 0 for each in members)
    for each in members + ([learner.combiner] if isinstance(learner, Stack) else []):
        if not isinstance(each, Tree | Linear):
            yield from _levels(each)
