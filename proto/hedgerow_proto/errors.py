"""The ways in which a call fails, and the one map between them and status codes."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import quote, unquote

from grpc import StatusCode

from hedgerow.errors import HedgerowError, InputError, ModelFileError, ModelNotFoundError
from hedgerow_proto.messages import Message, v1

_LIMIT = "hedgerow-limit"
_MAX_ROWS = "hedgerow-max-rows"
_ROW, _ROW_AT, _COLUMN = "hedgerow-row", "hedgerow-row-at", "hedgerow-column"
_LONGEST_COLUMN = 1000  # characters, once escaped
_LONGEST_MESSAGE = 2000  # bytes; escaping can triple them, and gRPC allows a status 8 KB


class LimitError(HedgerowError):
    """A call was refused at `limit`, which is the name of a server's option."""

    def __init__(self, message: str, limit: str = "") -> None:
        super().__init__(message)
        self.limit = limit


class OverloadedError(LimitError):
    """The server is full. The same call may succeed later."""


class TooLargeError(LimitError):
    """The call is too large. One of `max_rows` rows would fit, if that is known."""

    def __init__(self, message: str, limit: str = "", max_rows: int | None = None) -> None:
        super().__init__(message, limit)
        self.max_rows = max_rows


class DeadlineError(HedgerowError, TimeoutError):
    """The deadline passed, or the caller left, before the answer was ready."""


class UnavailableError(HedgerowError, ConnectionError):
    """No server could be reached, or the one that was is stopping or not ready."""


class AuthenticationError(HedgerowError):
    """The token or the client's certificate is absent or wrong."""


class ServerError(HedgerowError):
    """A fault in the server. The message has the id under which its log tells the rest."""


class Status(NamedTuple):
    grpc: StatusCode
    http: HTTPStatus


_STATUSES: dict[type[HedgerowError], Status] = {
    InputError: Status(StatusCode.INVALID_ARGUMENT, HTTPStatus.BAD_REQUEST),
    AuthenticationError: Status(StatusCode.UNAUTHENTICATED, HTTPStatus.UNAUTHORIZED),
    ModelNotFoundError: Status(StatusCode.NOT_FOUND, HTTPStatus.NOT_FOUND),
    ModelFileError: Status(StatusCode.FAILED_PRECONDITION, HTTPStatus.CONFLICT),
    OverloadedError: Status(StatusCode.RESOURCE_EXHAUSTED, HTTPStatus.TOO_MANY_REQUESTS),
    TooLargeError: Status(StatusCode.RESOURCE_EXHAUSTED, HTTPStatus.REQUEST_ENTITY_TOO_LARGE),
    DeadlineError: Status(StatusCode.DEADLINE_EXCEEDED, HTTPStatus.GATEWAY_TIMEOUT),
    UnavailableError: Status(StatusCode.UNAVAILABLE, HTTPStatus.SERVICE_UNAVAILABLE),
    ServerError: Status(StatusCode.INTERNAL, HTTPStatus.INTERNAL_SERVER_ERROR),
}
_KINDS = {status.grpc: kind for kind, status in _STATUSES.items()} | {
    StatusCode.CANCELLED: UnavailableError,  # from a server that is stopping
    StatusCode.UNKNOWN: UnavailableError,  # from a connection that broke in mid-call
}
_CODES = {code.value[0]: code for code in StatusCode}


class Failure(NamedTuple):
    """An error as gRPC carries it. `details` travel as trailing metadata."""

    code: StatusCode
    message: str
    details: Mapping[str, str]


def status_of(error: HedgerowError) -> Status:
    known = (_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES)
    return next(known, _STATUSES[ServerError])


def failure_of(error: HedgerowError) -> Failure:
    details = {_LIMIT: error.limit} if isinstance(error, LimitError) else {}
    if isinstance(error, TooLargeError):
        details[_MAX_ROWS] = "" if error.max_rows is None else str(error.max_rows)
    if isinstance(error, InputError) and error.row is not None:
        details |= {_ROW: str(error.row), _ROW_AT: str(error.row_at)}
        if 0 < len(column := quote(error.column or "", errors="replace")) <= _LONGEST_COLUMN:
            details[_COLUMN] = column
    message = str(error).encode(errors="replace")[:_LONGEST_MESSAGE].decode(errors="ignore")
    return Failure(status_of(error).grpc, message, details)


def error_of(failure: Failure) -> HedgerowError:
    code, message, details = failure
    if _ROW in details:
        error = InputError(message)
        error.row, error.row_at = int(details[_ROW]), int(details[_ROW_AT])
        error.column = unquote(details.get(_COLUMN, "")) or None
        return error
    if code is not StatusCode.RESOURCE_EXHAUSTED:
        return _KINDS.get(code, ServerError)(message)
    if _MAX_ROWS in details:
        fitting = details[_MAX_ROWS]
        return TooLargeError(message, details[_LIMIT], int(fitting) if fitting else None)
    if "larger than max" in message:  # gRPC itself refused it, before the server could.
        return TooLargeError(f"{message}; the limit is --max-request-bytes", "max-request-bytes")
    return OverloadedError(message, details.get(_LIMIT, ""))


def write_failure(error: HedgerowError) -> Message:
    code, message, details = failure_of(error)
    return v1.Failure(code=code.value[0], message=message, details=details)


def read_failure(message: Message) -> HedgerowError:
    return error_of(Failure(_CODES[message.code], message.message, message.details))
