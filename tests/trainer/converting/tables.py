"""Generated tables, rows that are hard on a conversion, and what it means to agree."""

import numpy as np
import pandas as pd

from hedgerow_trainer import convert

NUMBERS = ["tenths", "signed", "large", "tiny"]
TEXTS = ["colour", "size"]
_LEVELS = {
    "tenths": np.arange(11) / 10,
    "signed": np.arange(-3.0, 4),
    "large": 20240125.0 + np.arange(8),
    "tiny": np.array([-1e-3, 0, 1e-9, 1e-6, 1e-3, 0.5]),
}
_WORDS = {"colour": ["red", "green", "blue", "sea green", "black"], "size": ["S", "M", "L"]}


def table(seed, classes, gaps=False, text=False, rows=240):
    """Features and a target that depends on each of them. `classes` is 0 for a number."""
    random = np.random.default_rng(seed)
    x, signal = pd.DataFrame(), random.normal(size=rows) / 2
    for name, levels in (_LEVELS | (_WORDS if text else {})).items():
        chances = random.dirichlet(np.full(len(levels), 3))
        picks = random.choice(len(levels), rows, p=chances)
        missing = (random.random(rows) < 0.15) & gaps & (name not in ("signed", "size"))
        x[name] = pd.Series(np.array(levels)[picks]).mask(missing)
        signal += random.normal(size=len(levels) + 1)[np.where(missing, -1, picks)]
    if not classes:
        return x, np.exp(signal / 3)
    return x, np.digitize(signal, np.quantile(signal, np.arange(1, classes) / classes))


def hard_rows(x, seed, gaps=False, unseen=False, rows=600):
    """Training values and the midpoints between them, with their neighbours in both precisions."""
    random, hard = np.random.default_rng(seed + 1), pd.DataFrame()
    for name in x:
        if name in TEXTS:
            values = np.array(_WORDS[name] + ["new"] * unseen, object)
        else:
            marks = [_LEVELS[name], np.float32(_LEVELS[name]).astype(float)]
            marks = np.concatenate([(each[:, None] / 2 + each / 2).ravel() for each in marks])
            beside = [
                np.nextafter(each[each != 0], side)
                for each in (marks, np.float32(marks))
                for side in (-np.inf, np.inf)
            ]
            values = np.concatenate([marks, *beside])
        column = pd.Series(random.choice(values, rows))
        hard[name] = column.mask((random.random(rows) < 0.1) & gaps)
    return hard


def assert_agrees(model, source, rows):
    answer, labels = model.predict(rows), source.predict(rows)
    if answer.probabilities is None:
        np.testing.assert_allclose(answer.labels, labels, rtol=1e-5, atol=1e-5)
        return
    if hasattr(source, "predict_proba"):
        np.testing.assert_allclose(answer.probabilities, source.predict_proba(rows), 0, 1e-5)
    best = np.sort(answer.probabilities, axis=1)
    clear = best[:, -1] - best[:, -2] > 1e-6
    assert clear.mean() > 0.5
    np.testing.assert_array_equal(answer.labels[clear], labels[clear])


def converted(source, rows):
    model = convert(source)
    assert_agrees(model, source, rows)
    return model
