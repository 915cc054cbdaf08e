"""LightGBM."""

from collections.abc import Callable
from functools import cached_property
from typing import ClassVar, Self

import lightgbm as lgb
import numpy as np
import optuna

from fire_ops.occurrence.paper.classifier import Classifier
from fire_ops.occurrence.search import Parameters
from fire_ops.occurrence.trees import MAX_LEAVES, REPEATABLE, TreeScorer

BINS = 31
"""On a few thousand rows, scanning LightGBM's usual 255 bins is most of the work, for next to no AUC."""
MANY_ROWS = 10_000
"""From here on, the grid scorer repays the time that it takes to read the trees."""


class LightGBM(Classifier):
    """The paper's LightGBM classifier."""

    TABLE_2: ClassVar = {
        "n_estimators": 283,
        "learning_rate": 0.0492,
        "max_depth": 15,
        "num_leaves": 19,
        "subsample": 0.986,
    }

    def __init__(self, booster: lgb.Booster) -> None:
        self.booster = booster

    @cached_property
    def _trees(self) -> TreeScorer:
        return TreeScorer(self.booster)

    @staticmethod
    def space(trial: optuna.Trial) -> Parameters:
        return {
            "n_estimators": trial.suggest_int("n_estimators", 100, 500),
            "learning_rate": trial.suggest_float("learning_rate", 0.01, 0.3, log=True),
            "max_depth": trial.suggest_int("max_depth", 3, 15),
            "num_leaves": trial.suggest_int("num_leaves", 15, 63),
            "subsample": trial.suggest_float("subsample", 0.6, 1),
        }

    @classmethod
    def fitter(cls, rows: np.ndarray, fire: np.ndarray) -> Callable[[Parameters], Self]:
        # LightGBM ignores subsample without subsample_freq.
        fixed = {**REPEATABLE, "max_bin": BINS, "subsample_freq": 1}
        fixed |= {"force_col_wise": False, "force_row_wise": True}  # the same trees, sooner in small leaves
        binned = lgb.Dataset(rows, fire, params=fixed).construct()
        # Keeping the booster saves writing it as text and reading it back.
        return lambda parameters: cls(lgb.train(fixed | parameters, binned, keep_training_booster=True))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        if len(rows) > MANY_ROWS and self.booster.params["num_leaves"] <= MAX_LEAVES:
            return self._trees(dict(zip(self.booster.feature_name(), rows.T, strict=True)))
        return np.asarray(self.booster.predict(rows, raw_score=True, num_threads=1))

    def contributions(self, rows: np.ndarray, background: np.ndarray) -> np.ndarray:
        return np.asarray(self.booster.predict(rows, pred_contrib=True, num_threads=1))[:, :-1]

    def to_bytes(self) -> bytes:
        return self.booster.model_to_string().encode()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(lgb.Booster(model_str=content.decode()))
