"""Whether worker memory and disk use stay flat over 300 LSTM trials of many shapes.

python -m experiments.long_sweep
"""

import contextlib
import tempfile
import time
from pathlib import Path

import psutil

from sweepkit.home import Home
from sweepkit.ledger.store import Ledger
from tests import command

TRIALS, STRETCH = 300, 50
SPEC = f"""
data: {{source: imdb_sample, train_size: 256, validation: 128, vocab_size: 5000, max_length: 100}}
model:
  type: lstm
  lstm_size: [8, 16, 24, 32, 48, 64]
  embedding_size: [8, 16, 24, 32, 48, 64]
  dense_layers: [0, 1]
train: {{epochs: 2, learning_rate: {{min: 1e-4, max: 1e-2, log: true}}}}
search: {{trials: {TRIALS}, pruner: none}}
"""


def largest_worker(run: psutil.Process) -> float:
    with contextlib.suppress(psutil.Error):
        workers = [worker for child in run.children() for worker in child.children()]
        return max((worker.memory_info().rss for worker in workers), default=0) / 2**20
    return 0


def megabytes(folder: Path) -> float:
    with contextlib.suppress(FileNotFoundError):
        return sum(path.stat().st_size for path in folder.rglob("*")) / 2**20
    return 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "long.yaml").write_text(SPEC)
        ledger = Ledger(Home(folder / "sweep-runs"))
        run, peaks = command.start(folder, "run", "long.yaml", "--json"), {}
        process = psutil.Process(run.pid)
        while (done := ledger.tally()[1]["complete"]) < TRIALS and run.poll() is None:
            now = largest_worker(process), megabytes(ledger.home.root / "sweeps")
            peaks[done // STRETCH] = tuple(map(max, peaks.get(done // STRETCH, now), now))
            time.sleep(0.5)
        run.communicate()
        assert run.returncode == 0
    for stretch, (memory, disk) in peaks.items():
        print(
            f"trials {stretch * STRETCH:>3} on: largest worker {memory:.0f} MB, models and checkpoints {disk:.1f} MB"
        )
