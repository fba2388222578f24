"""Ensemble models as plain data, their file format, and the engine that scores them.

Importing this package loads neither NumPy nor Numba: `load` is the door to the engine.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from hedgerow.errors import HedgerowError, InputError, ModelFileError, ModelNotFoundError

if TYPE_CHECKING:
    from os import PathLike

    from hedgerow.engine.predictor import Predictor

__version__ = "0.2.0"
__all__ = ["HedgerowError", "InputError", "ModelFileError", "ModelNotFoundError", "load"]


def load(path: str | PathLike[str], version: int | None = None) -> Predictor:
    """Open a model file, or a version in a model's folder: the promoted one, else the highest."""
    from hedgerow.engine.predictor import Predictor

    return Predictor.open(path, version)
