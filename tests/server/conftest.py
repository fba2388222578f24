import pytest

from tests.server import models
from tests.serving import serving


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture(scope="session")
def local(folder):
    return models.save_all(folder)


@pytest.fixture(scope="session")
def server(folder, local):
    with serving(folder) as running:
        yield running
