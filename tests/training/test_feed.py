import keras
import numpy as np
import pytest

from sweepkit.spec.settings import Augment
from sweepkit.training import feed

EXAMPLES = feed.Examples(np.zeros((1003, 10), np.uint8), np.arange(1003))


def test_the_order_follows_from_seed_and_epoch():
    orders = [feed.order(EXAMPLES, *cause).tolist() for cause in [(0, 0), (0, 0), (0, 1), (-1, 0)]]
    assert orders[0] == orders[1] != orders[2] != orders[3]
    assert sorted(orders[3]) == list(range(1003))


def test_large_data_is_read_a_window_of_blocks_at_a_time(monkeypatch):
    for name, value in {"RESIDENT_BYTES": 0, "BLOCK_BYTES": 100, "WINDOW_BLOCKS": 20}.items():
        monkeypatch.setattr(feed, name, value)
    order = feed.order(EXAMPLES, 0, 0)
    assert sorted(order) == list(range(1003))
    assert len(set(order[:200] // 10)) <= 21
    assert abs(np.corrcoef(order, np.arange(1003))[0, 1]) < 0.3
    assert np.mean(np.diff(order) == 1) < 0.05


def moved_dots(**changes):
    """Where a dot 6 to the right of the centre lands, as (down, right)."""
    pictures = np.zeros((60, 21, 31, 1), np.float32)
    pictures[:, 9:12, 20:23] = 1
    transforms = feed.transforms(Augment(**changes), (21, 31, 1), 60, 0, 0)
    changed = np.asarray(keras.ops.image.affine_transform(pictures, transforms))[..., 0]
    mass = changed.sum((1, 2))
    return changed.sum(2) @ np.arange(21) / mass - 10, changed.sum(1) @ np.arange(31) / mass - 15


def test_each_change_to_a_picture_does_what_it_says():
    assert set(moved_dots(flip=True)[1].round(3)) == {-6, 6}
    down, right = moved_dots(shift=0.1)
    assert (np.abs(down).max(), np.abs(right - 6).max()) == pytest.approx((2.1, 3.1), rel=0.1)
    down, right = moved_dots(rotate=30)
    assert np.hypot(down, right) == pytest.approx(6, abs=0.1)
    assert np.degrees(np.abs(np.arctan2(down, right))).max() == pytest.approx(30, abs=2)
    right = moved_dots(zoom=0.2)[1]
    assert (right.min(), right.max()) == pytest.approx((6 / 1.2, 6 / 0.8), abs=0.3)
