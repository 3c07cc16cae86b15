"""What the scheduler and the ledger cost per trial, and how long a large sweep takes to resume.

    python -m experiments.overhead

The trials are simulated and take no time, so all that is measured is ours. No sampler or mirror runs.
"""

import tempfile
import time
from pathlib import Path

from sweepkit.home import Home
from sweepkit.ledger.store import Ledger
from tests.scheduler.driver import Driver
from tests.simulated import SimulatedPool


def measure(trials: int) -> None:
    rates = [1e-4 * 1.05**step for step in range(100)]
    spec = {"model.dense_units": list(range(1, trials // 100 + 1)), "train.learning_rate": rates}
    with tempfile.TemporaryDirectory() as scratch:
        ledger = Ledger(Home(Path(scratch, "home")))
        began = time.perf_counter()
        driver = Driver(ledger, spec, SimulatedPool(workers=2))
        driver.until(lambda: len(driver.run.book.ended) >= trials - 20).crash()
        each = (time.perf_counter() - began) / len(driver.run.book.ended)

        began = time.perf_counter()
        resumed = Driver(ledger, spec, SimulatedPool(workers=2))
        resumed.until(lambda: resumed.pool.submitted)
        seconds = time.perf_counter() - began
        assert resumed.finish().states == ["complete"] * trials
    print(f"{trials:>6,} trials: {each * 1000:.2f} ms a trial; resumed in {seconds:.2f} s", flush=True)


if __name__ == "__main__":
    for count in (1_000, 3_000, 10_000):
        measure(count)
