"""`hedgerow promote`."""

from pathlib import Path

from hedgerow.errors import InputError, quoted
from hedgerow_cli.terminal import show


def promote(model: Path, version: str, /) -> None:
    """Choose which version in a model's folder is loaded and served.

    Args:
        model: The model's folder.
        version: The version to pin, or "latest" to follow the highest again.
    """
    from hedgerow import storage

    if version == "latest":
        name, highest, _ = storage.promote(model, None)
        show(f"{name} follows its latest version, which is now {highest}.")
    elif version.isdecimal() and len(version) < 20:
        name, pinned, _ = storage.promote(model, int(version))
        show(f"{name} is pinned to version {pinned}.")
    else:
        raise InputError(f'the version must be a whole number or "latest", not {quoted(version)}')
