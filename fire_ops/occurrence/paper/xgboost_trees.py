"""XGBoost."""

from collections.abc import Callable
from typing import ClassVar, Self

import numpy as np
import optuna
import xgboost as xgb

from fire_ops.occurrence.paper.classifier import Classifier
from fire_ops.occurrence.search import Parameters

_FIXED = {"objective": "binary:logistic", "tree_method": "hist", "max_bin": 32, "nthread": 1}


class XGBoost(Classifier):
    """The paper's XGBoost classifier."""

    TABLE_2: ClassVar = {
        "n_estimators": 471,
        "learning_rate": 0.0114,
        "max_depth": 12,
        "subsample": 0.68,
        "colsample_bytree": 0.652,
    }

    def __init__(self, booster: xgb.Booster) -> None:
        self.booster = booster

    @staticmethod
    def space(trial: optuna.Trial) -> Parameters:
        return {
            "n_estimators": trial.suggest_int("n_estimators", 100, 500),
            "learning_rate": trial.suggest_float("learning_rate", 0.01, 0.3, log=True),
            "max_depth": trial.suggest_int("max_depth", 3, 15),
            "subsample": trial.suggest_float("subsample", 0.6, 1),
            "colsample_bytree": trial.suggest_float("colsample_bytree", 0.6, 1),
        }

    @classmethod
    def fitter(cls, rows: np.ndarray, fire: np.ndarray) -> Callable[[Parameters], "XGBoost"]:
        binned = xgb.DMatrix(rows, fire, nthread=1)  # keeps its bins from the first fit on

        def fit(parameters: Parameters) -> "XGBoost":
            settings: Parameters = {**_FIXED, "seed": 0, **parameters}
            rounds = settings.pop("n_estimators")
            return cls(xgb.train(settings, binned, rounds))

        return fit

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return self.booster.inplace_predict(rows, predict_type="margin")

    def contributions(self, rows: np.ndarray, background: np.ndarray) -> np.ndarray:
        return self.booster.predict(xgb.DMatrix(rows), pred_contribs=True)[:, :-1]

    def to_bytes(self) -> bytes:
        return bytes(self.booster.save_raw())

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(xgb.Booster(model_file=bytearray(content)))
