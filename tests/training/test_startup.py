import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.training import kit

PROGRAM = """
import json, os, sys
from pathlib import Path
from sweepkit.jobs import Needs
from sweepkit.training import scores, startup, state, worker
from tests.training import kit

assert "keras" not in sys.modules
startup.preload("tensorflow")
assert not {"pandas", "matplotlib", "jax"} & sys.modules.keys()
if os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
startup.configure(Needs("tensorflow"))
chosen = kit.settings({"type": "lstm", "embedding_size": 5, "lstm_size": 4, "dense_units": 8, "dropout": 0.2})
link = kit.run(chosen, Path(sys.argv[1]))
import pandas
print(json.dumps([chosen.model_dump(mode="json"), link.curve(), [type(event).__name__ for event in link.events]]))
"""


def test_a_worker_forked_after_the_import_trains_silently_and_as_any_other(data):
    command = [sys.executable, "-c", PROGRAM, data("tokens", 2)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert (done.returncode, done.stderr) == (0, "")
    chosen, curve, events = json.loads(done.stdout)
    assert "Output" not in events
    here = kit.run(kit.Settings(**chosen), data("tokens", 2)).curve()
    assert curve == [pytest.approx(found, rel=1e-5) for found in here]
