import pytest

from sweepkit.data.cache import prepare
from tests.data.preparing import settings


@pytest.fixture
def prepared(tmp_path):
    return lambda source, **options: prepare(settings(source, **options), tmp_path / "cache")
