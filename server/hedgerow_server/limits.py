"""What a call will cost, known before any work is done, and the limits that it may pass."""

from typing import NamedTuple

from hedgerow.engine.predictor import Predictor
from hedgerow_proto.errors import OverloadedError, TooLargeError
from hedgerow_proto.requests import Extras
from hedgerow_server.settings import Settings

_LIGHT_STEPS = 150_000  # A call of more would keep the others on an event loop waiting.
_STEPS_A_RULE_BYTE = 50


class Estimate(NamedTuple):
    """For one row of a model with some options. A step is about a nanosecond."""

    answer_bytes: int
    attribution_steps: int
    steps: float
    max_rows: int
    light_rows: int  # A call of up to so many is answered on the event loop.


def estimate(predictor: Predictor, options: Extras, settings: Settings) -> Estimate:
    answer_bytes = max(1, predictor.answer_bytes(*options))
    attribution_steps = max(1, predictor.attribution_cost) if options.attributions else 0
    steps = predictor.scoring_cost + attribution_steps + answer_bytes
    if options.top:  # The top is cut from a whole breakdown.
        steps += predictor.answer_bytes(breakdown=True) / 4
    if options.rules:
        steps += answer_bytes * _STEPS_A_RULE_BYTE
    max_rows = min(settings.max_rows, settings.max_answer_bytes // answer_bytes)
    if attribution_steps:
        max_rows = min(max_rows, settings.max_attribution_steps // attribution_steps)
    # One rule can take milliseconds, where a split lists thousands of categories.
    light_rows = -1 if options.rules else min(max_rows, int(_LIGHT_STEPS / steps))
    return Estimate(answer_bytes, attribution_steps, steps, max_rows, light_rows)


def require_rows(size: int, row: Estimate, settings: Settings) -> None:
    if size <= row.max_rows:
        return
    if size > settings.max_rows:
        raise too_large(f"the call has {size:,} rows", "max-rows", settings.max_rows, row.max_rows)
    if size * row.answer_bytes > settings.max_answer_bytes:
        found = f"the answer would have {size * row.answer_bytes:,} bytes"
        raise too_large(found, "max-answer-bytes", settings.max_answer_bytes, row.max_rows)
    found = f"the attributions would take {size * row.attribution_steps:,} steps"
    raise too_large(found, "max-attribution-steps", settings.max_attribution_steps, row.max_rows)


def require_request_bytes(size: int, settings: Settings) -> None:
    if size > (limit := settings.max_request_bytes):
        raise too_large(f"the request has at least {size:,} bytes", "max-request-bytes", limit)


def too_large(found: str, limit: str, size: int, max_rows: int | None = None) -> TooLargeError:
    return TooLargeError(f"{found}, and the limit is {size:,} (--{limit})", limit, max_rows)


def overloaded(limit: str, size: int, what: str) -> OverloadedError:
    message = f"the server has its limit of {size:,} {what} (--{limit}); try again later"
    return OverloadedError(message, limit)
