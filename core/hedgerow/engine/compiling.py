"""The two places where Hedgerow changes how Numba works. Both reach into its internals.

pyproject.toml therefore bounds Numba's version, and tests/core/engine/test_jit.py checks each.
"""

# mypy: allow-untyped-calls

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from inspect import getfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from numba.core import caching, codegen, compiler
from numba.core.runtime.nrt import rtsys

_SHARED_KERNELS = Path(__file__).with_name("kernels")


class _Unfinished(codegen.JITCodeLibrary):
    """Code that stays LLVM's IR, for a kernel to link in."""

    codegen: Any = SimpleNamespace(set_env=lambda *_: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class HelperCompiler(compiler.Compiler):
    """Makes no machine code of a helper, since kernels inline it. That halves the first wait."""

    def __init__(self, typing: Any, target: Any, library: Any, *rest: Any) -> None:
        super().__init__(typing, target, _Unfinished(target.codegen(), "helper"), *rest)


class _ChosenFolder(caching.UserProvidedCacheLocator):
    """NUMBA_CACHE_DIR, even if it is read-only, as in a container."""

    def ensure_cache_path(self) -> None:
        with suppress(OSError):
            super().ensure_cache_path()


class _Locations(caching.CompileResultCacheImpl):
    _locator_classes: Any = (
        _ChosenFolder,
        caching.InTreeCacheLocator,
        caching.UserWideCacheLocator,
    )


class Cache(caching.FunctionCache):
    """A kernel's compiled code on disk. It goes stale when a helper's file changes, too."""

    _impl_class = _Locations

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        folder = Path(getfile(function)).parent
        # Numba compares this before it unpickles the index, which may name types that are gone.
        self._cache_file._version += _digest(folder) + _digest(_SHARED_KERNELS)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)  # Numba would ready its whole compiler, for 0.4 s.
        found = self._load_overload(sig, target_context)
        # Two processes that save different signatures at once can cross the index.
        return found if found and found.signature.args == tuple(sig) else None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


@cache
def _digest(folder: Path) -> str:
    return sha256(b"".join(file.read_bytes() for file in sorted(folder.glob("*.py")))).hexdigest()
