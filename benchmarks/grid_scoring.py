"""The grid scorer against `Booster.predict`, on a day of 20,000 cells with trees of the default model's size."""

import statistics
import time
from collections.abc import Callable

import lightgbm as lgb
import numpy as np

from fire_ops.occurrence.learner import FIRST_GUESS
from fire_ops.occurrence.trees import REPEATABLE, TreeScorer

CELLS, FEATURES, ROUNDS = 20_000, 60, 7


def ratio() -> float:
    """How many times as fast as LightGBM, for identical scores: the median of interleaved rounds."""
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(CELLS, FEATURES)).astype(np.float32)
    fire = rows[:, :12].sum(axis=1) / 3 + rows[:, 12] * rows[:, 13] > 4 + rng.logistic(size=CELLS)
    booster = lgb.train(REPEATABLE | FIRST_GUESS, lgb.Dataset(rows, fire))
    scorer, columns = TreeScorer(booster), dict(zip(booster.feature_name(), rows.T.copy(), strict=True))

    def theirs() -> np.ndarray:
        return booster.predict(rows, raw_score=True, num_threads=1)

    def seconds(score: Callable[[], np.ndarray]) -> float:
        started = time.process_time()
        score()
        return time.process_time() - started

    np.testing.assert_array_equal(scorer(columns), theirs())
    return statistics.median(seconds(theirs) / seconds(lambda: scorer(columns)) for _ in range(ROUNDS))


if __name__ == "__main__":
    print(f"{ratio():.1f} times as fast as Booster.predict")
