"""Jobs that run a few lines of Python, and a way to collect what a pool says about them."""

import time

from sweepkit.code.copies import capture
from sweepkit.jobs import Job, Needs, Task
from sweepkit.spec.settings import Script, Settings

NEEDS = Needs(backend=None)
PRELUDE = """\
import json, os, time
def report(epoch, **scores):
    print(json.dumps({"epoch": epoch, "val_loss": 1 / epoch, **scores}), flush=True)
"""
FOREVER = "report(1, worker=os.getpid())\ntime.sleep(600)"


def script_job(folder, number, source, supervised=False):
    (folder / f"job{number}.py").write_text(PRELUDE + source)
    command = f"python job{number}.py"
    task = Task(number, Settings(script=Script(command=command)))
    return Job(
        number, (task,), NEEDS, code=capture(folder, [], command, folder / "store"), supervised=supervised
    )


class Listener:
    def __init__(self, pool):
        self.pool = pool
        self.unread = []

    def until(self, job, kind):
        """The job's notices up to and including the next one of this kind."""
        deadline, heard = time.monotonic() + 120, []
        while not (heard and isinstance(heard[-1], kind)):
            assert time.monotonic() < deadline, f"no {kind} after {heard}"
            if found := next((pair for pair in self.unread if pair[0] == job), None):
                self.unread.remove(found)
                heard.append(found[1])
            else:
                self.unread += self.pool.poll(0.05)
        return heard

    def submit(self, job):
        """A cluster may need a moment to bring up a worker."""
        eventually(lambda: self.unread.extend(self.pool.poll(0)) or self.pool.has_room(job.needs))
        self.pool.submit(job)


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return answer
