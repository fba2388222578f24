"""Seeded tables, and small tools, for the trainer's tests."""

import numpy as np

from hedgerow.rows import column_of
from hedgerow_trainer.datasets.examples import Examples
from hedgerow_trainer.methods.trees import Stump

TASKS = ("two classes", "classes", "regression")


def mixed(task, rows=300, seed=0):
    """Numbers and text, both with gaps, and a noisy target that needs both."""
    random = np.random.default_rng(seed)
    size, age, noise = random.normal(size=(3, rows))
    colour = random.integers(4, size=rows)
    amount = size + 0.5 * age + np.array([-1, 1, -1, 1])[colour] + 0.3 * noise
    features = {
        "size": size,
        "age": np.where(random.random(rows) < 0.1, np.nan, age),
        "colour": np.array(["red", "green", "blue", "grey"], object)[colour],
    }
    features["colour"][random.random(rows) < 0.05] = None
    if task == "regression":
        return features, amount
    cuts = [0] if task == "two classes" else [-0.7, 0.7]
    return features, np.array(["low", "high", "top"])[np.digitize(amount, cuts)]


def spheres(rows, features=4, seed=0):
    """Whether a point lies beyond the median distance from the origin."""
    x = np.random.default_rng(seed).normal(size=(rows, features))
    squares = (x**2).sum(axis=1)
    return x, (squares > np.median(squares)).astype(int)


def examples(features, target, weights=None):
    return Examples(features, column_of(np.asarray(target)), weights=weights)


def take(features, rows):
    return {name: column[rows] for name, column in features.items()}


def error(estimator, features, target):
    return float(np.mean(estimator.predict(features) != target))


def spy(seen, kind=Stump):
    """A learner that adds to `seen` the row weights of each job that it is given."""

    class Spy(kind):
        def learn(self, job):
            seen.append(job.weights.copy())
            return super().learn(job)

    return Spy()
