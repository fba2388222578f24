import pytest

from tests.server.conftest import folder, local, server  # noqa: F401


@pytest.fixture
def client(server):  # noqa: F811
    with server.client() as opened:
        yield opened
