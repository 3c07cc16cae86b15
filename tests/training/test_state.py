import io
import json

import numpy as np
import pytest

from sweepkit.training import state


def stored(version):
    header = {"format": version, "epochs": 4, "weights": 1, "threshold": 0.25, "notes": {}, "arrays": []}
    file = io.BytesIO()
    np.savez(
        file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **{"weights/0": np.arange(3.0)}
    )
    return file.getvalue()


def test_weights_of_the_first_format_open():
    saved = state.read(stored(1))
    assert (saved.epochs, saved.threshold, saved.weights[0].tolist()) == (4, 0.25, [0, 1, 2])


def test_a_newer_format_is_refused():
    with pytest.raises(state.DamagedState, match="newer sweepkit"):
        state.read(stored(state.FORMAT + 1))


def test_no_cut_or_flipped_byte_gives_other_weights():
    blob = state.write(state.State(2, [np.arange(9.0)]))
    for place in range(len(blob)):
        with pytest.raises(state.DamagedState):
            state.covered_epochs(blob[:place])
        try:
            saved = state.read(blob[:place] + bytes([blob[place] ^ 0xFF]) + blob[place + 1 :])
        except state.DamagedState:
            continue
        assert (saved.epochs, saved.weights[0].tolist()) == (2, list(range(9)))
