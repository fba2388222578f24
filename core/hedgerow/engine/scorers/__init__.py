"""A scorer for each kind of learner. Scorers are derived from a model, and never stored."""

from hedgerow.engine.scorers.base import Detail, Scorer
from hedgerow.engine.scorers.ensembles import CascadeScorer, MedianScorer, StackScorer, VoteScorer
from hedgerow.engine.scorers.weak import LinearScorer, TreeScorer
from hedgerow.model import Cascade, Learner, Linear, Median, Schema, Stack, Tree, Vote

__all__ = ["Detail", "LinearScorer", "Scorer", "TreeScorer", "scorer_for"]


def scorer_for(learner: Learner, schema: Schema) -> Scorer:
    match learner:
        case Tree():
            return TreeScorer(learner, schema)
        case Linear():
            return LinearScorer(learner, schema)
        case Vote():
            return VoteScorer(learner, schema, scorer_for)
        case Median():
            return MedianScorer(learner, schema, scorer_for)
        case Stack():
            return StackScorer(learner, schema, scorer_for)
        case Cascade():
            return CascadeScorer(learner, schema, scorer_for)
