"""Choose a recipe without the newest year, which is kept to compare it with the champion."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fire_ops.occurrence import skill
from fire_ops.occurrence.learner import FIRST_GUESS, Scorer
from fire_ops.occurrence.model import DEFAULT, Recipe
from fire_ops.occurrence.paper import nested
from fire_ops.occurrence.paper.classifier import learner_named
from fire_ops.occurrence.paper.encoding import drivers_among
from fire_ops.occurrence.search import Fold, best, trial_table, tune, year_folds
from fire_ops.occurrence.training import Trainer


def default_recipe(trainer: Trainer, trials: int) -> tuple[Recipe, pd.DataFrame]:
    """Return the recipe with the best whole-grid AUC, and the trials. One trial, or one year, leaves no choice."""
    *years, newest = trainer.fire_years

    def fold(unseen: list[int]) -> Fold:
        without = {*unseen, newest}
        fit, rows = trainer.fitter(DEFAULT, trainer.features, without), trainer.rows_of(unseen, without)
        return lambda parameters: float(skill.ranks(rows, fit(parameters)(rows)).mean())

    tried = []
    if trials > 1 and len(years) > 1:
        rows = np.isin(trainer.years, years)
        splits = year_folds(trainer.years[rows], trainer.table["fire"].to_numpy()[rows], nested.INNER_FOLDS)
        folds = [fold(np.unique(trainer.years[rows][unseen]).tolist()) for _, unseen in splits]
        tried = tune(Scorer.space, folds, trials, first=FIRST_GUESS)
    parameters = best(tried).parameters if tried else FIRST_GUESS
    return Recipe(learner=DEFAULT, parameters=parameters, features=trainer.features), trial_table(tried)


def paper_recipe(trainer: Trainer, learners: Sequence[str], trials: int) -> tuple[Recipe, pd.DataFrame]:
    """Return the winner of the paper's nested cross-validation, and the trials."""
    points, drivers = trainer.matched_points(trainer.fire_years[-1:]), drivers_among(trainer.features)
    folds = {name: list(nested.outer_folds(name, points, drivers, trials)) for name in learners}
    # One year gives no folds, and then the paper's own choice stands.
    papers = "lightgbm" if "lightgbm" in learners else learners[0]
    if not folds[papers]:
        return Recipe(
            learner=papers, parameters=learner_named(papers).TABLE_2, features=drivers
        ), pd.DataFrame()
    winner = nested.winner(folds)
    recipe = Recipe(learner=winner, parameters=nested.optimum(folds[winner]), features=drivers)
    return recipe, nested.all_trials(folds)
