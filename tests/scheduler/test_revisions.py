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
    def search(name, high, epochs=3):
        spec = {"name": name, "model.dropout": {"min": 0, "max": high}, "train.epochs": epochs}
        driver = Driver(ledger, {**spec, "search": {"trials": 8, "pruner": "none"}}).finish()
        assert driver.pool.trained == list(range(8))
        return [trial.params for trial in driver.trials]

    search("informed", 0.5)
    search("outdated", 0.5, epochs=2)
    assert search("informed", 0.9) != search("fresh", 0.9) == search("outdated", 0.9)


def test_a_winner_whose_weights_were_not_kept_is_retrained(ledger):
    first = Driver(ledger, {"model.dropout": [0.3, 0.5, 0.6], "tracking.keep": 1}).finish()
    assert first.files("models") == [0]
    second = Driver(ledger, {"model.dropout": [0.5, 0.6]}).finish()
    assert (second.pool.trained, second.files("models"), second.sweep.test) == ([0], [0], {"loss": 0.5})
    assert curves(second.trials) == curves(first.trials[1:])
