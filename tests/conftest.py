import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of public tables, which the repository does not ship."""
    if not (folder := os.environ.get("HEDGEROW_DATA")):
        pytest.skip("HEDGEROW_DATA does not name a folder of public tables")
    return Path(folder)
