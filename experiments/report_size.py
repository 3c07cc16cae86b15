"""How long the report of a large sweep takes to write and to open.

    python -m experiments.report_size [--trials 1000] [--epochs 50]

The curves come from formulas; only their number matters here. Needs Chromium on the PATH.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from sweepkit.home import Home
from sweepkit.ledger.store import Ledger
from tests.analysis.sweeps import sampled
from tests.browser import open_page

RUNS = 3


def seconds_to_write(home: Home, report: Path) -> float:
    """The whole command, from process start."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "sweepkit", "report", "large", "-o", str(report)]
    subprocess.run(command, env={**os.environ, "SWEEP_HOME": str(home.root)}, check=True, capture_output=True)
    return time.perf_counter() - start


def seconds_to_open(report: Path) -> float:
    """In a fresh browser, until the charts of the first screen are drawn."""
    with open_page() as page:
        start = time.perf_counter()
        page.goto(report.as_uri())
        page.wait_for_selector(".panel .scatterlayer .trace")
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--epochs", type=int, default=50)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home, report = Home.find(folder), Path(folder) / "large.html"
        with closing(Ledger(home)) as ledger:
            ledger.save(*sampled(options.trials, options.epochs, name="large"))
        written = median(seconds_to_write(home, report) for _ in range(RUNS))
        opened = median(seconds_to_open(report) for _ in range(RUNS))
        print(f"{options.trials:,} trials of {options.epochs} epochs: {report.stat().st_size / 1e6:.1f} MB")
        print(f"written in {written:.2f} s, opened in {opened:.2f} s (medians of {RUNS})")


if __name__ == "__main__":
    main()
