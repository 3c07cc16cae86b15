"""Ray Tune with a trial per core and reused actors: a grid, or ASHA and Optuna where there is a target."""

from pathlib import Path

import ray
import shared
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch


def train(values: dict, data: tuple) -> None:
    import keras

    keras.backend.clear_session()
    report = keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: tune.report(dict(logs)))
    shared.fit(shared.build(values, data), values, data, callbacks=[report])


class Stop(tune.Stopper):
    def __call__(self, trial: str, result: dict) -> bool:
        bests[trial] = max(bests.get(trial, 0), result["val_accuracy"])
        return False

    def stop_all(self) -> bool:
        return shared.finished(spec, max(bests.values(), default=0))


def domain(options: list | dict):
    if isinstance(options, dict):
        return (tune.loguniform if options.get("log") else tune.uniform)(options["min"], options["max"])
    return tune.choice(options) if searching else tune.grid_search(options)


spec = shared.read_spec()
searching = "target" in spec["search"]
bests: dict[str, float] = {}
search = {}
if searching:
    scheduler = ASHAScheduler(max_t=spec["train"]["epochs"], grace_period=1, reduction_factor=3)
    search = {"search_alg": OptunaSearch(seed=spec["seed"]), "scheduler": scheduler, "num_samples": -1}

data = shared.load(spec)
ray.init(address="local", include_dashboard=False)
tune.Tuner(
    tune.with_resources(tune.with_parameters(train, data=data), {"cpu": 1}),
    param_space={name: domain(options) for name, options in shared.space(spec).items()},
    tune_config=tune.TuneConfig(metric="val_accuracy", mode="max", reuse_actors=True, **search),
    run_config=tune.RunConfig(storage_path=str(Path("results").resolve()), stop=Stop(), verbose=0),
).fit()
shared.write_values(list(bests.values()))
