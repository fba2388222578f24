"""How a learner's scores become its answer."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Link:
    """`probabilities` and `softmax` give probabilities, and the others a number.

    Under `probabilities` the scores are just that; with two classes the one score is p1 - p0.
    Under `softmax` they are first divided by `temperature`; with two classes that gives
    p1 = 1 / (1 + exp(-score / temperature)).
    """

    kind: Literal["identity", "exp", "logistic", "probabilities", "softmax"]
    temperature: float = 1.0


IDENTITY = Link("identity")
PROBABILITIES = Link("probabilities")
SOFTMAX = Link("softmax")
