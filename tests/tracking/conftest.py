import uuid

import pytest

from tests.tracking.server import MlflowServer


@pytest.fixture(scope="session")
def _server(tmp_path_factory):
    with MlflowServer(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture
def server(_server):
    _server.start()
    _server.resume()
    return _server


@pytest.fixture(params=["embedded", "server"])
def uri(request):
    """Each kind of MLflow store, for tests that both must pass."""
    return request.getfixturevalue("server").uri if request.param == "server" else None


@pytest.fixture
def name():
    """A sweep's name of its own, as the server is shared."""
    return f"demo{uuid.uuid4().hex[:6]}"
