import errno

import pytest

from sweepkit.errors import SweepError
from sweepkit.jobs import Ended, EpochDone
from sweepkit.ledger.view import LedgerView
from sweepkit.pool.base import Lost
from sweepkit.pool.devices import Gpu, Hardware
from tests.scheduler.driver import Driver
from tests.simulated import SimulatedPool, bowl

GRID = {"model.dropout": [0, 0.1, 0.2, 0.3, 0.4, 0.5]}


def failing(notice, when=lambda settings, epoch: True, **pool):
    return SimulatedPool(curve=lambda s, epoch: notice if when(s, epoch) else bowl(s, epoch), **pool)


def lost(number):
    return Lost("its worker died", "Segmentation fault\n")


def first_only(settings, epoch):
    return settings.model.dropout == 0


def test_a_bad_trial_fails_once_and_alone(ledger):
    driver = Driver(ledger, GRID, failing(lambda n: Ended(n, "failed", "ValueError"), first_only)).finish()
    assert driver.states == ["failed"] + ["complete"] * 5
    assert (driver.trials[0].attempts, driver.trials[0].error) == (1, "ValueError")


def test_a_trial_that_keeps_losing_its_worker_gets_three_retries(ledger):
    driver = Driver(ledger, GRID, failing(lost, first_only)).finish()
    assert driver.states == ["failed"] + ["complete"] * 5
    assert (driver.trials[0].attempts, driver.trials[0].error) == (4, "its worker died, 4 times in a row")
    assert "Segmentation fault" in ledger.home.log(driver.sweep.uid, 0).read_text()


def test_losses_with_progress_between_them_use_up_no_retries(ledger):
    died = set()

    def once_an_epoch(settings, epoch):
        return epoch not in died and not died.add(epoch)

    [trial] = Driver(ledger, {"train.epochs": 8}, failing(lost, once_an_epoch)).finish().trials
    assert (trial.state, trial.attempts, [epoch.epoch for epoch in trial.history]) == (
        "complete",
        9,
        [*range(1, 9)],
    )


def test_restarts_of_the_scheduler_use_no_retries(ledger):
    for _ in range(6):
        driver = Driver(ledger, {})
        driver.until(lambda driver=driver: driver.pool.submitted).run.book.commit()
        driver.crash()
    assert [(t.state, t.attempts) for t in Driver(ledger, {}).finish().trials] == [("complete", 7)]


def test_a_silent_worker_is_replaced_and_its_late_words_are_ignored(ledger):
    driver = Driver(ledger, {})
    driver.until(lambda: driver.run.book.trials and driver.run.book.trials[0].history)
    [hung] = driver.pool.jobs
    driver.pool.due = lambda: [job for job in driver.pool.jobs if job != hung]
    driver.now += 301
    driver.until(lambda: len(driver.pool.submitted) == 2)
    driver.pool._mail += [(hung, EpochDone(0, 2, {"val_loss": -9.0})), (hung, Ended(0, "failed", "late"))]
    [trial] = driver.finish().trials
    assert (trial.state, trial.best_epoch, len(trial.history)) == ("complete", 3, 3)
    assert "no progress for 300 s" in ledger.home.log(driver.sweep.uid, 0).read_text()


def test_a_broken_sweep_stops_and_goes_on_once_mended(ledger):
    broken = failing(lambda n: Ended(n, "failed", f"ImportError: no module, line {n}"))
    driver = Driver(ledger, GRID, broken).finish()
    assert driver.states == ["failed"] * 3 + ["cancelled"] * 3
    assert driver.sweep.error.endswith("failed the same way: ImportError: no module, line 2")
    assert Driver(ledger, GRID).finish().states == ["complete"] * 6


def test_a_grid_that_begins_with_bad_points_gets_past_them_when_run_again(ledger):
    def pool():
        return failing(lambda n: Ended(n, "failed", "bad"), lambda s, epoch: s.model.dropout < 0.25)

    assert Driver(ledger, GRID, pool()).finish().sweep.state == "failed"
    assert Driver(ledger, GRID, pool()).finish().states == ["failed"] * 3 + ["complete"] * 3


def test_a_sweep_with_no_result_fails_with_the_commonest_reason(ledger):
    sweep = Driver(ledger, GRID, failing(lambda n: Ended(n, "invalid", "too many pools"))).finish().sweep
    assert (sweep.state, sweep.error) == (
        "failed",
        "No trial completed. 6 of 6 ended as invalid: too many pools",
    )


def test_out_of_memory_on_a_share_of_a_card_is_retried_once_on_all_of_it(ledger):
    hardware = Hardware(4, (Gpu(0, "GPU-a", "card", 8000),), ("tensorflow",), ("tensorflow",))
    pool = failing(
        lambda n: Ended(n, "failed", "out of memory", out_of_memory=True), first_only, hardware=hardware
    )
    driver = Driver(ledger, {"model.dropout": [0, 0.5], "resources.gpus": 0.25}, pool).finish()
    assert [job.needs.gpus for job in pool.submitted if job.tasks[0].trial == 0] == [0.25, 1]
    assert [(trial.state, trial.error) for trial in driver.trials] == [
        ("failed", "out of memory"),
        ("complete", None),
    ]


def test_a_truncated_checkpoint_starts_its_trial_again(ledger):
    first = Driver(ledger, {"train.epochs": 30})
    first.until(lambda: first.files("checkpoints")).crash()
    path = ledger.home.checkpoint(first.sweep.uid, 0)
    path.write_bytes(path.read_bytes()[:100])
    [trial] = Driver(ledger, {"train.epochs": 30}).finish().trials
    assert (trial.state, trial.generation, len(trial.history)) == ("complete", 1, 30)
    assert "checkpoint is damaged" in ledger.home.log(first.sweep.uid, 0).read_text()


def test_a_full_disk_gives_a_message_and_promises_no_weights_that_are_not_there(ledger, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    driver = Driver(ledger, GRID)
    driver.until(lambda: len(driver.run.book.ended) >= 2)
    with monkeypatch.context() as patch, pytest.raises(SweepError, match="No space left on device"):
        patch.setattr("os.fsync", full)
        driver.finish()
    assert driver.files("models") == [t.number for t in driver.trials if t.state == "complete"]
    assert Driver(ledger, GRID).finish().states == ["complete"] * 6


def test_only_the_best_models_and_no_checkpoints_stay_on_disk(ledger):
    driver = Driver(ledger, {**GRID, "train.epochs": 20}, SimulatedPool(workers=2)).finish()
    assert (driver.files("models"), driver.files("checkpoints")) == ([2, 3, 4], [])


def test_credentials_reach_neither_the_ledger_nor_the_logs(ledger):
    def pool_error(number):
        return Lost("cannot reach postgresql://ann:hunter2@db/x", "GET https://host/?token=hunter2\n")

    spec = {**GRID, "tracking.mlflow": "http://ann:hunter2@127.0.0.1:1/"}
    Driver(ledger, spec, failing(pool_error, first_only)).finish()
    assert [
        path for path in ledger.home.root.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()
    ] == []


@pytest.mark.parametrize("reason", ["timed out: still training after 1 s", "out of memory (MemoryError)"])
def test_trials_that_are_too_large_do_not_make_a_sweep_broken(ledger, reason):
    pool = failing(lambda n: Ended(n, "failed", reason), lambda s, epoch: s.model.dense_units > 8)
    driver = Driver(ledger, {"model.dense_units": [8, 4096], **GRID}, pool).finish()
    assert driver.states == ["complete"] * 6 + ["failed"] * 6


@pytest.mark.parametrize(("edit", "options"), [({}, {"retry": True}), ({"resources.cpus": 1}, {})])
def test_failed_trials_of_a_complete_sweep_are_retried_on_request(ledger, edit, options):
    Driver(ledger, GRID, failing(lost, first_only)).finish()
    assert Driver(ledger, GRID).finish().pool.trained == []
    again = Driver(ledger, {**GRID, **edit}, **options).finish()
    assert (again.pool.trained, again.states) == ([0], ["complete"] * 6)


def test_a_killed_sweep_is_not_shown_as_running(ledger):
    driver = Driver(ledger, GRID)
    driver.until(lambda: driver.pool.submitted).run.book.commit()
    with ledger.home.sweep_lock("", "s"):
        assert LedgerView(ledger.home).find("s").state == "running"
    reading = LedgerView(ledger.home)
    assert reading.find("s").state == "interrupted"
    assert {trial.state for trial in reading.trials(driver.sweep.id)} == {"queued"}
