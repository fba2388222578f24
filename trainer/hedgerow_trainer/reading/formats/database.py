"""DuckDB, shut in. It sees only files that we wrote and named, and never a user's path."""

from pathlib import Path

import duckdb


def connect(scratch: Path) -> duckdb.DuckDBPyConnection:
    """A database that can load no extension, and open nothing outside the `scratch` folder."""
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": str(scratch),
        }
    )
    database.execute("SET allowed_directories = [?]", [str(scratch)])
    database.execute("SET enable_external_access = false; SET enable_progress_bar = false")
    return database
