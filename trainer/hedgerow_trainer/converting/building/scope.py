"""The raw columns of a model, and the view of them that one estimator has."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import nan
from typing import Any, Self

import numpy as np

from hedgerow.arrays import Floats
from hedgerow.errors import quoted
from hedgerow.model import Feature, Reading
from hedgerow.rows import Table
from hedgerow.values.text import as_text, is_missing
from hedgerow_trainer.converting.building.inputs import Input, refusal

BLANK = ""  # the word for a missing value


def word_for(value: Any) -> str:
    return BLANK if is_missing(value) else as_text(value)


@dataclass
class Columns:
    """What is found out about the source's columns while its estimators are visited."""

    names: Sequence[str]
    named: bool  # If they are known by position, even those that nothing reads keep their place.
    rows: Table | None = None  # the user's, under these names
    precision: type[np.floating[Any]] = np.float64  # in which scalers work
    dtypes: Mapping[int, Sequence[Any]] = field(default_factory=dict)  # the rows' pandas categories
    used: set[int] = field(default_factory=set)
    dropped: set[int] = field(default_factory=set)
    categories: dict[int, dict[str, Any]] = field(default_factory=dict)  # the source's, by word
    typed: set[int] = field(default_factory=set)  # those that it wants as pandas categories
    closed: set[int] = field(default_factory=set)  # those in which it knows no unseen category
    missing: dict[int, tuple[str, ...]] = field(default_factory=dict)  # the source's marker
    layouts: list[dict[int, Feature]] = field(default_factory=list)  # each that a learner has read

    def layout(self) -> dict[int, Feature]:
        """The feature for each column that the model takes, by what is known so far."""
        unread = self.dropped - self.used if self.named else ()
        layout = {at: self._feature(at) for at in range(len(self.names)) if at not in unread}
        if self.layouts[-1:] != [layout]:
            self.layouts.append(layout)
        return layout

    def _feature(self, column: int) -> Feature:
        name, missing = self.names[column], self.missing.get(column, ())
        words = tuple(word for word in self.categories.get(column, ()) if word != BLANK)
        return Feature(name, "category" if column in self.categories else "number", words, missing)


@dataclass(frozen=True)
class Scope:
    columns: Columns
    inputs: Sequence[Input]
    classes: int  # of the whole model; 0 in regression
    known: Sequence[int]  # where this estimator's classes stand among those
    reads: Reading  # what its parent reads of it
    member: bool = False  # whether it is one of an ensemble
    sparse: bool = False  # whether its inputs come as a sparse matrix
    readings: int = 0  # in a stack's combiner: how many features come ahead of the raw ones
    raw: bool = True  # whether any raw ones follow

    def taking(self, inputs: Iterable[Input]) -> Self:
        return replace(self, inputs=list(inputs))

    def of_member(self, reads: Reading) -> Self:
        return replace(self, reads=reads, member=True)

    def layout(self) -> dict[int, Feature]:
        """The features that a learner here reads, in order, by column."""
        self.columns.used.update(each.column for each in self.inputs if each.column >= 0)
        layout = {column: Feature("reading") for column in range(-self.readings, 0)}
        layout |= self.columns.layout() if self.raw else {}
        for each in self.inputs:
            if each.codes is None and layout[each.column].kind == "category":
                raise refusal(f"{self.name(each)}, read both as a number and as a category,")
        return layout

    def name(self, of: Input) -> str:
        return f"column {quoted(self.columns.names[of.column])}" if of.column >= 0 else "a reading"

    def declare(self, of: Input, categories: Sequence[Any], typed: bool = False) -> list[str]:
        """Note that an input is read as one of `categories`, and return their words."""
        words = [word_for(category) for category in categories]
        if of.codes is not None:
            return words
        if of.scalings or of.column < 0:
            raise refusal(f"{self.name(of)}, computed and then read as a category,")
        if len({*words}) < len(words) or (BLANK in words and word_for(of.missing) != BLANK):
            raise refusal(
                f"{self.name(of)}, which tells apart values that Hedgerow takes as one,",
                'these are None, NaN and "", or the likes of 1 and "1"',
            )
        if not all(
            word == BLANK or isinstance(category, str | int | float | np.number | np.bool_)
            for word, category in zip(words, categories, strict=True)
        ):
            raise refusal(f"{self.name(of)}, whose categories are neither text nor numbers,")
        self.columns.categories.setdefault(of.column, {}).update(
            zip(words, categories, strict=True)
        )
        self.columns.typed.update([of.column] * typed)
        return words

    def mark_missing(self, marker: object) -> None:
        """Note that this estimator takes a number as missing. The schema then does so for it."""
        if self.member or any(
            each.scalings or each.codes is not None or not is_missing(each.missing)
            for each in self.inputs
        ):
            raise refusal(
                f"XGBoost with missing={marker}, after other steps or inside an ensemble,",
                "set it to NaN, and send missing values",
            )
        self.columns.missing |= {each.column: (as_text(marker),) for each in self.inputs}

    def numbering(self, of: Input, categories: Sequence[Any]) -> Input:
        """An input that comes as pandas categories, and is read as their positions."""
        words = self.declare(of, categories, typed=True)
        return encoded(of, {word: float(code) for code, word in enumerate(words)}, nan)

    def whole(self, of: Input, codes: Sequence[int]) -> Input:
        """An input whose numbers are themselves the codes of categories."""
        if of.codes is not None:
            return of
        codes = sorted({*codes} | (set() if is_missing(of.missing) else {int(of.missing)}))
        coded = encoded(of, dict(zip(self.declare(of, codes), codes, strict=True)), -1.0)
        return replace(coded, missing=of.missing)

    def placed(self, values: Floats, absent: float = 0.0) -> Floats:
        """An estimator's probabilities or scores as the model's, which may have more classes."""
        if not self.classes:
            return values
        if values.shape[1] < len(self.known):  # The one score of two classes is the second's.
            values = np.hstack([np.zeros_like(values), values])
        full = np.full((len(values), self.classes), absent)
        full[:, self.known] = values
        return full if self.classes > 2 else full[:, 1:] - full[:, :1]


def encoded(of: Input, codes: Mapping[str, float], other: float) -> Input:
    """An input after an encoder that gives `codes` to the words it knows, and `other` to others."""
    looked_up = of.mapped(lambda value: codes.get(word_for(value), other))
    return replace(looked_up, codes=codes, other=other) if of.codes is None else looked_up
