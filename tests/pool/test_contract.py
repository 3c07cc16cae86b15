"""What `sweepkit.pool.base.Pool` promises, on every kind of pool."""

import psutil

from sweepkit.jobs import Ended, EpochDone
from sweepkit.pool.base import Done, GoOn, Lost, StopTrial, Waiting
from tests.pool.scripts import FOREVER, NEEDS, Listener, eventually, script_job


def of(kind, notices):
    return [notice for notice in notices if isinstance(notice, kind)]


def test_notices_come_in_order_and_the_worker_is_used_again(pool, tmp_path):
    listener, workers = Listener(pool), []
    for number in (1, 2):
        listener.submit(script_job(tmp_path, number, "for epoch in range(1, 51): report(epoch)"))
        notices = listener.until(number, Done)
        assert [notice.epoch for notice in of(EpochDone, notices)] == list(range(1, 51))
        assert notices[-2] == Ended(number, "complete")
        workers.append({slot.name for slot in pool.slots()})
    assert workers[0] == workers[1]


def test_there_is_room_only_while_a_slot_is_free(pool, tmp_path):
    listener = Listener(pool)
    for number in (1, 2):
        listener.submit(script_job(tmp_path, number, FOREVER))
    assert not pool.has_room(NEEDS)
    assert {slot.job for slot in pool.slots()} == {1, 2}
    pool.tell(1, StopTrial(1, "pause"))
    assert listener.until(1, Done)[-2].state == "paused"
    assert pool.has_room(NEEDS)


def test_a_supervised_job_waits_for_each_decision(pool, tmp_path):
    listener = Listener(pool)
    listener.submit(
        script_job(tmp_path, 1, "for e in range(1, 9): report(e)\ntime.sleep(600)", supervised=True)
    )
    assert len(of(EpochDone, listener.until(1, Waiting))) == 1
    pool.tell(1, GoOn())
    assert len(of(EpochDone, listener.until(1, Waiting))) == 1
    pool.tell(1, StopTrial(1, "prune"))
    pool.tell(1, GoOn())
    rest = listener.until(1, Done)
    assert (of(EpochDone, rest), rest[-2].state) == ([], "pruned")


def test_a_killed_job_is_lost_and_the_next_gets_a_new_worker(pool, tmp_path):
    listener = Listener(pool)
    listener.submit(script_job(tmp_path, 1, FOREVER))
    listener.until(1, EpochDone)
    pool.kill(1, "it hung")
    assert listener.until(1, Lost)[-1].reason == "it hung"
    pool.tell(1, GoOn())
    pool.kill(1, "again")
    listener.submit(script_job(tmp_path, 2, "report(1)"))
    assert listener.until(2, Done)[-2].state == "complete"
    assert listener.unread == []


def test_closing_ends_what_is_running(pool, tmp_path):
    listener = Listener(pool)
    listener.submit(script_job(tmp_path, 1, FOREVER))
    script = psutil.Process(int(listener.until(1, EpochDone)[-1].scores["worker"]))
    pool.close()
    eventually(lambda: not script.is_running() or script.status() == psutil.STATUS_ZOMBIE)
