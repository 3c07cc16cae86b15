"""An export as MLflow loads it."""

from typing import Any

import pandas as pd

from sweepkit.serving.export import load
from sweepkit.serving.predictor import Predictor


class _Model:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        return pd.DataFrame(self._predictor.predict(model_input), columns=["prediction", "probability"])


def _load_pyfunc(path: str) -> _Model:
    return _Model(load(path))
