"""Optuna's grid, MLflow and TensorBoard, joined by hand around `model.fit`."""

import json

import keras
import mlflow
import optuna
import shared

spec = shared.read_spec()
data = shared.load(spec)
grid = {name: [json.dumps(value) for value in values] for name, values in shared.space(spec).items()}


def objective(trial: optuna.Trial) -> float:
    keras.backend.clear_session()
    values = {name: json.loads(trial.suggest_categorical(name, choices)) for name, choices in grid.items()}
    with mlflow.start_run(nested=True):
        mlflow.log_params(values)
        callbacks = [
            keras.callbacks.LambdaCallback(
                on_epoch_end=lambda epoch, logs: mlflow.log_metrics(logs, step=epoch)
            ),
            keras.callbacks.TensorBoard(f"logs/{trial.number}"),
        ]
        history = shared.fit(shared.build(values, data), values, data, callbacks=callbacks)
    return max(history.history["val_accuracy"])


mlflow.set_tracking_uri("sqlite:///mlflow.db")
study = optuna.create_study(direction="maximize", sampler=optuna.samplers.GridSampler(grid))
with mlflow.start_run():
    study.optimize(objective)
shared.write_values([trial.value for trial in study.trials])
