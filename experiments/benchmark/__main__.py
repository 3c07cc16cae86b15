"""Time sweepkit, with its defaults and both mirrors, beside KerasTuner, Optuna by hand and Ray Tune.

    python -m experiments.benchmark DATA_FOLDER [--only mlp cnn] [--scale 0.5]

DATA_FOLDER holds mnist.npz and imdb_train.csv.gz. The peers are in the `peers` extra.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from experiments.benchmark.measure import TOOLS, Timing, measure
from experiments.benchmark.works import SEARCHES, WORKS, write_work


def show(work: str, tool: str, timing: Timing) -> Timing:
    print(
        f"{work:<15}{tool:<22}{timing.seconds:7.1f} s {timing.megabytes:6.0f} MB  "
        f"accuracy {timing.accuracy:.4f}  trials {timing.trials}",
        flush=True,
    )
    return timing


def compare(work: str, seconds: dict[str, float]) -> None:
    peers = {tool: taken for tool, taken in seconds.items() if tool != "sweepkit"}
    if peers and "sweepkit" in seconds:
        fastest = min(peers, key=peers.__getitem__)
        print(
            f"{work:<15}{peers[fastest] / seconds['sweepkit']:.1f}x the fastest peer, {fastest}\n", flush=True
        )


def time_grid(work: str, spec: dict, tools: list[str]) -> None:
    seconds = {tool: show(work, tool, measure(tool, spec)).seconds for tool in tools}
    if work == "cnn" and "sweepkit" in tools:
        halved = {**spec, "train": {**spec["train"], "precision": "bfloat16"}}
        show(work, "sweepkit, bfloat16", measure("sweepkit", halved))
    compare(work, seconds)


def time_search(work: str, spec: dict, tools: list[str], seeds: int, limit: float) -> None:
    """The time to reach what a 40-trial random search usually ends with. A miss counts as the time it ran."""

    def searching(seed: int, **search: object) -> dict:
        return {**spec, "seed": seed, "search": {**spec["search"], **search}}

    randoms = [searching(100 + seed, sampler="random", trials=40, pruner="none") for seed in range(seeds)]
    target = statistics.median(measure("sweepkit", one).accuracy for one in randoms) - 1e-6
    print(f"{work:<15}target {target:.4f}", flush=True)
    seconds = {}
    for tool in (tool for tool in tools if tool != "optuna"):
        runs = (searching(seed, target=target, timeout=limit) for seed in range(seeds))
        timings = [show(work, f"{tool}, seed {run['seed']}", measure(tool, run)) for run in runs]
        seconds[tool] = statistics.median(timing.seconds for timing in timings)
        reached = sum(timing.accuracy >= target for timing in timings)
        print(
            f"{work:<15}{tool}: median {seconds[tool]:.1f} s, reached on {reached} of {seeds} seeds",
            flush=True,
        )
    compare(work, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=[*WORKS, *SEARCHES], default=[*WORKS, *SEARCHES])
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=TOOLS)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of rows")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--limit", type=float, default=120, help="seconds after which a search gives up")
    options = parser.parse_args()
    for work in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            spec = write_work({**WORKS, **SEARCHES}[work], options.data, Path(scratch), options.scale)
            if work in WORKS:
                time_grid(work, spec, options.tools)
            else:
                time_search(work, spec, options.tools, options.seeds, options.limit)


main()
