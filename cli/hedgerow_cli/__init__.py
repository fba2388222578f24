"""The `hedgerow` command."""

from hedgerow_cli.app import main

__all__ = ["main"]
