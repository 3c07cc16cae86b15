from contextlib import closing

import pytest

from sweepkit.pool.devices import Hardware
from sweepkit.pool.local import LocalPool


@pytest.fixture(params=["local"])
def pool(request, home):
    """Every kind of pool, with room for two jobs."""
    with closing(LocalPool(home.create(), hardware=Hardware(cores=2))) as pool:
        yield pool
