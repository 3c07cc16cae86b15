"""Whatever order notices come in, and whatever dies between them, the result is that of an undisturbed run."""

import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from sweepkit.home import Home
from sweepkit.ledger.store import Ledger
from sweepkit.scheduler.failures import RETRIES
from sweepkit.spec.settings import Settings
from tests.scheduler.driver import Driver
from tests.simulated import SimulatedPool, bowl

SPEC = {"model.dropout": [0, 0.2, 0.3, 0.5], "train.epochs": 4, "tracking.keep": 2}
moves = st.tuples(
    st.sampled_from(["advance"] * 8 + ["deliver"] * 4 + ["commit", "commit", "kill", "pause", "crash"]),
    st.integers(0, 2),
)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(moves, min_size=30, max_size=150), st.integers(1, 3))
def test_any_order_of_events_ends_in_the_same_results(script, checkpoint_every):
    with tempfile.TemporaryDirectory() as folder:
        ledger = Ledger(Home(Path(folder, "home")))

        def start():
            driver = Driver(ledger, SPEC, SimulatedPool(3, checkpoint_every=checkpoint_every))
            driver.pool.due = list
            return driver.until(lambda: driver.pool.jobs or driver.run.over)

        driver, kills, final = start(), 0, {}
        for move, index in script:
            jobs = list(driver.pool.jobs)
            job = jobs[index % len(jobs)] if jobs else None
            if move == "crash":
                driver.crash()
                driver = start()
            elif move == "commit":
                driver.run.book.commit()
                check_promises(driver, final)
            elif move == "deliver" or job is None:
                driver.step()
            elif move == "advance":
                driver.pool.advance(job)
            elif move == "pause":
                driver.scheduler.pause(driver.scheduler.running[job].assignment.job)
            elif (kills := kills + 1) <= RETRIES:
                driver.pool.kill(job, "killed")
        del driver.pool.due
        check_promises(driver.finish(), final)

        assert driver.states == ["complete"] * 4
        assert (driver.sweep.best, driver.files("models"), driver.files("checkpoints")) == (2, [1, 2], [])
        for trial in driver.trials:
            expected = [bowl(Settings.model_validate(trial.settings), epoch) for epoch in range(1, 5)]
            assert [epoch.scores["val_loss"] for epoch in trial.history] == expected
        ledger.close()


def check_promises(driver, final):
    """An epoch that mirrors may have copied never changes afterwards, not even its time."""
    for trial in driver.trials:
        promised = final.get(trial.number, [])
        assert (trial.history[: len(promised)], trial.generation) == (promised, 0)
        final[trial.number] = trial.history[: trial.covered]
