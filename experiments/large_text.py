"""Time and memory to prepare many short texts as a 20,000-word bag, and to train one epoch on them.

    python -m experiments.large_text tweets.csv --rows 160000 1600000

The file needs the columns `text` and `label`. It is expanded by joining halves of texts with one label, and every
other row gains a word of its own, as real tweets bring names and typos. Scores on such rows mean nothing.
"""

import argparse
import contextlib
import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import psutil

SWEEP = Path(sys.executable).with_name("sweep")
SPEC = {
    "data": {"source": "texts.csv", "vocab_size": 20_000},
    "model": {"type": "mlp", "dense_units": 32},
    "train": {"epochs": 1, "batch_size": 512},
}


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak: int
    """Bytes resident in the largest process that the command waited for, or in the command itself."""
    child_peak: int
    """Bytes resident in the largest of its descendants, sampled."""


def expand(source: Path, rows: int, target: Path) -> None:
    texts = defaultdict(list)
    with source.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            texts[row["label"]].append(row["text"].split())
    draw, labels = random.Random(0), sorted(texts)
    with target.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "label"])
        for row in range(rows):
            label = labels[row * len(labels) // rows]
            start, end = draw.choices(texts[label], k=2)
            words = start[: len(start) // 2] + end[len(end) // 2 :] + [f"name{row}"] * (row % 2)
            writer.writerow([" ".join(words), label])


def measure(folder: Path, *arguments: str) -> Cost:
    began, child_peak = time.perf_counter(), 0
    env = {**os.environ, "SWEEP_HOME": str(folder / "home")}
    command = psutil.Popen([SWEEP, *arguments], cwd=folder, env=env, stdout=subprocess.DEVNULL)
    while not (ended := os.wait4(command.pid, os.WNOHANG))[0]:
        with contextlib.suppress(psutil.Error):
            child_peak = max(
                [child_peak, *(one.memory_info().rss for one in command.children(recursive=True))]
            )
        time.sleep(0.1)
    _, status, usage = ended
    if status:
        sys.exit(f"sweep {arguments[0]} failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, peak, child_peak)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("source", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[160_000, 1_600_000])
    parser.add_argument("--no-training", action="store_true")
    options = parser.parse_args()
    for rows in options.rows:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            expand(options.source, rows, folder / "texts.csv")
            (folder / "texts.yaml").write_text(json.dumps(SPEC))
            cost = measure(folder, "check", "texts.yaml")
            print(
                f"{rows:>9,} rows: prepared in {cost.seconds:.1f} s ({cost.cpu_seconds:.1f} s of CPU), "
                f"peak {cost.peak / 1e6:,.0f} MB",
                flush=True,
            )
            if not options.no_training:
                cost = measure(folder, "run", "texts.yaml", "--workers", "1")
                print(
                    f"{'':>15} one epoch in {cost.seconds:.1f} s, worker's peak {cost.child_peak / 1e6:,.0f} MB"
                )


if __name__ == "__main__":
    main()
