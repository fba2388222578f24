"""Log lines on stderr: for a person on a terminal, and JSON anywhere else."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

_logger = logging.getLogger("hedgerow.server")


def info(message: str, **fields: Any) -> None:
    _logger.info(message, extra={"fields": fields})


def warning(message: str, **fields: Any) -> None:
    _logger.warning(message, extra={"fields": fields})


def fault(message: str, error: BaseException, **fields: Any) -> None:
    _logger.error(message, exc_info=error, extra={"fields": fields})


@contextmanager
def faults() -> Iterator[None]:
    """For a thread that must outlive any fault in its work."""
    try:
        yield
    except Exception as error:
        fault("Internal error", error)


def configure() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Readable() if sys.stderr.isatty() else _Json())
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("hedgerow").handlers.clear()
    _logger.setLevel(logging.INFO)
    # It quotes the requests that it cannot parse, and those may hold a token or a caller's values.
    logging.getLogger("aiohttp.server").disabled = True


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "pid": record.process,
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line)


class _Readable(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        fields = getattr(record, "fields", {}).items()
        pairs = (f"{name}={_shown(value)}" for name, value in fields)
        start = f"{self.formatTime(record, '%H:%M:%S')} {record.levelname:<7} {record.message}"
        return "  ".join((start, *pairs))


def _shown(value: object) -> str:
    text = str(value)
    return text if text.isprintable() else ascii(text)
