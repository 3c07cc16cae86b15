"""KerasTuner with its TensorBoard callback: GridSearch, or Hyperband where there is a target."""

import json

import keras
import keras_tuner
import shared

spec = shared.read_spec()
data = shared.load(spec)
bests: dict[int, float] = {}


def choose(hp: keras_tuner.HyperParameters) -> dict:
    values = {}
    for name, options in shared.space(spec).items():
        if isinstance(options, dict):
            sampling = "log" if options.get("log") else "linear"
            values[name] = hp.Float(name, options["min"], options["max"], sampling=sampling)
        else:
            values[name] = (
                options[0]
                if len(options) == 1
                else json.loads(hp.Choice(name, list(map(json.dumps, options))))
            )
    return values


class Record(keras.callbacks.Callback):
    def on_train_begin(self, logs=None):
        self.number = len(bests)

    def on_epoch_end(self, epoch, logs):
        bests[self.number] = max(bests.get(self.number, 0), logs["val_accuracy"])
        if shared.finished(spec, bests[self.number]):
            shared.write_values(list(bests.values()))
            raise SystemExit


class Model(keras_tuner.HyperModel):
    def build(self, hp):
        return shared.build(choose(hp), data)

    def fit(self, hp, model, **options):
        return shared.fit(model, choose(hp), data, **options)


if "target" in spec["search"]:
    tuner = keras_tuner.Hyperband(
        Model(),
        "val_accuracy",
        max_epochs=spec["train"]["epochs"],
        hyperband_iterations=100,
        seed=spec["seed"] + 1,
    )
else:
    tuner = keras_tuner.GridSearch(Model(), "val_accuracy")
tuner.search(callbacks=[keras.callbacks.TensorBoard("logs"), Record()], verbose=0)
shared.write_values(list(bests.values()))
