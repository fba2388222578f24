"""How every kernel is compiled: without the GIL, on first use, and cached on disk.

Kernels check nothing. Models are checked when they are read, and rows when they are encoded.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba import extending
from numba.core import event

from hedgerow.engine.compiling import Cache, HelperCompiler

_Function = TypeVar("_Function", bound=Callable[..., Any])

_COMMON: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_INLINED: dict[str, Any] = _COMMON | {
    "no_cpython_wrapper": True,
    "forceinline": True,
    "pipeline_class": HelperCompiler,
}
_BARE: dict[str, Any] = _INLINED | {"_nrt": False}


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls."""
    compiled: Any = numba.njit(nogil=True, **_COMMON)(function)
    with suppress(RuntimeError):  # No folder is writable, so each process compiles for itself.
        compiled._cache = Cache(function)
    return cast(_Function, compiled)


def helper(function: _Function) -> _Function:
    """Compile a function that only kernels call. It is cached as a part of each of them."""
    return cast(_Function, numba.njit(**_INLINED)(function))


def bare(function: _Function) -> _Function:
    """A helper that neither makes nor returns an array, and so need not count references."""
    return cast(_Function, numba.njit(**_BARE)(function))


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Define an operation in LLVM's terms. It is called without its first parameter."""
    return cast(Callable[..., Any], extending.intrinsic(definition))


class _Notice(event.Listener):
    """Explains the wait, the first time that a kernel is not in the cache."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].__module__.startswith("hedgerow"):
            self.said = True
            logging.getLogger("hedgerow").warning(
                "Compiling kernels for this processor. This happens once for each install."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Notice())
