from dataclasses import replace

import pytest

from sweepkit.errors import InputError
from sweepkit.ledger.database import Database
from sweepkit.ledger.lease import Lease
from sweepkit.ledger.queue import QueueStore, Schedule, Submission


def test_submissions_and_schedules_come_back_as_last_saved(ledger):
    store, request = QueueStore(ledger.database), {"owner": "ana", "name": "s", "bundle": {"a": [1e-4, "'"]}}
    submission = Submission(**request, ticket="t", since=1.9e9 + 0.25, gpus=1 / 3)
    schedule = Schedule(**request, cron="0 2 * * *", zone="UTC", due=1.9e9)
    store.save(submission, schedule)
    store.save(
        submission := replace(submission, state="paused"), other := replace(submission, owner="", since=2e9)
    )
    assert (store.submissions(), store.schedules()) == ([submission, other], [schedule])
    store.unschedule(schedule.key)
    assert store.schedules() == []


def test_one_holder_has_the_lease_at_a_time(ledger):
    first, second = Lease(ledger.database), Lease(other := Database(ledger.home))
    first.acquire()
    with pytest.raises(InputError, match="Another `sweep serve`"):
        second.acquire()
    first.check()
    first.release()
    second.acquire()
    second.release()
    other.engine.dispose()
