"""Numbers as people write them: `1234.5`, `$1,234.50`, `1.234,5 EUR`, `(12)` or `12%`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hedgerow.arrays import Floats, Ints
from hedgerow_trainer.reading.meaning.cells import Notation, attempt, floats, matches

_UNIT = r"(?:(?:(?:US|R|A|C)?\p{Sc}|%|USD|EUR|GBP|CHF) ?)?"
_BETWEEN = r"[, '\x{2019}]"
_WHOLE = rf"\d+|[1-9]\d{{0,2}}(?:{_BETWEEN}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}"  # India's too
_DRESSED = (
    rf"^(?P<before>[-+(]? ?{_UNIT}[-+(]?)"
    rf"(?P<digits>(?:(?:{_WHOLE})(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)"
    rf" ?(?P<after>{_UNIT}[-)]? ?{_UNIT})$"
)


def _parse(cells: pa.Array, decimal: str) -> Floats:
    if decimal == "comma":
        cells = swap_marks(cells)
    if (plain := attempt(cells, pa.float64())) is not None:
        return floats(plain)
    coded = cells.dictionary_encode()
    values = np.append(_parse_dressed(coded.dictionary), np.nan)
    indices: Ints = coded.indices.fill_null(-1).to_numpy()
    return values.take(indices)


def swap_marks(cells: pa.Array) -> pa.Array:
    """The cells with a point for each comma, and a comma for each point."""
    valid, offsets, data = cells.buffers()
    swapped = pa.py_buffer(bytes(data or b"").translate(bytes.maketrans(b".,", b",.")))
    return pa.Array.from_buffers(
        cells.type, len(cells), [valid, offsets, swapped], offset=cells.offset
    )


def _parse_dressed(cells: pa.Array) -> Floats:
    cells = pc.replace_substring_regex(cells, r"\p{Zs}+", " ")
    cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    before, digits, after = pc.extract_regex(cells, _DRESSED).flatten()
    values = floats(pc.replace_substring_regex(digits, _BETWEEN, ""))
    signs = pc.replace_substring_regex(
        pc.binary_join_element_wise(before, after, ""), "[^-+()]", ""
    )
    negative, positive = matches(signs, r"^(-|\(\))$"), matches(signs, r"^\+?$")
    return np.select([negative, positive], [-values, values], np.nan)


def _usual(cell: str, separator: str) -> tuple[str, ...]:
    """Semicolons come from countries that write a decimal comma, and tabs from anywhere."""
    english = separator == "," or "$" in cell or "£" in cell
    return ("point",) if english or (separator != ";" and "," not in cell) else ()


NUMBERS = Notation("numbers", "decimal", ("point", "comma"), _parse, "[.,]", _usual)
