"""Models on disk: the file format, and folders of versions."""

from hedgerow.storage.files import Stored, read
from hedgerow.storage.folders import (
    SUFFIX,
    Location,
    last_model,
    locate,
    promote,
    promoted,
    save,
    versions,
)

__all__ = [
    "SUFFIX",
    "Location",
    "Stored",
    "last_model",
    "locate",
    "promote",
    "promoted",
    "read",
    "save",
    "versions",
]
