"""A process that imports a framework once and then forks local workers, each in a few milliseconds.

It is started as a program, not by `multiprocessing`, which would run the user's main script again.
"""

import contextlib
import faulthandler
import os
import signal
import socket
import sys
import threading
import traceback
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from sweepkit.orphans import end_with
from sweepkit.pool.host import Host


def main(requests: socket.socket, preloaded: Any) -> None:
    """Each request is a byte with two descriptors: the worker's connection and its log."""
    # An import takes seconds, and nothing else would notice the scheduler's death meanwhile.
    end_with(os.getppid())
    if preloaded:
        from sweepkit.training.startup import preload

        preload(preloaded)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(requests, 1, 2)[1]:
        if os.fork() == 0:
            requests.close()
            _become_worker(*descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
    os.killpg(0, signal.SIGKILL)


def _become_worker(descriptor: int, log: int) -> None:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.set_inheritable(descriptor, False)
        os.dup2(log, 1)
        os.dup2(log, 2)
        faulthandler.enable()
        # When memory runs out, the system should end a trial and spare the scheduler.
        with contextlib.suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")
        connection = Connection(descriptor)
        connection.send(os.getpid())
        needs, variables = connection.recv()
        os.environ.update(variables)
        host = Host(needs, lambda job, notice: connection.send((job, notice)))
        threading.Thread(target=_listen, args=(connection, host), daemon=True).start()
        host.work()
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
    finally:
        os._exit(1)


def _listen(connection: "Connection[Any, Any]", host: Host) -> None:
    try:
        while True:
            host.receive(connection.recv())
    finally:
        os._exit(0)


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])), sys.argv[2])
