"""Models on disk: the file format, and folders of versions."""

from hedgerow.storage.files import Stored, read
from hedgerow.storage.folders import (
    SUFFIX,
    Location,
    folder_schema,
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
    "folder_schema",
    "locate",
    "promote",
    "promoted",
    "read",
    "save",
    "versions",
]
