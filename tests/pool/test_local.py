import os
import signal
from contextlib import closing

import psutil
import pytest

from sweepkit.jobs import EpochDone, Output
from sweepkit.pool import local
from sweepkit.pool.base import Done, Lost
from tests.pool.scripts import FOREVER, Listener, script_job


@pytest.fixture
def listener(home):
    with closing(local.LocalPool(home.create())) as pool:
        yield Listener(pool)


def busy_worker(listener, folder):
    listener.submit(script_job(folder, 1, FOREVER))
    listener.until(1, EpochDone)
    return psutil.Process(int(listener.pool.slots()[0].name.split()[1]))


@pytest.mark.parametrize("by_the_system", [False, True])
def test_a_kill_for_lack_of_memory_is_told_from_any_other(listener, tmp_path, monkeypatch, by_the_system):
    worker, count = busy_worker(listener, tmp_path), local._memory_kills()
    monkeypatch.setattr(local, "_memory_kills", lambda: count + by_the_system)
    worker.kill()
    assert listener.until(1, Lost)[-1].out_of_memory == by_the_system


def test_a_crash_leaves_its_traceback(listener, tmp_path):
    busy_worker(listener, tmp_path).send_signal(signal.SIGSEGV)
    assert "Segmentation fault" in listener.until(1, Lost)[-1].log


def test_a_frozen_worker_holds_up_no_other(listener, tmp_path):
    busy_worker(listener, tmp_path).suspend()
    listener.pool._limit = 2
    listener.submit(script_job(tmp_path, 2, "report(1)"))
    assert listener.until(2, Done)[-2].state == "complete"
    listener.pool.kill(1, "frozen")
    assert listener.until(1, Lost)[-1].reason == "frozen"


def test_a_dead_launcher_is_replaced(listener, tmp_path):
    worker = busy_worker(listener, tmp_path)
    launcher = worker.parent()
    launcher.kill()
    worker.kill()
    listener.until(1, Lost)
    os.waitid(os.P_PID, launcher.pid, os.WEXITED | os.WNOWAIT)
    listener.submit(script_job(tmp_path, 2, "report(1)"))
    assert listener.until(2, Done)[-2].state == "complete"


def test_trials_do_not_inherit_our_secrets(listener, tmp_path, monkeypatch):
    monkeypatch.setenv("SWEEP_TOKEN", "hunter2")
    monkeypatch.setenv("MINE", "kept")
    listener.submit(script_job(tmp_path, 1, "print(os.getenv('SWEEP_TOKEN'), os.getenv('MINE'))\nreport(1)"))
    assert "".join(one.text for one in listener.until(1, Done) if isinstance(one, Output)).endswith(
        "None kept\n"
    )
