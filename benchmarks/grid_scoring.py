"""The grid scorer against `Booster.predict`, each on one thread, with Spain's champion on its own cells."""

import time
from datetime import date

import lightgbm as lgb
import numpy as np
import pandas as pd
import spain
from race import Race, seconds

from fire_ops.config import load_region
from fire_ops.occurrence.trees import REPEATABLE, TreeScorer
from fire_ops.products.catalog import Pipeline

DAYS = [date(2020, month, 15) for month in range(1, 13)]
SHARE_MISSING = 0.01


def timed(booster: lgb.Booster, rows: np.ndarray) -> tuple[float, float]:
    """Each side gets float32 in the layout that suits it."""
    scorer, columns = TreeScorer(booster), dict(zip(booster.feature_name(), rows.T.copy(), strict=True))

    def theirs() -> np.ndarray:
        return booster.predict(rows, raw_score=True, num_threads=1)

    np.testing.assert_array_equal(scorer(columns), theirs())
    return seconds(theirs, time.process_time), seconds(lambda: scorer(columns), time.process_time)


def champion_and_days() -> tuple[lgb.Booster, list[np.ndarray]]:
    spain.use(spain.prepared())
    pipeline, rng, days = Pipeline(load_region()), np.random.default_rng(0), []
    model, cells = pipeline.fire_risk.model, np.arange(pipeline.grid.size)
    booster = model.scorer.booster
    for day in DAYS:
        columns = pipeline.feature_grid.at_cells(day) | model.history.columns(cells, pd.DatetimeIndex([day]))
        rows = np.column_stack([columns[name] for name in booster.feature_name()]).astype(np.float32)
        days.append(np.where(rng.uniform(size=rows.shape) < SHARE_MISSING, np.nan, rows))
    return booster, days


def with_categories(champion: lgb.Booster, rows: np.ndarray) -> tuple[lgb.Booster, np.ndarray]:
    """The champion has no categorical split, so teach its scores to as many trees, with its main feature coded."""
    scores, main, coded = (
        champion.predict(rows, raw_score=True),
        champion.feature_importance().argmax(),
        rows.copy(),
    )
    coded[:, main] = pd.qcut(rows[:, main], 20, labels=False, duplicates="drop")
    data = lgb.Dataset(coded, scores > np.median(scores), categorical_feature=[int(main)])
    booster = lgb.train(
        REPEATABLE | {"num_leaves": champion.params["num_leaves"]}, data, champion.num_trees()
    )
    assert "==" in set(booster.trees_to_dataframe()["decision_type"])
    return booster, coded


def race() -> Race:
    champion, days = champion_and_days()
    categorical = Race(*timed(*with_categories(champion, days[0])))
    print(f"grid_scoring: with categorical splits, {categorical.ratio:.1f}")
    return Race.median(timed(champion, rows) for rows in days)
