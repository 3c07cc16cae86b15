import contextlib
import math
import subprocess
import sys
import time
from pathlib import Path
from textwrap import dedent

import psutil
import pytest

from sweepkit.code.copies import capture
from sweepkit.jobs import Ended, EpochDone, Job, Needs, Output, Progress, Task
from sweepkit.spec.command import filled, unknown_names
from sweepkit.spec.settings import Script, Settings
from sweepkit.training.script import run_script
from sweepkit.training.script.epochs import Epochs, parse_scores
from tests.serving.project import write

# Its grandchild leaves the session, loses its parent and ignores SIGTERM, as a careless daemon would.
FAMILY = """
    import os, signal, sys, time
    if not os.fork():
        os.setsid()
        if os.fork():
            os._exit(0)
        if "stubborn" in sys.argv:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
        with open("pids.partial", "w") as file:
            file.write(str(os.getpid()))
        os.rename("pids.partial", "pids")
        time.sleep(100)
    while not os.path.exists("pids"):
        time.sleep(0.01)
    open("pids", "a").write(f" {os.getpid()}")
    print('{"epoch": 1, "val_loss": 1}')
    time.sleep(0 if "brief" in sys.argv else 100)
"""


class Recorder:
    def __init__(self, stop=None):
        self.events, self.stop = [], stop

    def send(self, event):
        self.events.append(event)

    def stops(self, wait=False):
        return {0: self.stop} if self.stop and self.of(EpochDone) else {}

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def ended(self):
        assert self.of(Ended) == self.events[-1:]
        return self.events[-1]

    @property
    def values(self):
        return [(event.epoch, event.scores["val_loss"]) for event in self.of(EpochDone)]

    @property
    def output(self):
        return "".join(event.text for event in self.of(Output))


@pytest.fixture
def project(tmp_path):
    return tmp_path / "my project"


def job_for(project, command, **script):
    settings = Settings(seed=7, script=Script(command=command, **script))
    code = capture(project, [], command, project.parent / "store")
    return Job(1, (Task(0, settings),), Needs(None), code=code, supervised=True)


def run(job, stop=None):
    run_script(job, link := Recorder(stop))
    return link


def run_source(project, source, arguments="", stop=None, **script):
    write(project, {"train.py": source})
    return run(job_for(project, f"python train.py {arguments}", **script), stop)


def survivors(project):
    return [pid for pid in map(int, (project / "pids").read_text().split()) if psutil.pid_exists(pid)]


def test_values_fill_words_and_never_split_them():
    params = {"name": "a b; rm {seed}", "net": {"sizes": [1, 2]}, "a.b": 1e-5}
    command = "fit --name={name} '{net.sizes} x' {a.b} {seed} {{name}} ${HOME} '{\"k\": 1}'"
    expected = ["fit", "--name=a b; rm {seed}", "[1, 2] x", "1e-05", "7", "{name}", "${HOME}", '{"k": 1}']
    assert filled(command, params, 7) == expected
    assert unknown_names(command + " {rate} {--fast}", params) == ["rate", "fast"]
    assert filled("fit {--a} {--b} {--c}", {"a": True, "b": False, "c": 0}, 7) == ["fit", "--a", "--c=0"]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (['{"epoch": 0, "val_loss": 2}', '{"epoch": 1, "val_loss": 1}'], [{"val_loss": 2}, {"val_loss": 1}]),
        (['{"val_loss": 2}', '{"val_loss": 2}'], [{"val_loss": 2}, {"val_loss": 2}]),
        (['{"epoch": 1, "val_loss": 2}'] * 2, [{"val_loss": 2}]),
        (['{"epoch": 1, "val_loss": 2}', '{"epoch": 1, "val_loss": 1}'], [{"val_loss": 2}, {"val_loss": 1}]),
        (['{"loss": 3}', '{"val_loss": 2}', '{"loss": 1}'], [{"loss": 3, "val_loss": 2}]),
        (['{"epoch": 1, "val_loss": 2}', '{"epoch": 1, "f1": 1}'], [{"val_loss": 2, "f1": 1}]),
        (['{"epoch": 1, "f1": 1}', '{"epoch": 2, "val_loss": 2}'], [{"val_loss": 2}]),
        (['Settings: {"rate": 1}', "{not json}", "50%|## {'val_loss': '2', 'a': 'b'}"], [{"val_loss": 2}]),
        (['{"epoch": 1, "loss": inf}'], [{"loss": math.inf}]),
    ],
)
def test_lines_become_epochs(lines, expected):
    epochs = Epochs("val_loss")
    for line in lines:
        epochs.add(parse_scores(line))
    epochs.close()
    taken = epochs.take()
    assert all(scores.pop("seconds") >= 0 for scores in taken)
    assert taken == expected


def test_scores_are_found_among_noise(project):
    source = r"""
        import sys
        from sweepkit.reporting import report
        sys.stdout.buffer.write(b"caf\xe9\r\n10%\r\x1b[1m100%\x1b[0m\n")
        for epoch in range(3):
            sys.stderr.write("half a line ")
            sys.stdout.write("\rbar")
            report(epoch, val_loss=float(sys.argv[1]) * int(sys.argv[2]) - epoch)
    """
    link = run_source(project, source, "{rate} {seed}", params={"rate": 0.5})
    assert link.values == [(1, 3.5), (2, 2.5), (3, 1.5)]
    assert link.ended.state == "complete"
    assert link.output.startswith("caf\ufffd\n100%\n") and "half a line" in link.output


@pytest.mark.parametrize(
    ("source", "state", "reason"),
    [
        ("""print('{"epoch": 1, "loss": 1, "acc": 2}')""", "failed", "`val_loss`. It reported loss, acc;"),
        ("print('done')", "failed", "never reported the objective `val_loss`, or any other"),
        ("1 / 0", "failed", "status 1: ZeroDivisionError: division by zero"),
        ("import os; os.kill(os.getpid(), 9)", "failed", "ended by SIGKILL"),
        ("""import time; print('{"loss": NaN}'); time.sleep(100)""", "diverged", "loss was nan at epoch 1"),
    ],
)
def test_a_bad_run_says_why(project, source, state, reason):
    ended = run_source(project, source).ended
    assert ended.state == state
    assert reason in ended.reason


def test_a_traceback_names_the_real_file(project):
    assert f'File "{project / "train.py"}", line 1' in run_source(project, "1 / 0").output


@pytest.mark.parametrize(
    ("options", "state"),
    [
        ({"stop": "prune", "arguments": "stubborn"}, "pruned"),
        ({"stop": "pause"}, "paused"),
        ({"arguments": "brief"}, "complete"),
    ],
)
def test_ending_a_trial_ends_all_its_processes(project, options, state):
    assert run_source(project, FAMILY, **options).ended.state == state
    assert not survivors(project)


def test_a_silent_script_shows_life_until_its_timeout(project):
    link = run_source(project, "import time; time.sleep(100)", timeout=1.5)
    assert link.of(Progress)
    assert (link.ended.state, link.ended.reason) == (
        "failed",
        "timed out: still running after 1.5 s (script.timeout)",
    )


def test_killing_the_worker_ends_all_its_processes(project, pytestconfig):
    write(project, {"train.py": "open(__file__ + '.out', 'w').write(__file__)" + dedent(FAMILY)})
    source = f"from {__name__} import *; run(job_for(Path({str(project)!r}), 'train.py'))"
    with subprocess.Popen([sys.executable, "-c", source], cwd=pytestconfig.rootpath) as worker:
        while not (project / "pids").exists() or len(survivors(project)) < 2:
            assert worker.poll() is None
            time.sleep(0.02)
        (guard,) = psutil.Process(worker.pid).children()
        worker.kill()
    with contextlib.suppress(psutil.NoSuchProcess):
        while guard.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.02)
    assert not survivors(project)
    assert not Path((project / "train.py.out").read_text()).exists()


@pytest.mark.parametrize(
    "command", ["python app/fit.py", "python -m app.fit", "sh run.sh", "sh -c 'python app/fit.py'", "./run"]
)
def test_captured_code_runs_among_the_real_files(project, command):
    source = """
        from pathlib import Path
        from app.value import VALUE
        here = Path(__file__).resolve().parent
        rows = int(Path("rows.txt").read_text()) + int((here.parent / "rows.txt").read_text())
        print({"val_loss": VALUE + rows})
        (here / "out").mkdir()
        (here / "out/model.txt").write_text("weights")
    """
    shell = "#!/bin/sh\npython app/fit.py"
    write(project, {"app/fit.py": source, "app/value.py": "VALUE = 1", "run.sh": shell, "run": shell})
    job = job_for(project, command)
    write(project, {"app/fit.py": "1 / 0", "app/value.py": "VALUE = 2", "run.sh": "", "rows.txt": "10"})
    link = run(job)
    assert link.values == [(1, 21)], link.output
    assert (project / "app/out/model.txt").read_text() == "weights"
    assert (project / "app/value.py").read_text() == "VALUE = 2"
