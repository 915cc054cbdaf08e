"""Four simpler ways to rank cell-days, and cross-validation of a recipe beside them."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy.special import expit

from fire_ops.occurrence.learner import Regression
from fire_ops.occurrence.model import Recipe
from fire_ops.occurrence.paper.encoding import drivers_among
from fire_ops.occurrence.paper.lightgbm_trees import LightGBM
from fire_ops.occurrence.training import Trainer

MODEL, FWI, PAST_FIRES = "This model", "FWI alone", "Past fires by place and month"
PAPER, LOGISTIC = "The paper's LightGBM", "Logistic regression"
PROBABILITIES = (MODEL, PAPER, LOGISTIC)
MAX_FOLDS = 5
LOGISTIC_TERMS = {"fire_density_15km": "linear", "fwi_anomaly": "linear", "fuel_share": "log_share"}


def baselines(trainer: Trainer, rows: pd.DataFrame, without_years: Collection[int] = ()) -> pd.DataFrame:
    """Score rows, which hold the features and the fire history, by each baseline fitted `without_years`."""
    seen = trainer.fitting_rows(without_years)
    logistic = Regression.fit(seen, seen["fit_weight"].to_numpy(), LOGISTIC_TERMS)
    scores = {FWI: rows["fwi"], PAST_FIRES: rows["fire_density_season"]}
    if len(trainer.points):  # a small, crowded region has no room for the paper's non-fire points
        paper = trainer.fitter("lightgbm", drivers_among(trainer.features), without_years)(LightGBM.TABLE_2)
        scores[PAPER] = expit(paper(rows))
    scores[LOGISTIC] = expit(logistic(rows) + trainer.offset(logistic.__call__, without_years))
    return pd.DataFrame(scores, rows.index)


def cross_validate(trainer: Trainer, recipe: Recipe) -> pd.DataFrame:
    """Score every row by the recipe and the baselines, each fitted without the row's year."""
    all_years, parts = np.unique(trainer.years), []
    groups = np.array_split(trainer.fire_years, min(MAX_FOLDS, len(trainer.fire_years)))
    # A year without fires joins the fold before it.
    for years in np.split(all_years, np.searchsorted(all_years, [group[0] for group in groups[1:]])):
        scores = baselines(trainer, trainer.rows_of(years, years), years)
        scores.insert(0, MODEL, trainer.held_out(recipe, years))
        parts.append(scores)
    return pd.concat(parts).sort_index()
