"""Weka's ARFF: a list of attributes, and then rows of values between commas."""

import re
from collections.abc import Iterator
from itertools import islice

from hedgerow.errors import InputError
from hedgerow_trainer.tables.files.layout import Layout, Record
from hedgerow_trainer.tables.files.source import Source
from hedgerow_trainer.tables.sheet import BATCH_CELLS, Batch, LineError, Sheet

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_VALUE = re.compile(rf"\s*({_QUOTED}|[^,]*)\s*,")


def arff_sheet(source: Source, encoding: str) -> Sheet:
    """A nominal attribute is a category, even if its values are numbers."""

    def lines() -> Iterator[tuple[int, str]]:
        with source.text(encoding) as stream:
            texts = map(str.strip, iter(lambda: source.lines(stream, 0), ""))
            yield from (each for each in enumerate(texts, 1) if each[1][:1] not in ("", "%"))

    def record(line: int, text: str) -> Record:
        if text.startswith("{"):
            raise LineError(source.label, line, "sparse ARFF is not read; save every value")
        return Record(line, list(map(_unquoted, _VALUE.findall(text + ","))))

    def batches() -> Iterator[Batch]:
        records = (record(line, text) for line, text in lines() if line > start)
        while some := list(islice(records, BATCH_CELLS // len(names))):
            batch = Layout(source.label, "line", names, start).batch(some)
            columns = zip(batch.columns, nominal, strict=True)
            yield Batch(
                [c.dictionary_encode() if coded else c for c, coded in columns], batch.lines
            )

    names, nominal = [], []
    for start, text in lines():  # noqa: B007
        if found := _ATTRIBUTE.fullmatch(text):
            names.append(_unquoted(found[1]))
            nominal.append(found[2].startswith("{"))
        elif text.lower().startswith("@data") and names:
            return Sheet(source.label, names, batches, typed=range(len(names)))
    raise InputError(f"{source.label} is ARFF, but lacks its @attribute or @data lines")


def _unquoted(value: str) -> str:
    if re.fullmatch(_QUOTED, value):
        return re.sub(r"\\(.)", r"\1", value[1:-1])
    return "" if value.strip() == "?" else value
