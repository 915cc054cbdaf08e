"""The one tuning loop, for every learner: folds of whole years, and Optuna's TPE with median pruning.

Sections 3.3 and 3.5 (2) of the Sichuan paper.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import optuna
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold

Parameters = dict[str, Any]
Space = Callable[[optuna.Trial], Parameters]
Fold = Callable[[Parameters], float]
"""Fits on some years and returns the skill on others. What no parameter changes, it has prepared once."""

optuna.logging.set_verbosity(optuna.logging.WARNING)


class Trial(NamedTuple):
    """One set of parameters that a search tried, and its skill."""

    parameters: Parameters
    skill: float
    """The mean over the folds that it ran."""
    pruned: bool


def year_folds(years: np.ndarray, fire: np.ndarray, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the training and validation rows of `count` folds, or of fewer when years are few."""
    if (count := min(count, len(np.unique(years)))) < 2:
        return []
    splitter = StratifiedGroupKFold(count)
    return [(train, test) for train, test in splitter.split(years, fire, years) if fire[test].any()]


def tune(
    space: Space, folds: Sequence[Fold], trials: int, seed: int = 0, first: Parameters | None = None
) -> list[Trial]:
    """Try parameters, starting with `first`. A trial stops after any fold that leaves it below the median."""
    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=seed),
        pruner=optuna.pruners.MedianPruner(),
    )
    if first:
        study.enqueue_trial(first)
    results = []

    def objective(trial: optuna.Trial) -> float:
        parameters, skills, pruned = space(trial), list[float](), False
        while len(skills) < len(folds) and not pruned:
            skills.append(folds[len(skills)](parameters))
            trial.report(float(np.mean(skills)), len(skills))
            pruned = len(skills) < len(folds) and trial.should_prune()
        results.append(Trial(parameters, float(np.mean(skills)), pruned))
        if pruned:
            raise optuna.TrialPruned
        return results[-1].skill

    study.optimize(objective, trials)
    return results


def best(trials: Sequence[Trial]) -> Trial:
    """Return the most skilful trial that ran all its folds."""
    return max((trial for trial in trials if not trial.pruned), key=lambda trial: trial.skill)


def trial_table(trials: Sequence[Trial]) -> pd.DataFrame:
    """Return a row for each trial, with its skill and parameters."""
    return pd.DataFrame({"inner_auc": t.skill, "pruned": t.pruned, **t.parameters} for t in trials)
