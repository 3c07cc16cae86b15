import shutil

from sweepkit.home import Home
from sweepkit.ledger.store import Ledger
from tests.scheduler.driver import Driver, curves, write_data

RANGE = {"model.dropout": {"min": 0, "max": 0.5}}


def test_the_same_spec_again_trains_nothing(ledger):
    first = Driver(ledger, {"model.dropout": [0, 0.5]}).finish()
    again = Driver(ledger, {"model.dropout": [0, 0.5], "tracking.keep": 5, "resources.cpus": 1}).finish()
    assert (again.sweep.id, again.sweep.state, again.pool.submitted) == (first.sweep.id, "complete", [])


def test_an_added_choice_trains_only_the_new_points(ledger):
    first = Driver(ledger, {"model.dropout": [0.3, 0.5]}).finish()
    second = Driver(ledger, {"model.dropout": [0.1, 0.3, 0.5]}).finish()
    assert (second.sweep.title, second.pool.trained) == ("s@2", [0])
    assert second.sweep.facts["changes"] == ["model.dropout: [0.3, 0.5] -> [0.1, 0.3, 0.5]"]
    assert curves(second.trials[1:]) == curves(first.trials)
    assert (second.sweep.best, second.files("models")) == (1, [0, 1, 2])


def test_changed_data_is_never_mixed_with_old_results(ledger, tmp_path):
    Driver(ledger, {"model.dropout": [0.3, 0.5]}).finish()
    write_data(tmp_path, seed=1)
    second = Driver(ledger, {"model.dropout": [0.3, 0.5]}).finish()
    assert (sorted(second.pool.trained), second.sweep.facts["changes"]) == ([0, 1], ["the data has changed"])


def test_data_that_changes_under_a_sweep_stops_it(ledger, tmp_path):
    driver = Driver(ledger, {"data.train_size": [10, 20], "search.timeout": "1h"})
    driver.until(lambda: driver.pool.trained)
    write_data(tmp_path, seed=1)
    assert "The data changed while the sweep ran" in driver.finish().sweep.error


def test_a_larger_budget_goes_on_from_the_same_search(ledger):
    first = Driver(ledger, {**RANGE, "search.trials": 10}).finish()
    second = Driver(ledger, {**RANGE, "search.trials": 14}).finish()
    assert [(t.key, t.state) for t in second.trials[:10]] == [(t.key, t.state) for t in first.trials]
    assert second.pool.trained == [10, 11, 12, 13]


def test_a_wider_range_searches_anew_from_the_results_that_still_apply(ledger):
    def search(name, high, epochs=3, carried=0):
        spec = {"name": name, "model.dropout": {"min": 0, "max": high}, "train.epochs": epochs}
        driver = Driver(ledger, {**spec, "search": {"trials": 8, "pruner": "none"}}).finish()
        assert driver.pool.trained == list(range(carried, 8))
        return [trial.params for trial in driver.trials]

    search("informed", 0.5)
    search("outdated", 0.5, epochs=2)
    assert search("fresh", 0.9) == search("outdated", 0.9)
    assert search("informed", 0.9, carried=1)[1:] != search("other", 0.9)[1:]


def test_a_winner_whose_weights_were_not_kept_is_retrained(ledger):
    first = Driver(ledger, {"model.dropout": [0.3, 0.5, 0.6], "tracking.keep": 1}).finish()
    assert first.files("models") == [0]
    second = Driver(ledger, {"model.dropout": [0.5, 0.6]}).finish()
    assert (second.pool.trained, second.files("models"), second.sweep.test) == ([0], [0], {"loss": 0.5})
    assert curves(second.trials) == curves(first.trials[1:])


def test_a_baseline_point_is_all_that_adding_it_trains(ledger):
    search = {"trials": 10, "pruner": "none"}
    first = Driver(ledger, {**RANGE, "search": search}).finish()
    second = Driver(ledger, {**RANGE, "search": {**search, "points": [{"model.dense_layers": 0}]}}).finish()
    assert second.pool.trained == [0]
    assert second.trials[second.sweep.best].key == first.trials[first.sweep.best].key


def test_a_sweep_can_start_with_its_own_earlier_revision(ledger):
    Driver(ledger, {"model.dropout": [0.1, 0.3]}).finish()
    spec = {**RANGE, "train.epochs": 5, "search": {"trials": 4, "start_with": "s"}}
    assert [trial.params["model.dropout"] for trial in Driver(ledger, spec).finish().trials[:2]] == [0.3, 0.1]


def test_a_fresh_run_reuses_nothing(ledger):
    Driver(ledger, {}).finish()
    second = Driver(ledger, {}, fresh=True).finish()
    assert (second.sweep.revision, second.pool.trained) == (2, [0])


def test_a_project_that_moved_goes_on(tmp_path):
    spec = {"model.dropout": [0, 0.1, 0.2, 0.3], "data.train_size": [10, 20]}
    first = Driver(ledger := Ledger(Home(tmp_path / "old" / "home")), spec)
    first.until(lambda: first.run.book.ended).crash()
    ledger.close()
    (tmp_path / "old").rename(tmp_path / "new")
    shutil.rmtree(tmp_path / "new" / "home" / "data")
    second = Driver(Ledger(Home(tmp_path / "new" / "home")), spec).finish()
    assert (second.sweep.revision, second.states) == (1, ["complete"] * 8)
    assert {trial.settings["data"]["source"] for trial in second.trials} == {
        str(tmp_path / "new" / "data.npz")
    }


def test_data_that_goes_missing_stops_the_sweep_and_condemns_no_trial(ledger, tmp_path):
    spec = {"data.train_size": [10, 20], "search.timeout": "1h"}
    driver = Driver(ledger, spec)
    driver.until(lambda: driver.pool.trained)
    (tmp_path / "data.npz").unlink()
    assert "goes on once it is back" in driver.finish().sweep.error
    assert Driver(ledger, spec).finish().states == ["complete"] * 2
