"""Running the real `sweep` command, and finding the processes that it starts."""

import contextlib
import json
import os
import subprocess
import sys

import psutil

SWEEP = [sys.executable, "-P", "-m", "sweepkit"]
TIMING = ("seconds", "examples_per_second")


def start(folder, *words, **variables):
    """Its home is `sweep-runs` in `folder`. Every process that it starts inherits a mark."""
    environment = {name: value for name, value in os.environ.items() if name != "SWEEP_HOME"}
    return subprocess.Popen(
        [*SWEEP, *map(str, words)],
        cwd=folder,
        env={**environment, "STARTED_IN": str(folder), **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def sweep(folder, *words, code=0, **variables):
    process = start(folder, *words, **variables)
    out, err = process.communicate()
    assert process.returncode == code, out + err
    assert "Traceback" not in err
    return subprocess.CompletedProcess(words, code, out, err)


def sweep_json(folder, *words, **options):
    return json.loads(sweep(folder, *words, "--json", **options).stdout)


def processes(folder):
    """Those alive that a command in this folder started, the command itself included."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.environ().get("STARTED_IN") == str(folder):
                found.append(process)
    return found


def curves(shown):
    """From `--json`, without the scores that depend on the clock."""
    return [
        (
            trial["params"],
            trial["state"],
            [{k: v for k, v in e.items() if k not in TIMING} for e in trial["history"]],
        )
        for trial in shown["trials"]
    ]
