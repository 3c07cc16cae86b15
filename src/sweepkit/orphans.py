"""Helper processes that end when the command that started them is killed."""

import os
import signal
import subprocess
import sys
import threading
import time


def end_with(parent: int) -> None:
    """Call within a process group of the helper's own, all of which then ends when its leader is orphaned.

    A pipe would not do: a process that the parent forked holds it open.
    """

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


def tied(command: list[str]) -> list[str]:
    """A command that runs this one, which may be any program, and ends it if we are killed."""
    return [sys.executable, "-P", "-m", __name__, str(os.getpid()), *command]


if __name__ == "__main__":
    end_with(int(sys.argv[1]))
    sys.exit(subprocess.call(sys.argv[2:]))
