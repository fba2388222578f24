"""What `--require` takes: a bound on one held-out metric."""

import operator
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from hedgerow.errors import InputError, quoted

METRICS = ("accuracy", "log_loss", "precision", "recall", "roc_auc", "pr_auc", "rmse", "mae", "r2")

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_REQUIREMENT = re.compile(r"\s*(\w+)\s*([<>]=?)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*")


class Requirement(NamedTuple):
    metric: str
    comparison: str
    bound: float

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _REQUIREMENT.fullmatch(text)):
            raise InputError(
                f"a requirement looks like 'pr_auc>=0.6', in quotes, but this is {quoted(text)}"
            )
        if match[1] not in METRICS:
            raise InputError(f"{quoted(match[1])} is no metric; choose from {', '.join(METRICS)}")
        return cls(match[1], match[2], float(match[3]))

    def __str__(self) -> str:
        return f"{self.metric}{self.comparison}{self.bound:g}"

    def check(self, found: Mapping[str, Any]) -> None:
        """Raise InputError unless the metrics meet this."""
        if found.get("source") == "training":
            raise InputError(f"{self} cannot be checked: the table is too small to hold rows out")
        if self.metric not in found:
            choices = ", ".join(metric for metric in METRICS if metric in found)
            raise InputError(f"this model has no {self.metric}; its metrics are {choices}")
        value = found[self.metric]
        if value is None or not _COMPARISONS[self.comparison](value, self.bound):
            shown = "undefined" if value is None else f"{value:.6g}"
            raise InputError(
                f"the model misses {self}: its {self.metric} is {shown} "
                f"on {found['rows']:,} rows that it did not learn from"
            )
