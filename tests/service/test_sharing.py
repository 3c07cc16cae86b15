"""Who gets the next slot."""

from collections import Counter

import pytest

from sweepkit.errors import InputError
from sweepkit.jobs import EpochDone
from sweepkit.ledger.lease import Lease
from sweepkit.pool.devices import Gpu, Hardware
from sweepkit.training.state import covered_epochs
from tests.service.team import ScriptPool, assert_whole
from tests.simulated import SimulatedPool, bowl

BACKENDS = ("tensorflow",)


class SizedPool(SimulatedPool):
    """Counts cores and shares of cards, where the plain one counts jobs."""

    def __init__(self, cores, cards=0, elastic=False):
        gpus = tuple(Gpu(index, str(index), "card", 16_000) for index in range(cards))
        super().__init__(hardware=Hardware(cores, gpus, BACKENDS, BACKENDS, elastic))

    def has_room(self, needs):
        running = [job.needs for job in self.submitted if job.id in self.jobs]
        if needs.gpus:
            return sum(one.gpus for one in running) + needs.gpus <= len(self.hardware.gpus)
        return sum(one.cpus for one in running if not one.gpus) + needs.cpus <= self.hardware.cores


def test_owners_share_equally_however_many_sweeps_each_has(team):
    for name in ("a1", "a2"):
        team.submit("ana", team.spec(name, trials=20))
    team.until(lambda: team.holders.total() == 4)
    team.submit("bo", team.spec("b", trials=20))
    team.until(lambda: team.holders["b"] == 2)
    seen = Counter()
    for _ in range(30):
        team.turn()
        seen += team.holders
    assert seen == {"b": 60, "a1": 30, "a2": 30}


def test_owners_take_turns_on_one_slot(team):
    team.restart(SimulatedPool(1))
    team.submit("ana", team.spec(trials=6, epochs=5))
    team.submit("bo", team.spec(trials=6, epochs=6))
    team.finish()
    order = [job.tasks[0].settings.train.epochs for job in team.pool.submitted if job.kind == "train"]
    assert order in ([5, 6] * 6, [6, 5] * 6)


def test_a_higher_priority_displaces_only_as_many_as_it_needs_and_they_lose_nothing(team):
    team.submit("ana", team.spec("low", trials=4, epochs=40))
    team.until(lambda: team.holders["low"] == 4)
    team.turn(10)
    team.submit("bo", team.spec("high", trials=2), priority=5)
    team.until(lambda: team.holders["high"])
    team.turn(2)
    assert team.holders == {"high": 2, "low": 2}
    team.until(lambda: team.entry("bo", "high").state == "complete")
    assert team.entry("ana", "low").done == 0
    team.finish()
    assert_whole(team.trials("low"), 40)
    resumed = [
        job.tasks[0].state for job in team.pool.submitted if job.kind == "train" and job.tasks[0].state
    ]
    assert len(resumed) >= 2
    assert min(map(covered_epochs, resumed)) >= 5


def test_an_equal_priority_displaces_nothing_and_the_queue_says_why_each_waits(team):
    team.submit("ana", team.spec("first", trials=4, epochs=40), priority=1)
    team.until(lambda: team.holders["first"] == 4)
    team.submit("bo", team.spec("equal"), priority=1)
    team.submit("bo", team.spec("lower"))
    team.turn(10)
    assert team.holders == {"first": 4}
    assert team.entry("bo", "equal").why == "no worker is free"
    assert team.entry("bo", "lower").why == "behind a higher priority"


def test_a_script_is_never_displaced_or_paused(team):
    team.restart(ScriptPool(1))
    (team.folder / "train.py").write_text("")
    team.submit("ana", team.spec(script="python train.py"))
    team.until(lambda: team.holders["s"])
    team.submit("bo", team.spec("high"), priority=9)
    team.turn(5)
    assert "pausing" in team.sweep("pause", "s").stdout
    team.until(lambda: team.entry("bo", "high").state == "complete")
    assert_whole(team.trials(), 20)


def test_a_cap_leaves_the_rest_to_lower_priorities_and_can_be_changed(team):
    spec = team.spec("capped", trials=8, epochs=40)
    team.submit("ana", spec, priority=5, cap=1)
    team.submit("bo", team.spec("rest", trials=8, epochs=40))
    team.turn(20)
    assert team.holders == {"capped": 1, "rest": 3}
    assert team.entry("ana", "capped").why == "at its cap"
    team.submit("ana", spec, priority=5, cap=3)
    team.turn(10)
    assert team.holders == {"capped": 3, "rest": 1}


def test_small_trials_do_not_starve_a_large_one(team):
    team.restart(SizedPool(cores=2))
    team.submit("ana", team.spec("small", trials=10, train={"epochs": [3, 4, 5]}))
    team.until(lambda: team.holders["small"] == 2)
    team.submit("bo", team.spec("large", trials=1, resources={"cpus": 2}))
    team.until(lambda: team.holders["large"])
    assert team.entry("ana", "small").done < 10


def test_a_wait_for_a_gpu_leaves_the_cores_at_work(team):
    team.restart(SizedPool(cores=2, cards=1))
    team.submit("ana", team.spec("gpu", trials=9, epochs=40, resources={"gpus": 0.5}), priority=5)
    team.submit("bo", team.spec("cpu", trials=9, epochs=40, resources={"gpus": 0}))
    team.turn(10)
    assert team.holders == {"gpu": 2, "cpu": 2}


@pytest.mark.parametrize(
    ("resources", "why"), [({"gpus": 1}, "no node has a GPU"), ({"cpus": 8}, "no node has 8 cores")]
)
def test_what_no_node_can_run_says_why_blocks_nothing_and_starts_when_one_can(team, resources, why):
    team.restart(SizedPool(cores=2, elastic=True))
    team.submit("ana", team.spec(resources=resources), priority=9)
    team.submit("bo", team.spec())
    team.until(lambda: team.entry("bo").state == "complete")
    assert (team.entry().state, team.entry().why) == ("waiting", why)
    assert {trial.attempts for trial in team.trials(owner="bo")} == {1}
    team.pool.hardware = SizedPool(cores=8, cards=1, elastic=True).hardware
    team.finish()
    assert_whole(team.trials(), 3)


def test_a_restart_before_the_gpus_are_back_does_not_move_a_sweep_to_the_cpu(team):
    team.restart(SizedPool(cores=2, cards=1, elastic=True))
    team.submit("ana", team.spec(epochs=40))
    team.until(lambda: team.holders["s"])
    team.restart(SizedPool(cores=0, elastic=True))
    team.turn(3)
    assert team.entry().why == "no node has joined"
    team.pool.hardware = SizedPool(cores=2, elastic=True).hardware
    team.turn(5)
    assert (team.entry().why, team.pool.submitted) == ("no node has a GPU", [])


def test_pausing_cancelling_and_restarting_lose_nothing(team):
    team.submit("ana", team.spec(trials=6, epochs=20))
    team.turn(15)
    team.sweep("pause", "s")
    team.until(lambda: team.ledger.find("s", "ana").state == "paused")
    assert all(trial.covered == len(trial.history) > 0 for trial in team.trials()[:4])
    team.restart()
    team.turn(5)
    assert (team.entry().state, team.pool.submitted) == ("paused", [])
    team.sweep("cancel", "s")
    team.turn()
    assert {trial.state for trial in team.trials()} == {"cancelled"} == {team.ledger.find("s", "ana").state}
    team.sweep("resume", "s")
    team.turn(15)
    team.restart()
    team.finish()
    assert_whole(team.trials(), 20)
    assert len(team.ledger.sweeps()) == 1


def test_cancelling_frees_the_slots_at_once(team):
    team.submit("ana", team.spec(epochs=40))
    team.until(lambda: team.holders["s"])
    assert team.sweep("cancel", "s").stdout == "s is cancelled.\n"
    team.turn()
    assert (team.pool.jobs, team.ledger.find("s", "ana").state) == ({}, "cancelled")
    with pytest.raises(InputError, match="Cannot pause s: it is cancelled"):
        team.sweep("pause", "s")


def test_an_edited_spec_waits_for_the_running_one_and_then_reuses_its_trials(team):
    team.submit("ana", team.spec(trials=2))
    team.until(lambda: team.holders["s"])
    with pytest.raises(InputError, match="under way with another spec"):
        team.submit("ana", team.spec(trials=3))
    team.finish()
    team.submit("ana", team.spec(trials=3))
    team.finish()
    assert [trial.facts.get("reused_from") for trial in team.trials()] == ["s", "s", None]


def test_one_sweeps_failure_stops_only_itself(team):
    def unreadable(settings, epoch):
        return (
            (lambda number: EpochDone(number, 1, None))
            if settings.train.epochs == 7
            else bowl(settings, epoch)
        )

    team.pool.curve = unreadable
    (team.folder / "bad.npz").write_text("not arrays")
    team.submit("ana", team.spec("bad_data", data="bad.npz"))
    team.submit("ana", team.spec("bad_notice", epochs=7))
    team.submit("bo", team.spec())
    team.finish()
    assert team.entry(name="bad_data").why.startswith("bad.npz is not a whole .npz file")
    assert team.entry(name="bad_notice").why == "AttributeError in the service; see its log."
    team.turn()
    assert team.ledger.find("bad_notice", "ana").state == "failed"
    assert_whole(team.trials(owner="bo"), 3)


def test_a_second_service_cannot_schedule(team):
    with pytest.raises(InputError, match="Another `sweep serve`"):
        Lease(team.ledger.database).acquire()
