import math

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from sweepkit.errors import InputError
from sweepkit.ledger.database import VERSION_TABLE
from sweepkit.ledger.records import Epoch
from sweepkit.ledger.tables import metadata
from tests.records import make_sweep, make_trial


def test_records_come_back_as_saved(ledger):
    sweep = make_sweep(test={"accuracy": 0.5})
    trial = make_trial(0, {"val_loss": [2.0, 1.0]}, params={"model.filters": [8, 16], "x": "'; DROP--"})
    trial.history[0].steps = [(10, {"loss": 3.0})]
    ledger.save(sweep, [trial])
    assert ledger.find("demo") == sweep
    assert ledger.trials(sweep.id) == [trial]
    assert ledger.tally()[sweep.id] == {"complete": 1}


def test_scores_that_are_not_finite_survive(ledger):
    sweep = make_sweep()
    ledger.save(sweep, [make_trial(0, {"val_loss": [1.0, math.inf], "loss": [1.0, math.nan]})])
    scores = ledger.trials(sweep.id)[0].history[1].scores
    assert math.isnan(scores["loss"])
    assert scores["val_loss"] == math.inf


def test_rewinding_replaces_later_epochs(ledger):
    sweep, trial = make_sweep(), make_trial(0, {"val_loss": [3.0, 2.0, 1.0]}, covered=1)
    ledger.save(sweep, [trial])
    trial.rewind(1)
    trial.history.append(Epoch(2, 0, {"val_loss": 5.0}))
    ledger.save(sweep, [trial])
    [found] = ledger.trials(sweep.id)
    assert [epoch.scores["val_loss"] for epoch in found.history] == [3.0, 5.0]
    assert found.generation == 0
    found.rewind(0)
    assert found.generation == 1


def test_readers_can_ask_for_what_changed(ledger):
    sweep, trials = make_sweep(), [make_trial(number, {"val_loss": [1.0]}) for number in range(3)]
    ledger.save(sweep, trials)
    seen = sweep.version
    ledger.save(sweep, trials[1:2])
    assert [trial.number for trial in ledger.trials(sweep.id, since=seen)] == [1]


def test_a_name_means_its_newest_revision(ledger):
    for revision in (1, 2):
        ledger.save(make_sweep(revision=revision))
    ledger.save(make_sweep(owner="other", revision=3))
    assert [ledger.find(title).revision for title in ("demo", "demo@1", "sweeps/demo.yaml")] == [2, 1, 2]
    with pytest.raises(InputError, match="Did you mean demo"):
        ledger.find("dema")


def test_deleting_a_sweep_takes_its_trials_and_cursors(ledger):
    sweep = make_sweep()
    ledger.save(sweep, [make_trial(0, {"val_loss": [1.0]})])
    ledger.move_cursors(sweep.id, "mirror", {"0": {"epochs": 1}, "1": 2})
    ledger.move_cursors(sweep.id, "mirror", {"1": None})
    assert ledger.cursors(sweep.id, "mirror") == {"0": {"epochs": 1}}
    ledger.delete(sweep)
    assert (ledger.sweep(sweep.id), ledger.trials(sweep.id), ledger.cursors(sweep.id, "mirror")) == (
        None,
        [],
        {},
    )


def test_the_migrations_build_the_tables_that_the_code_expects(ledger):
    with ledger.database.transaction() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []
