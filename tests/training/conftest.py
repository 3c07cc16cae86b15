import pytest

from sweepkit.training import job, loop
from sweepkit.training.reference import FitEngine
from tests.training import kit


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """`data(kind, classes)` gives a folder of prepared rows."""
    root = tmp_path_factory.mktemp("prepared")

    def folder(kind="features", classes=3):
        path = root / f"{kind}{classes}"
        return path if path.exists() else kit.prepare(path, kind, classes)

    return folder


@pytest.fixture
def run_by_fit(monkeypatch):
    def run(*arguments, **options):
        with monkeypatch.context() as patch:
            patch.setattr(job, "open_engine", lambda learners: FitEngine(*learners))
            patch.setattr(loop, "CHUNK_SECONDS", 1e3)
            return kit.run(*arguments, **options)

    return run
