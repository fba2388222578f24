"""Faults that show in a workbook's zip archive, and that its reader would not report."""

import re
from contextlib import suppress
from xml.etree.ElementTree import fromstring
from zipfile import BadZipFile, ZipFile

from hedgerow.errors import InputError
from hedgerow_trainer.reading.formats.source import Source

MAX_UNZIPPED = 4 << 30

# A formula whose result is empty text has the type t="str", and so does not match.
_FORMULA = r'<c r="(\w+)"(?: s="\d+")?><f\b[^>]*>[^<]*</f>'
_NO_VALUE = r"(?:<v ?/>|<v></v>)?</c>"
_ZERO = r"<v>0</v>"


def check_archive(source: Source) -> None:
    """A workbook is read whole, so a small file must not swell past what memory can hold."""
    with suppress(BadZipFile), ZipFile(source.path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNZIPPED:
            raise InputError(
                f"{source.label} unzips to more than the limit of {MAX_UNZIPPED >> 30} GiB; "
                "save the table as CSV"
            )
        if not any(name.endswith(".xml") for name in archive.namelist()):
            raise InputError(f"{source.label} is a zip archive; unzip the table first")


def check_formulas(source: Source, title: str) -> None:
    """A program that cannot work formulas out saves them with no value, or with 0."""
    with suppress(BadZipFile, KeyError), ZipFile(source.path) as archive:  # if it is xlsx
        book = archive.read("xl/workbook.xml")
        cells = archive.read(_parts(book, archive.read("xl/_rels/workbook.xml.rels"))[title])
        stale = b'fullCalcOnLoad="1"' in book
        values = f"(?:{_NO_VALUE}|{_ZERO})" if stale else _NO_VALUE
        if b"</f>" in cells and (found := re.search((_FORMULA + values).encode(), cells)):
            raise InputError(
                f"{source.label}: the formula in cell {found[1].decode()} has no saved value. "
                "Open the workbook in a spreadsheet program, and save it again."
            )


def _parts(book: bytes, links: bytes) -> dict[str, str]:
    """Where each sheet is in the archive, by its title."""
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in fromstring(links)}
    return {
        sheet.attrib["name"]: "xl/" + targets[value].removeprefix("/xl/")
        for sheet in fromstring(book).iterfind(".//{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id")
    }
