"""A sheet of a spreadsheet, whose cells are written out as text."""

from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
    load_workbook,
)

from hedgerow.errors import InputError, quoted
from hedgerow.rows.tables import loosely
from hedgerow.values.text import as_text
from hedgerow_trainer.tables.files.archive import check_formulas
from hedgerow_trainer.tables.files.layout import Record, find_layout, first_records
from hedgerow_trainer.tables.files.source import Source
from hedgerow_trainer.tables.options import ReadOptions
from hedgerow_trainer.tables.sheet import BATCH_CELLS, Batch, Sheet


def workbook_sheet(source: Source, options: ReadOptions, expected: Collection[str]) -> Sheet:
    page = _choose(source, options.sheet, expected)
    check_formulas(source, page.name)

    def batches(first: int) -> Iterator[Batch]:
        rest = _records(page, first)
        while some := list(islice(rest, BATCH_CELLS // len(layout.header))):
            yield layout.batch(some)

    head = first_records(_records(page))
    layout = find_layout(source.label, "row", head, options, expected)
    rows = islice(_rows(page), head[-1].line)
    typed = {at for row in rows for at, cell in enumerate(row) if type(cell) is float and cell % 1}
    return Sheet(source.label, layout.header, lambda: layout.batches(batches), "row", typed=typed)


def _rows(page: CalamineSheet) -> Iterator[Any]:
    return page.iter_rows(preserve_errors=True)


def _records(page: CalamineSheet, first: int = 1) -> Iterator[Record]:
    rows = islice(enumerate(_rows(page), 1), first - 1, None)
    return (Record(number, list(map(_text, row))) for number, row in rows)


def _text(cell: object) -> str:
    return cell.value if isinstance(cell, CellError) else as_text(cell)


def _choose(source: Source, name: str | None, expected: Collection[str]) -> CalamineSheet:
    """The sheet of that name, or else the only visible one that could be the table."""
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
    if name is None and len(fits := [each for each in pages if _names(each, expected)]) == 1:
        return fits[0]
    if len(pages) > 1 or name not in (None, pages[0].name):
        names = ", ".join(quoted(page.name) for page in pages)
        raise InputError(f"{source.label} has data in the sheets {names}; choose one with --sheet")
    return pages[0]


def _names(page: CalamineSheet, columns: Collection[str]) -> bool:
    """Whether one of the first rows names all of these columns."""
    wanted = {loosely(name) for name in columns}
    rows = ({loosely(cell) for cell in record.cells} for record in first_records(_records(page)))
    return not any(map(str.isdigit, wanted)) and any(wanted <= row for row in rows)
