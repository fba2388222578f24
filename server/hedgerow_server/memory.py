"""Keeping a worker's size near what it really holds, where the C library is glibc."""

import ctypes
from contextlib import suppress

_M_ARENA_MAX = -8


def use_one_heap() -> None:
    """Else each of many heaps creeps up to the largest call that any of its threads has served."""
    with suppress(AttributeError):
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def give_back() -> None:
    """Loading a model takes several times its size for a moment, which the heap would keep."""
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
