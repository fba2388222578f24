"""Options are checked against their annotations, whether they came from Python or a recipe."""

from collections.abc import Hashable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from numbers import Real
from typing import Annotated, Any, cast

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from hedgerow.errors import InputError, quoted
from hedgerow.model.tree import MAX_DEPTH

MAX_LEARNERS = 100_000

Count = Annotated[int, Field(ge=1, lt=2**31)]
Several = Annotated[int, Field(ge=2, lt=2**31)]
Learners = Annotated[int, Field(ge=1, le=MAX_LEARNERS)]
Depth = Annotated[int, Field(ge=1, le=MAX_DEPTH)]
Seed = Annotated[int, Field(ge=0, le=2**63 - 1)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Probability = Annotated[float, Field(ge=0, le=1)]
Fraction = Annotated[float, Field(gt=0, le=1)]
ProperFraction = Annotated[float, Field(gt=0, lt=1)]

_STRICT = ConfigDict(strict=True, allow_inf_nan=False, arbitrary_types_allowed=True)


def check_options(holder: Any) -> None:
    """Raise InputError, with the choices, unless each field of a dataclass fits its annotation."""
    for field in fields(holder):
        if (value := getattr(holder, field.name)) is not field.default:
            try:
                _adapter(cast(Hashable, field.type)).validate_python(_builtin(value))
            except ValidationError as error:
                wants = (each["msg"].removeprefix("Input should be ") for each in error.errors())
                wanted = ", or ".join(dict.fromkeys(wants))
                raise InputError(f"{field.name} must be {wanted}, not {_shown(value)}") from None


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation, config=_STRICT)


def _builtin(value: Any) -> Any:
    """A grid search hands over NumPy's numbers and arrays."""
    if isinstance(value, list | tuple | np.ndarray):
        return tuple(map(_builtin, value))
    if isinstance(value, Mapping):
        return {key: _builtin(item) for key, item in value.items()}
    return value.item() if isinstance(value, np.generic) else value


def _shown(value: Any) -> str:
    """Only text is in quotes, and an estimator has its library, since ours share its name."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_shown, value[:5]))}{', ...' * (len(value) > 5)}]"
    if hasattr(value, "fit") or is_dataclass(value):
        return f"{type(value).__module__.partition('.')[0]}.{type(value).__name__}"
    return str(value) if isinstance(value, Real) else quoted(value)
