"""Models on disk: the file format, and folders of versions."""

from hedgerow.storage.files import read
from hedgerow.storage.folders import SUFFIX, last_model, locate, promote, promoted, save, versions

__all__ = ["SUFFIX", "last_model", "locate", "promote", "promoted", "read", "save", "versions"]
