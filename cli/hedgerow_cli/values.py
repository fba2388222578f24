"""Numbers and times, as a person would write them."""

import numpy as np


def number(value: float) -> str:
    """Six digits, or all that come before the point."""
    return f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:,.6g}"


def moment(seconds: float) -> str:
    """A date in UTC, and the time of day unless that is midnight."""
    if abs(seconds) > 1e15:  # beyond any calendar
        return number(seconds)
    return str(np.datetime64(round(seconds), "s")).replace("T", " ").removesuffix(" 00:00:00")
