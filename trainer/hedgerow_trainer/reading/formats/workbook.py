"""A sheet of a spreadsheet, whose cells are written out as text that has only one reading."""

from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any
from zipfile import ZipFile, is_zipfile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
    load_workbook,
)

from hedgerow.errors import InputError, quoted
from hedgerow.rows import spell
from hedgerow_trainer.reading.formats.layout import HEAD_ROWS, Record, find_layout
from hedgerow_trainer.reading.formats.source import Source
from hedgerow_trainer.reading.options import Options
from hedgerow_trainer.reading.sheet import BATCH_CELLS, Batch, Sheet

MAX_UNZIPPED = 4 << 30


def workbook_sheet(source: Source, options: Options, expected: Collection[str]) -> Sheet:
    page = _choose(source, options.sheet)

    def records(first: int = 1) -> Iterator[Record]:
        cells: Iterator[Any] = page.iter_rows(preserve_errors=True)
        rows = islice(enumerate(cells, 1), first - 1, None)
        return (Record(number, list(map(_text, row))) for number, row in rows)

    def batches(first: int) -> Iterator[Batch]:
        rest = records(first)
        while some := list(islice(rest, BATCH_CELLS // len(layout.header))):
            yield layout.batch(some)

    head = list(islice((record for record in records() if record.filled), HEAD_ROWS))
    layout = find_layout(source.label, "row", head, options, expected)
    return Sheet(source.label, layout.header, lambda: layout.batches(batches), "row")


def _text(cell: object) -> str:
    return cell.value if isinstance(cell, CellError) else spell(cell)


def _choose(source: Source, name: str | None) -> CalamineSheet:
    """The sheet of that name, or else the only visible one that holds anything."""
    _check_size(source)
    try:
        with source.binary() as stream, load_workbook(stream) as book:
            shown = SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible
            titles = [
                each.name for each in book.sheets_metadata if (each.typ, each.visible) == shown
            ]
            pages = [
                book.get_sheet_by_name(title, load_merged_cells=False)
                for title in ([name] if name in book.sheet_names else titles)
            ]
    except CalamineError as error:
        raise InputError(f"{source.label} cannot be read as a workbook: {error}") from None
    pages = [page for page in pages if page.height]
    if not pages:
        raise InputError(f"{source.label} is empty")
    if len(pages) > 1 or name not in (None, pages[0].name):
        names = ", ".join(quoted(page.name) for page in pages)
        raise InputError(f"{source.label} has data in the sheets {names}; choose one with --sheet")
    return pages[0]


def _check_size(source: Source) -> None:
    """A workbook is read whole, so a small file must not swell past what memory can hold."""
    if is_zipfile(source.path):
        with ZipFile(source.path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNZIPPED:
                raise InputError(
                    f"{source.label} unzips to more than the limit of {MAX_UNZIPPED >> 30} GiB; "
                    "save the table as CSV"
                )
