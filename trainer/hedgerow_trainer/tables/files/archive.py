"""Zip archives: a zipped table, and the faults of a workbook that its reader would not report."""

import re
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp
from xml.etree.ElementTree import fromstring
from zipfile import BadZipFile, ZipFile

from hedgerow.errors import InputError, all_quoted
from hedgerow_trainer.tables.files.source import Source

MAX_UNZIPPED = 4 << 30

_NO_TABLE = re.compile(r"(^|/)(\.|__MACOSX|readme|licen[cs]e)|(/|\.zip|\.pdf)$", re.IGNORECASE)
# A formula whose result is empty text has the type t="str", and so does not match.
_FORMULA = r'<c r="(\w+)"(?: s="\d+")?><f\b[^>]*>[^<]*</f>'
_NO_VALUE = r"(?:<v ?/>|<v></v>)?</c>"
_ZERO = r"<v>0</v>"


def unzipped(source: Source) -> Source | None:
    """The one table in an archive, or None for a workbook. Neither may swell past a limit."""
    with suppress(BadZipFile), ZipFile(source.path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNZIPPED:
            raise InputError(
                f"{source.label} unzips to more than the limit of {MAX_UNZIPPED >> 30} GiB; "
                "save the table as CSV"
            )
        if any(name.endswith(".xml") for name in archive.namelist()):
            return None
        if len(names := [name for name in archive.namelist() if not _NO_TABLE.search(name)]) != 1:
            raise InputError(
                f"{source.label} must hold one table, but has {all_quoted(names) or 'none'}"
            )
        try:
            return replace(
                source, path=Path(archive.extract(names[0], mkdtemp(dir=source.scratch)))
            )
        except (BadZipFile, RuntimeError, zlib.error) as error:  # It is damaged or encrypted.
            raise InputError(f"{source.label} cannot be unzipped: {error}") from None
    return None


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
