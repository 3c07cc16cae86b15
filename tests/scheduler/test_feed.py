"""Each trial gets the data in the form that it would get alone."""

from contextlib import closing

import numpy as np
import pytest

from sweepkit.scheduler.feed import Feed
from sweepkit.scheduler.plan import make_plan
from sweepkit.spec.load import load_spec


def test_two_lists_of_layers_can_read_one_array_differently(home, tmp_path):
    x = np.random.default_rng(0).normal(size=(40, 6, 6))
    np.savez(tmp_path / "a.npz", x_train=x, y_train=np.arange(40) % 2)
    models = [{"layers": [{"Conv2D": {"filters": 2, "kernel_size": 3}}]}, {"layers": [{"LSTM": 2}]}]
    spec = load_spec({"data": "a.npz", "model": models}, folder=tmp_path)
    with closing(Feed(make_plan(spec, home), home)) as feed:
        prepared = [feed.request(feed.key(one.settings), one.settings).result() for one in spec.examples]
    assert [one.info.kind for one in prepared] == ["image", "series"]


@pytest.mark.parametrize("nothing", ["none", "off", False, 0])
def test_a_sources_own_test_part_can_be_left_out(home, nothing):
    [info] = make_plan(load_spec({"data": {"source": "mnist_sample", "test": nothing}}), home).data
    assert info.rows == {"train": 4800, "validation": 1200, "test": 0}
