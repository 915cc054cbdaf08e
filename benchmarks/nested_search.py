"""LightGBM's nested search against a plain scikit-learn loop with the same folds, bins, space, trials and pruner.

`python benchmarks/nested_search.py` uses simulated points of the size of Spain's, and with `--region` the study's
own points for the region in use.
"""

import sys
import time

import numpy as np
import optuna
import pandas as pd
from lightgbm import LGBMClassifier
from race import Race
from sklearn.compose import make_column_transformer
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fire_ops.occurrence.paper import nested
from fire_ops.occurrence.paper.encoding import DRIVERS, LAND_TYPE
from fire_ops.occurrence.paper.lightgbm_trees import BINS, LightGBM

POINTS, YEARS = 3900, 12
OUTER_FOLDS_RUN, TRIALS = 3, 20
AUC_TOLERANCE = 0.005


def simulated_points() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(POINTS, 6))
    values = hidden @ rng.normal(size=(6, len(DRIVERS))) + rng.normal(size=(POINTS, len(DRIVERS)))
    points = pd.DataFrame(values, columns=DRIVERS).assign(land_type=rng.integers(4, size=POINTS))
    log_odds = 1.5 * hidden[:, 0] + np.tanh(2 * hidden[:, 1]) + hidden[:, 2] * hidden[:, 3]
    fire = log_odds - 2 * (points[LAND_TYPE] == 0) + 0.5 > rng.logistic(size=POINTS)
    return points.assign(
        fire=fire, date=pd.to_datetime((2008 + rng.integers(YEARS, size=POINTS)).astype(str))
    )


def plain_fold(train: pd.DataFrame, test: pd.DataFrame, drivers: list[str], seed: int) -> float:
    def auc(parameters: dict, seen: pd.DataFrame, unseen: pd.DataFrame) -> float:
        model: Pipeline = make_pipeline(
            make_column_transformer((OneHotEncoder(), [LAND_TYPE]), remainder=StandardScaler()),
            LGBMClassifier(**parameters, max_bin=BINS, subsample_freq=1, n_jobs=1, verbose=-1),
        )
        model.fit(seen[drivers], seen["fire"])
        return roc_auc_score(unseen["fire"], model.predict_proba(unseen[drivers])[:, 1])

    def objective(trial: optuna.Trial) -> float:
        parameters, aucs = LightGBM.space(trial), []
        for step, parts in enumerate(folds, 1):
            aucs.append(auc(parameters, *parts))
            trial.report(np.mean(aucs), step)
            if step < len(folds) and trial.should_prune():
                raise optuna.TrialPruned
        return np.mean(aucs)

    folds = nested.split(train, nested.INNER_FOLDS)
    sampler, pruner = optuna.samplers.TPESampler(seed=seed), optuna.pruners.MedianPruner()
    study = optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner)
    study.optimize(objective, TRIALS)
    return auc(study.best_params, train, test)


def compared(points: pd.DataFrame, drivers: list[str]) -> pd.Series:
    """Return the mean CPU seconds and outer AUC of both loops, which take turns."""
    rounds = []
    for seed, (train, test) in enumerate(nested.split(points, nested.OUTER_FOLDS)[:OUTER_FOLDS_RUN]):
        started = time.process_time()
        plain = {"plain_auc": plain_fold(train, test, drivers, seed)}
        plain["plain_s"] = time.process_time() - started
        ours = nested.outer_fold("lightgbm", train, test, drivers, TRIALS, seed)
        rounds.append({**plain, "our_auc": ours.metrics["auc"], "our_s": ours.cpu_seconds})
    means = pd.DataFrame(rounds).mean()
    assert means["our_auc"] > means["plain_auc"] - AUC_TOLERANCE, f"speed must not cost skill:\n{means}"
    return pd.concat([means, pd.Series({"ratio": means["plain_s"] / means["our_s"]})])


def race() -> Race:
    means = compared(simulated_points(), list(DRIVERS))
    print(f"nested_search: outer AUC {means['our_auc']:.4f}, and the plain loop's {means['plain_auc']:.4f}")
    return Race(float(means["plain_s"]), float(means["our_s"]))


if __name__ == "__main__":
    task = simulated_points(), list(DRIVERS)
    if "--region" in sys.argv:
        from fire_ops.config import load_region
        from fire_ops.products import catalog as pipeline
        from fire_ops.training import occurrence_study

        task = occurrence_study.study_points(pipeline.Pipeline(load_region()), None)[::2]
    print(compared(*task).round(4).to_string())
