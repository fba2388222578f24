"""The scorers of votes, medians, stacks and cascades."""

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.engine import links
from hedgerow.engine.kernels.decide import add_up
from hedgerow.engine.scorers.base import Detail, Factory, Scorer
from hedgerow.engine.scorers.members import Members, Outputs, member_scores
from hedgerow.engine.scorers.weak import LinearScorer
from hedgerow.model import Cascade, Link, Median, Schema, Stack, Vote, combiner_schema
from hedgerow.prediction import Breakdown, Prediction


class VoteScorer(Scorer):
    def __init__(self, vote: Vote, schema: Schema, make: Factory) -> None:
        super().__init__(vote.link, schema)
        self._gate = vote.gate and LinearScorer(vote.gate, schema)
        self._members = Members(vote.members, schema, make, vote.weights, vote.bias)
        self._weights, self.bias = vote.weights, self._members.rounded(vote.bias)
        self.trees = None if self._gate else self._members.only_trees
        self.cost = self._members.cost
        if vote.link.kind == "probabilities" and not self._gate:
            # Rounded weights sum to nearly 1. Dividing by their true sum makes 30 of 100 just 0.3.
            self.link = Link("probabilities", float(self._members.rounded(vote.weights).sum()))

    def scores(self, x: Floats) -> Floats:
        if self._gate:
            return self._outputs(x, None)[0]
        scores = self.bias[None].repeat(len(x), axis=0)
        self._members.add(x, scores)
        return scores

    def break_down(self, x: Floats, detail: Detail) -> tuple[Floats, Breakdown]:
        scores, weights, (contributions, votes, nested) = self._outputs(x, detail)
        names, bias = self._members.names, self.bias.copy()
        breakdown = Breakdown(names, votes, weights, contributions, bias, nested)
        return self._finish(x, scores, breakdown, self._members.scorers, detail)

    def _outputs(self, x: Floats, detail: Detail | None) -> tuple[Floats, Floats, Outputs]:
        scores = self.bias[None].repeat(len(x), axis=0)
        outputs = self._members.outputs(x, detail, None if self._gate else scores)
        weights = _for_each_row(self._weights, len(x))
        if self._gate and len(self._weights) > 1:
            gated = links.probabilities_of(self._gate.scores(x), self._gate.link)
            weights = weights * gated
            np.multiply(outputs.contributions, gated[:, :, None], out=outputs.contributions)
        if self._gate:
            add_up(outputs.contributions, scores)
        return scores, weights, outputs


class MedianScorer(Scorer):
    def __init__(self, median: Median, schema: Schema, make: Factory) -> None:
        super().__init__(median.link, schema)
        self._members, self._weights = Members(median.members, schema, make), median.weights
        self.cost = self._members.cost + 20 * len(median.members)

    def scores(self, x: Floats) -> Floats:
        readings = self._members.outputs(x).contributions
        return readings[self._middle(readings)]

    def break_down(self, x: Floats, detail: Detail) -> tuple[Floats, Breakdown]:
        readings, votes, nested = self._members.outputs(x, detail)
        middle, contributions = self._middle(readings), np.zeros_like(readings)
        contributions[middle] = scores = readings[middle]
        weights = _for_each_row(self._weights, len(x))
        breakdown = Breakdown(
            self._members.names, votes, weights, contributions, np.zeros(1), nested
        )
        return self._finish(x, scores, breakdown, self._members.scorers, detail)

    def _middle(self, readings: Floats) -> tuple[Array, Array]:
        rows, order = np.arange(len(readings)), np.argsort(readings[:, :, 0], kind="stable")
        running = self._weights[order].cumsum(axis=1)
        return rows, order[rows, (running >= running[:, -1:] / 2).argmax(axis=1)]


class StackScorer(Scorer):
    def __init__(self, stack: Stack, schema: Schema, make: Factory) -> None:
        self._members, self._passthrough = Members(stack.members, schema, make), stack.passthrough
        inputs = combiner_schema(schema, self._members.names, stack.passthrough)
        self._combiner = make(stack.combiner, inputs)
        super().__init__(self._combiner.link, schema)
        self.cost = self._members.cost + self._combiner.cost

    def scores(self, x: Floats) -> Floats:
        return self._combiner.scores(self._inputs(x, self._members.outputs(x)))

    def break_down(self, x: Floats, detail: Detail) -> tuple[Floats, Breakdown]:
        outputs = self._members.outputs(x, detail)
        inputs, combiner = self._inputs(x, outputs), self._combiner
        if not isinstance(combiner, LinearScorer):
            scores, breakdown = combiner.break_down(inputs, detail)
            own = {
                f"combiner: {name}" if name in outputs.nested else name: each
                for name, each in breakdown.members.items()
            }
            breakdown.members = outputs.nested | own
            return scores, breakdown
        names, votes = self._members.names + ("features",) * self._passthrough, outputs.votes
        groups = np.minimum(
            np.arange(inputs.shape[1], dtype=np.int32) // self.width, len(names) - 1
        )
        contributions, bias = combiner.parts(inputs, groups, len(names)), combiner.linear.intercept
        if self._passthrough:
            direct = contributions[:, -1] if self.classes is None else np.full((len(x), 1), -1)
            votes = np.hstack([votes, direct], dtype=votes.dtype)
        breakdown = Breakdown(names, votes, None, contributions, bias.copy(), outputs.nested)
        return self._finish(x, combiner.scores(inputs), breakdown, self._members.scorers, detail)

    def _inputs(self, x: Floats, outputs: Outputs) -> Floats:
        readings = outputs.contributions.reshape(len(x), len(self._members.names) * self.width)
        return np.hstack([readings, x]) if self._passthrough else readings


class CascadeScorer(Scorer):
    def __init__(self, cascade: Cascade, schema: Schema, make: Factory) -> None:
        super().__init__(cascade.link, schema)
        self._names = tuple(member.name for member in cascade.members)
        self._stages = [make(member.learner, schema) for member in cascade.members]
        self._thresholds = [*cascade.thresholds, -np.inf]
        self.cost = sum(stage.cost / 2**at for at, stage in enumerate(self._stages))

    def scores(self, x: Floats) -> Floats:
        return self._run(x, None, None, {})[0]

    def break_down(self, x: Floats, detail: Detail) -> tuple[Floats, Breakdown]:
        votes = np.full((len(x), len(self._stages)), -1, np.int16)
        breakdown = Breakdown(
            self._names, votes, None, np.zeros((*votes.shape, self.width)), np.zeros(self.width)
        )
        scores, deciders = self._run(x, detail, votes, breakdown.members)
        breakdown.contributions[np.arange(len(x)), deciders] = scores
        return self._finish(x, scores, breakdown, self._stages, detail)

    def _run(
        self, x: Floats, detail: Detail | None, votes: Array | None, nested: dict[str, Prediction]
    ) -> tuple[Floats, Array]:
        """The scores, and each row's deciding stage. A stage sees only the rows still open."""
        scores, deciders = np.empty((len(x), self.width)), np.empty(len(x), np.intp)
        rows = np.arange(len(x))
        for at, stage in enumerate(self._stages):
            own = member_scores(stage, self._names[at], x, detail, nested, rows)
            chances, classes = links.classify(own, stage.link)
            scores[rows] = own if stage.link.kind == "probabilities" else links.coded(chances)
            deciders[rows] = at
            if votes is not None:
                votes[rows, at] = stage.votes(own)
            unsure = np.flatnonzero(chances[np.arange(len(x)), classes] < self._thresholds[at])
            if detail is None and not len(unsure):
                break
            x, rows = x.take(unsure, axis=0), rows[unsure]
        return scores, deciders


def _for_each_row(weights: Floats, rows: int) -> Floats:
    """Rows x weights. A view takes no memory, but for one row a copy is quicker to make."""
    return weights[None].copy() if rows == 1 else np.broadcast_to(weights, (rows, len(weights)))
