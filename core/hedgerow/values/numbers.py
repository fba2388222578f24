"""Numbers as people write them: `1234.5`, `$1,234.50`, `1.234,5 EUR`, `(12)` or `12%`.

A duration, such as `0 days 01:30:00` or `PT90M`, is its number of seconds.
"""

import re
from math import nan

DECIMALS = ("point", "comma")
NUMERAL = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)
AMBIGUOUS = r"-?[1-9]\d{0,2}[.,]\d{3}"  # Its mark may be a decimal one, or part the thousands.

_SWAP_MARKS = str.maketrans(".,", ",.")
_TYPOGRAPHY = str.maketrans("\xa0\u2009\u202f\u2019\u2212", "   '-")
_UNIT = "(?:(?:(?:US|R|A|C)?[$\xa2-\xa5\u0e3f\u20a0-\u20c0\uffe0-\uffe6]|%|USD|EUR|GBP|CHF) *)?"
_WHOLE = r"\d+|[1-9]\d{0,2}(?:[, ']\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}"  # India's too
_DIGITS = rf"(?:(?:{_WHOLE})(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_DRESSED = re.compile(rf"([-+(]?) ?{_UNIT}([-+(]?)({_DIGITS}) *{_UNIT}([-)]?) ?{_UNIT}", re.ASCII)
AMOUNT = rf"-?{_UNIT}(?:{_WHOLE})(?:\.\d+)? ?{_UNIT}"  # It means just its sign, digits and point.
_SIGNS = {"": 1, "+": 1, "-": -1, "()": -1}
_SECONDS = r"(\d{1,15}(?:\.\d+)?)"
_DURATION = re.compile(rf"()(?:(-?\d{{1,9}}) days?,? ?\+?)?(?:(\d{{1,9}}):(\d\d):{_SECONDS})?")
_ISO_DURATION = re.compile(rf"(-?)P(?:(-?\d+)D)?T(?=\d)(?:(\d+)H)?(?:(\d+)M)?(?:{_SECONDS}S)?")


def parse_number(text: str, decimal: str = "point") -> float:
    """The number that unpadded text is under this decimal mark, or else NaN."""
    marked = text.translate(_SWAP_MARKS) if decimal == "comma" else text
    if found := _DRESSED.fullmatch(marked if text.isascii() else marked.translate(_TYPOGRAPHY)):
        before, inside, digits, after = found.groups()
        size = float(digits.replace(",", "").replace(" ", "").replace("'", ""))
        return _SIGNS.get(before + inside + after, nan) * size
    return parse_duration(text)


def parse_duration(text: str) -> float:
    if not (found := text and (_DURATION.fullmatch(text) or _ISO_DURATION.fullmatch(text))):
        return nan
    days, hours, minutes, seconds = (float(part or 0) for part in found.groups()[1:])
    micros = (86400 * days + 3600 * hours + 60 * minutes) * 1e6 + round(seconds * 1e6)
    return micros / (-1e6 if found[1] else 1e6)
