"""Stored models: the file format, folders of versions, and the stores that hold them."""

from hedgerow.storage.files import read
from hedgerow.storage.folders import SUFFIX, last_model, locate, promote, save, versions

__all__ = ["SUFFIX", "last_model", "locate", "promote", "read", "save", "versions"]
