"""The background process, and servers that let it down."""

import random
import subprocess
import sys
import time

import psutil
import pytest

from sweepkit.tracking.forgetting import forget
from sweepkit.tracking.mirroring import Mirroring
from sweepkit.tracking.mlflow.address import mirror_name
from sweepkit.tracking.servers import free_port
from tests.tracking.readback import assert_mirrored, ledger_curves, tensorboard_curves
from tests.tracking.sweeps import finished, mirror, saved, trial, until


@pytest.fixture
def mirroring(home):
    mirroring = Mirroring(home)
    yield mirroring
    mirroring.stop()


def test_trials_are_mirrored_while_the_sweep_runs(ledger, home, mirroring, capfd):
    sweep = saved(ledger, [])
    mirroring.follow(sweep.id)
    ledger.save(sweep, [trial(0)])
    until(lambda: tensorboard_curves(home, sweep) == ledger_curves(ledger, sweep, single=True))
    writer = psutil.Process(mirroring._process.pid)
    assert writer.nice() > psutil.Process().nice()
    ledger.save(sweep, [trial(1)])
    assert mirroring.finish() is None
    assert not writer.is_running()
    assert capfd.readouterr() == ("", "")
    assert_mirrored(ledger, sweep)


def test_the_default_mirrors_import_neither_mlflow_nor_tensorflow(ledger, home):
    sweep = finished(ledger, [trial(0)])
    script = f"""
import sys
from sweepkit.home import Home
from sweepkit.tracking.writer import Writer
writer = Writer(Home.find())
writer.follow({sweep.id}, None)
writer.finish(sys.stderr)
print([name for name in ("mlflow", "tensorflow", "keras", "pandas") if name in sys.modules])"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"
    assert_mirrored(ledger, sweep)


def test_a_writer_killed_at_random_moments_doubles_nothing(ledger, home, mirroring):
    sweep, chance = saved(ledger, []), random.Random(0)
    for first in range(0, 50, 10):
        ledger.save(sweep, [trial(number, epochs=2) for number in range(first, first + 10)])
        mirroring.follow(sweep.id)
        until(lambda first=first: list(home.tensorboard.glob(f"demo/{first:04d}*")), pause=0.001)
        time.sleep(chance.uniform(0, 0.02))
        mirroring._process.kill()
        mirroring._process.wait()
    assert mirroring.finish() is None
    assert_mirrored(ledger, sweep)


def test_the_writer_ends_with_its_parent_even_if_a_fork_holds_the_pipe(home):
    script = """
import os, sys
from sweepkit.home import Home
from sweepkit.tracking.mirroring import Mirroring
mirroring = Mirroring(Home.find()).start()
print(mirroring._process.pid, flush=True)
os.fork()
sys.stdin.read()"""
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", script], stdin=pipe, stdout=pipe) as parent:
        writer = psutil.Process(int(parent.stdout.readline()))
        until(lambda: len(psutil.Process(parent.pid).children()) == 2)
        parent.kill()
        until(lambda: not writer.is_running() or writer.status() == psutil.STATUS_ZOMBIE)


def test_eight_writers_share_a_new_home(ledger, home):
    sweeps = [finished(ledger, [trial(0, epochs=2), trial(1, epochs=2)], f"demo{n}") for n in range(8)]
    writers = [Mirroring(home) for _ in sweeps]
    for writer, sweep in zip(writers, sweeps, strict=True):
        writer.follow(sweep.id)
    assert [writer.finish(60) for writer in writers] == [None] * 8
    for sweep in sweeps:
        assert_mirrored(ledger, sweep)


def test_a_dead_server_is_named_without_its_password(ledger, home, mirroring):
    place = f"127.0.0.1:{free_port()}"
    sweep = finished(ledger, [trial(0)], facts={"tracking": {"mlflow": f"http://***@{place}"}})
    mirroring.follow(sweep.id, f"http://me:hunter2@{place}")
    assert "hunter2" not in " ".join(psutil.Process(mirroring._process.pid).cmdline())
    line = mirroring.finish(60)
    assert line.startswith(f"Still pending: MLflow at http://{place} (")
    assert line.endswith("Connection refused). Nothing is lost: `sweep sync` completes it.")
    assert tensorboard_curves(home, sweep) == ledger_curves(ledger, sweep, single=True)
    assert not [path for path in home.root.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]
    assert not forget(home, sweep)


def test_a_hung_server_holds_up_neither_tensorboard_nor_the_exit(ledger, home, mirroring, server, name):
    sweep = saved(ledger, [trial(0)], name)
    mirroring.follow(sweep.id, server.uri)
    server.hang()
    ledger.save(sweep, [trial(1)])
    until(lambda: tensorboard_curves(home, sweep) == ledger_curves(ledger, sweep, single=True))
    assert f"Still pending: MLflow at {server.uri} (no answer)." in mirroring.finish(patience=2)
    mirroring.follow(sweep.id, server.uri)
    assert mirroring.finish(patience=3600, limit=0.5).startswith("Still pending")
    server.resume()
    assert mirror(home, sweep, server.uri) == []
    assert_mirrored(ledger, sweep, server.uri)


def test_a_server_killed_in_mid_pass_is_completed_when_it_returns(ledger, mirroring, server, name):
    sweep = finished(ledger, [trial(number, epochs=2) for number in range(10)], name)
    mirroring.follow(sweep.id, server.uri.replace("://", "://me:hunter2@"))
    until(lambda: "experiment" in ledger.cursors(sweep.id, mirror_name(server.uri)))
    server.stop()
    server.start()
    assert mirroring.finish(60) is None
    assert_mirrored(ledger, sweep, server.uri)
