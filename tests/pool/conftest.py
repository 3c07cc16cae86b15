from contextlib import closing

import pytest

from sweepkit.pool.devices import Hardware
from sweepkit.pool.local import LocalPool


@pytest.fixture(params=["local", pytest.param("ray", marks=pytest.mark.servers)])
def pool(request, home):
    """Every kind of pool, with room for two jobs."""
    if request.param == "ray":
        address = request.getfixturevalue("cluster").address
        from sweepkit.pool.ray.pool import RayPool

        pool = RayPool(address)
    else:
        pool = LocalPool(home.create(), hardware=Hardware(cores=2))
    with closing(pool):
        yield pool
