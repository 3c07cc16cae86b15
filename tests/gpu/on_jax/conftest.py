import pytest

from sweepkit.jobs import Needs
from sweepkit.training.startup import configure
from tests.training import kit

configure(Needs("jax"))


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """Prepared data of a kind, made once."""
    root = tmp_path_factory.mktemp("data")

    def folder(kind, classes=3):
        path = root / f"{kind}{classes}"
        return path if path.exists() else kit.prepare(path, kind, classes)

    return folder
