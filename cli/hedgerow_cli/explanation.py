"""Why one row got its answer: the score accounted for by feature, and then by learner."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from rich.console import Group, RenderableType
from rich.text import Text

from hedgerow import HedgerowError
from hedgerow.model import Target
from hedgerow.prediction import Breakdown, Prediction
from hedgerow.rows import Column, Times
from hedgerow.rows.columns import cell_at
from hedgerow.values.text import is_missing
from hedgerow.values.times import time_text
from hedgerow_cli.inputs import Opened
from hedgerow_cli.ledger import Entry, Ledger
from hedgerow_cli.terminal import counted, number, plain

_FEATURES = 8
_LEARNERS = 5
_INNER_LEARNERS = 3
_RIVALS = 3  # classes named beside the answer
_STEP = "  "

Row = Mapping[str, Column]


def explanation(model: Opened, row: Row, top: int | None = None) -> RenderableType:
    """`top` is how many features, and learners of each ensemble, get a line of their own."""
    answer = model.predict(row, rules=True)
    # With over two classes there is a score for each, and the answer's is the one to account for.
    score = int(answer.scores[0].argmax())
    signs = _signs(model.schema.target, score)
    return Group(
        *_verdict(model.schema.target, answer),
        "",
        *_by_feature(model, row, score, top or _FEATURES, signs),
        "",
        _heading("By learner", signs),
        *_by_learner(answer, score, top, _STEP),
    )


def _verdict(target: Target, answer: Prediction) -> Iterator[Text]:
    if answer.probabilities is None or answer.label_indices is None:
        yield plain(f"{target.name}: {number(answer.labels[0])}", "bold")
        if answer.labels[0] != answer.scores[0, 0]:
            grows = answer.labels[0] == np.exp(answer.scores[:, 0])[0]
            yield plain(f"The answer is {'exp(score)' if grows else '1 / (1 + exp(-score))'}.")
    else:
        chances, chosen = answer.probabilities[0], answer.label_indices[0]
        rivals = [at for at in np.argsort(-chances, kind="stable") if at != chosen][:_RIVALS]
        others = ", ".join(f"{target.classes[at]} {chances[at]:.3f}" for at in rivals)
        yield Text.assemble(
            plain(f"{target.name}: {target.classes[chosen]}", "bold"),
            plain(f", with probability {chances[chosen]:.3f}" + f" ({others})" * bool(others)),
        )
        if chances[chosen] < chances.max():
            yield plain("The model's threshold decides, and not the larger probability.")
    for feature, _ in answer.warnings:
        yield plain(f"This row's {feature} was never seen in training.", "yellow")


def _signs(target: Target, score: int) -> str:
    match target.classes:
        case ():
            return f"+ raises {target.name}, - lowers it"
        case (first, second):
            return f"+ is for {second}, - is for {first}"
    return f"+ is for {target.classes[score]}, - is against"


def _by_feature(
    model: Opened, row: Row, score: int, top: int, signs: str
) -> Iterator[RenderableType]:
    try:
        answer = model.predict(row, attributions=True)
    except HedgerowError as refusal:  # The learners can still be shown.
        yield _heading("By feature", str(refusal).removesuffix("; ask for a breakdown instead"))
        return
    reasons = answer.attributions
    assert reasons is not None
    entries = [
        Entry(name, amount, _cell(row[name]))
        for name, amount in zip(reasons.features, reasons.values[0, :, score].tolist(), strict=True)
    ]
    largest, rest = _parted(entries, top, "feature")
    baseline = Entry("baseline", reasons.baseline[score])
    yield _heading("By feature", signs)
    yield Ledger(largest, [*rest, baseline], Entry("score", answer.scores[0, score]), _STEP)


def _by_learner(
    answer: Prediction, score: int, top: int | None, indent: str
) -> Iterator[RenderableType]:
    """An ensemble's learners and then, further in, those of each ensemble among them."""
    breakdown = answer.breakdown
    assert breakdown is not None
    usual = _LEARNERS if indent == _STEP else _INNER_LEARNERS
    largest, rest = _parted(list(_learners(answer, breakdown, score)), top or usual, "learner")
    bias = [Entry("bias", breakdown.bias[score])] if breakdown.bias[score] else []
    yield Ledger(largest, [*rest, *bias], Entry("score", answer.scores[0, score]), indent)
    # A member that is no learner of the breakdown is one that a stack's combiner read.
    unnamed = set(breakdown.learners) - {entry.name for entry in largest}
    for name, member in breakdown.members.items():
        if len(member) and name not in unnamed:
            yield ""
            yield _heading(f"{indent}Inside {name}", f"it answers {_outcome(member)}")
            yield from _by_learner(member, score, top, indent + _STEP)


def _learners(answer: Prediction, breakdown: Breakdown, score: int) -> Iterator[Entry]:
    assert breakdown.rules is not None
    amounts, votes = breakdown.contributions[0, :, score].tolist(), breakdown.votes[0].tolist()
    for name, amount, vote, rule in zip(
        breakdown.learners, amounts, votes, breakdown.rules[0], strict=True
    ):
        if answer.classes is None:
            said = f"says {number(vote)}"
        elif vote >= 0:
            said = f"says {answer.classes[vote]}"
        else:  # A stack's own features have no vote, and neither has a stage that was not reached.
            said = "" if amount else "not asked"
        yield Entry(name, amount, said, rule)


def _parted(entries: Sequence[Entry], top: int, noun: str) -> tuple[list[Entry], list[Entry]]:
    """The largest entries, and one that sums any others.

    A forest's trees often tie. Then those that side with the majority, by the shortest rule, lead.
    """
    lean = sum(entry.amount for entry in entries)
    ranked = sorted(
        entries, key=lambda each: (-abs(each.amount), each.amount * lean < 0, len(each.rule))
    )
    if len(ranked) <= top:
        return ranked, []
    largest = [entry for entry in ranked[:top] if entry.amount] or ranked[:1]
    others = [entry.amount for entry in ranked[len(largest) :]]
    return largest, [Entry(counted(len(others), f"other {noun}"), sum(others))]


def _outcome(answer: Prediction) -> str:
    if answer.probabilities is None:
        return number(answer.labels[0])
    return f"{answer.labels[0]}, with probability {answer.probabilities.max():.3f}"


def _cell(column: Column) -> str:
    if is_missing(value := cell_at(column, 0)) or isinstance(value, str):
        return "(missing)" if is_missing(value) or not value.strip() else value.strip()
    return (isinstance(column, Times) and time_text(value)) or f"{value:.15g}"


def _heading(title: str, remark: str) -> Text:
    return Text.assemble(plain(title, "bold"), plain(f": {remark}"))
