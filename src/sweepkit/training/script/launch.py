"""Starting a script's command, and reading what it prints."""

import contextlib
import json
import os
import re
import selectors
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sweepkit.code.sources import PYTHONS
from sweepkit.jobs import Task
from sweepkit.spec.command import filled
from sweepkit.training.script.stage import Stage

LONGEST_LINE = 1 << 20
TERMINAL_CODES = re.compile(r"\x1b\[[\d;?]*[A-Za-z]|[\x00\x08]+")


class Process:
    def __init__(self, guard: subprocess.Popen[bytes], selector: selectors.BaseSelector) -> None:
        self._guard = guard
        self._selector = selector
        self._partial: dict[int, bytes] = {}
        self.last_error = ""
        """The last line of standard error."""
        for pipe in (guard.stdout, guard.stderr):
            assert pipe
            selector.register(pipe, selectors.EVENT_READ)

    @property
    def open(self) -> bool:
        return bool(self._selector.get_map())

    def lines(self, timeout: float) -> list[str]:
        """Those finished within the timeout. A carriage return, as progress bars print, also ends a line."""
        lines = []
        over = self._guard.poll() is not None
        ready = self._selector.select(timeout)
        if over and not ready:  # Only a process that escaped the guard can still hold the pipes.
            ready = [(key, 0) for key in self._selector.get_map().values()]
        for key, readable in ready:
            read = self._split(key.fd, os.read(key.fd, 1 << 16) if readable else b"")
            if key.fileobj is self._guard.stderr:
                self.last_error = next((t.strip() for t in reversed(read) if t.strip()), self.last_error)
            lines += read
        return lines

    def status(self) -> int:
        return self._guard.wait()

    def _split(self, pipe: int, chunk: bytes) -> list[str]:
        lines = (self._partial.pop(pipe, b"") + chunk).splitlines(keepends=True)
        if not chunk:
            self._selector.unregister(pipe)
        elif not lines[-1].endswith((b"\n", b"\r")) and len(lines[-1]) < LONGEST_LINE:
            self._partial[pipe] = lines.pop()
        return [TERMINAL_CODES.sub("", line.decode(errors="replace")) for line in lines]


@contextlib.contextmanager
def launched(task: Task, stage: Stage) -> Iterator[Process]:
    """Leaving the block ends all of the command's processes."""
    place = {"place": str(stage.place), "real": str(stage.real), "own": stage.own}
    order = json.dumps({"command": _command(task, stage), "stage": place}) + "\n"
    program = [sys.executable, "-P", str(Path(__file__).with_name("guard.py"))]
    pipe = subprocess.PIPE
    with (
        subprocess.Popen(program, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True) as guard,
        selectors.DefaultSelector() as selector,
    ):
        assert guard.stdin
        guard.stdin.write(order.encode())
        guard.stdin.flush()
        process = Process(guard, selector)
        try:
            yield process
        finally:
            guard.stdin.close()
            while process.open:  # A script that prints as it shuts down must not block on a full pipe.
                process.lines(1)


def _command(task: Task, stage: Stage) -> dict[str, Any]:
    script = task.settings.script
    assert script
    words = filled(script.command, script.params, task.settings.seed)
    args = [
        stage.path(word) if stage.path(word) != word else stage.redirect(word, shell=before == "-c")
        for before, word in zip(["", *words], words, strict=False)
    ]
    if args[0].endswith(".py") and Path(args[0]).is_file() and not os.access(args[0], os.X_OK):
        args.insert(0, "python")
    env = os.environ | {
        "PYTHONUNBUFFERED": "1",
        "PYTHONPATH": os.pathsep.join(filter(None, [str(stage.folder), os.environ.get("PYTHONPATH")])),
        "SWEEP_TRIAL": str(task.trial),
        "SWEEP_SEED": str(task.settings.seed),
        "SWEEP_PARAMS": json.dumps(script.params),
    }
    if _runs_own_module(words, stage):
        env["PYTHONSAFEPATH"] = "1"  # Or the working directory, with the live files, would come first.
    if not _other_environment_active():
        args[0] = sys.executable if args[0] in PYTHONS else args[0]
        if sys.prefix != sys.base_prefix:
            env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    folder = stage.code.origin if stage.code.origin.is_dir() else stage.folder
    return {"args": args, "cwd": str(folder), "env": env | {"PWD": str(folder)}}


def _runs_own_module(words: list[str], stage: Stage) -> bool:
    packages = re.findall(r"(?:^| )-m (\w+)", " ".join(words))
    return any((stage.code.folder / f"{name}{end}").exists() for name in packages for end in ("", ".py"))


def _other_environment_active() -> bool:
    """Then `python` means that one, as it does at the user's prompt. Conda's `base` is nobody's choice."""
    conda = os.environ.get("CONDA_PREFIX") if os.environ.get("CONDA_DEFAULT_ENV") != "base" else None
    active = os.environ.get("VIRTUAL_ENV") or conda
    return bool(active and Path(active).resolve() != Path(sys.prefix).resolve())
