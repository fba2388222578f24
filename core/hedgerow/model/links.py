"""How a learner's scores become its answer."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Link:
    """`identity` and `exp` give a number; `shares` and `softmax` give probabilities.

    Under `shares` the scores are the probabilities; with two classes the one score is p1 - p0.
    Under `softmax` they are first divided by `temperature`; with two classes that gives
    p1 = 1 / (1 + exp(-score / temperature)).
    """

    kind: Literal["identity", "exp", "shares", "softmax"]
    temperature: float = 1.0


IDENTITY = Link("identity")
SHARES = Link("shares")
SOFTMAX = Link("softmax")
