"""A program that runs one command, ends every process it started, and clears its stage.

It reads the command as a line of JSON. The end of its input is the order to stop, and the system gives
that order for a worker that is killed. It imports nothing of ours, so that it starts quickly.
"""

import contextlib
import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

GRACE_SECONDS = 3
PR_SET_CHILD_SUBREAPER = 36


def main() -> int:
    order = json.loads(sys.stdin.readline())
    status = _run(order["command"])
    _clear(Path(order["stage"]["place"]), Path(order["stage"]["real"]), order["stage"]["own"])
    return status


def _run(options: dict[str, Any]) -> int:
    """The exit status, as a shell gives it."""
    if sys.platform == "linux":
        # Orphans become our children, so that even one in a session of its own can be found.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    over = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: over.set())
    try:
        command = subprocess.Popen(**options, stdin=subprocess.DEVNULL, start_new_session=True)
    except OSError as error:
        print(f"{options['args'][0]} cannot be started: {error.strerror}", file=sys.stderr)
        return 127
    for wait in (command.wait, lambda: os.read(0, 1)):
        threading.Thread(target=_set_after, args=(wait, over), daemon=True).start()
    over.wait()
    status = command.returncode
    _end_all(command.pid, signal.SIGTERM)
    while _end_all(command.pid, signal.SIGKILL):
        pass
    if status is None:
        status = -signal.SIGTERM
    return status if status >= 0 else 128 - status


def _set_after(wait: Callable[[], object], event: threading.Event) -> None:
    wait()
    event.set()


def _end_all(group: int, how: signal.Signals) -> bool:
    """Whether there was any process to end."""
    signalled = []
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            process.send_signal(how)
            signalled.append(process)
    if how == signal.SIGKILL:
        with contextlib.suppress(OSError):
            os.killpg(group, how)  # Finds orphans on macOS, which gives them to launchd.
    psutil.wait_procs(signalled, GRACE_SECONDS)
    return bool(signalled)


def _clear(place: Path, real: Path, own: list[str]) -> None:
    """What the script made beside its code goes to the real folder."""
    ours = {place / name for name in own}
    for path in [path for folder in ours if folder.is_dir() for path in folder.iterdir()]:
        if path in ours or path.name == "__pycache__" or path.is_symlink():
            continue
        target = real / path.relative_to(place)
        target.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir() and target.is_dir():
            shutil.copytree(path, target, symlinks=True, dirs_exist_ok=True)
        else:
            shutil.move(path, target)
    shutil.rmtree(place)


if __name__ == "__main__":
    sys.exit(main())
