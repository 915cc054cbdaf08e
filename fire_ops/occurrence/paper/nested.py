"""Nested cross-validation by year, and the choice of a learner and its parameters (section 3.5 (2) to (4))."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import BaseModel, ValidationError
from sklearn.metrics import confusion_matrix

from fire_ops.disk import replacing
from fire_ops.occurrence.paper.classifier import learner_named
from fire_ops.occurrence.paper.encoding import Encoding
from fire_ops.occurrence.paper.scorer import PaperScorer
from fire_ops.occurrence.search import Fold, Parameters, Trial, best, trial_table, tune, year_folds
from fire_ops.occurrence.skill import share_below

OUTER_FOLDS, INNER_FOLDS = 10, 3


class OuterFold(BaseModel):
    """A learner's search and validation in one outer fold."""

    learner: str
    years: list[int]
    """Those that it is validated on."""
    trials: list[Trial]
    fire: list[bool]
    log_odds: list[float]
    cpu_seconds: float

    @property
    def metrics(self) -> dict[str, float]:
        return metrics(np.array(self.fire), np.array(self.log_odds))


def confusion(fire: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
    """Count [[TN, FP], [FN, TP]] at a probability of 0.5."""
    return confusion_matrix(fire, log_odds > 0, labels=[False, True])


def metrics(fire: np.ndarray, log_odds: np.ndarray) -> dict[str, float]:
    """Section 3.2."""
    (tn, fp), (fn, tp) = confusion(fire, log_odds).tolist()
    return {
        "accuracy": (tp + tn) / len(fire),
        "precision": tp / max(tp + fp, 1),
        "recall": tp / (tp + fn),
        "specificity": tn / (tn + fp),
        "f1": 2 * tp / (2 * tp + fp + fn),
        "auc": _auc(fire, log_odds),
    }


def split(points: pd.DataFrame, count: int) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    """Return the training and test points of each fold of whole years."""
    folds = year_folds(points["date"].dt.year.to_numpy(), points["fire"].to_numpy(), count)
    return [(points.iloc[train], points.iloc[test]) for train, test in folds]


def outer_folds(
    learner: str,
    points: pd.DataFrame,
    drivers: Sequence[str],
    trials: int,
    saved_in: Path | None = None,
    map_folds: Callable[..., Iterator[OuterFold]] = map,
) -> Iterator[OuterFold]:
    """Tune, refit and validate in each outer fold. One that is in `saved_in` for the same data is not run again."""
    rows = pd.util.hash_pandas_object(points[["date", "fire", *drivers]], index=False).to_numpy()
    task = f"{learner}-{trials}-{sha256(rows.tobytes()).hexdigest()[:16]}"
    runs = [
        partial(outer_fold, learner, train, test, drivers, trials, seed=number)
        for number, (train, test) in enumerate(split(points, OUTER_FOLDS))
    ]
    paths = [saved_in and saved_in / f"{task}-{number}.json" for number in range(len(runs))]
    return map_folds(_saved_or_run, paths, runs)


def _saved_or_run(path: Path | None, run: Callable[[], OuterFold]) -> OuterFold:
    if not path:
        return run()
    with suppress(FileNotFoundError, ValidationError):
        return OuterFold.model_validate_json(path.read_bytes())
    fold = run()
    with replacing(path) as draft:
        draft.write_text(fold.model_dump_json(), encoding="utf-8")
    return fold


def outer_fold(
    learner: str, train: pd.DataFrame, test: pd.DataFrame, drivers: Sequence[str], trials: int, seed: int
) -> OuterFold:
    """Tune a learner on inner folds of `train`, refit it, and validate it on `test`."""

    def inner_fold(seen: pd.DataFrame, unseen: pd.DataFrame) -> Fold:
        encoding, fire = Encoding.fit(seen, drivers), unseen["fire"].to_numpy()
        fit, rows = learner_named(learner).fitter(encoding(seen), seen["fire"].to_numpy()), encoding(unseen)
        return lambda parameters: _auc(fire, fit(parameters)(rows))

    started = time.process_time()
    folds = [inner_fold(*parts) for parts in split(train, INNER_FOLDS)]
    tried = tune(learner_named(learner).space, folds, trials, seed) if folds else []
    scorer = PaperScorer.fitter(learner, train, drivers)(_best_parameters(learner, tried))
    return OuterFold(
        learner=learner,
        years=sorted(set(test["date"].dt.year)),
        trials=tried,
        fire=test["fire"].tolist(),
        log_odds=scorer(test).tolist(),
        cpu_seconds=time.process_time() - started,
    )


def _auc(fire: np.ndarray, log_odds: np.ndarray) -> float:
    fire = fire.astype(bool)
    return float(share_below(log_odds[~fire], log_odds[fire]).mean())


def optimum(folds: Sequence[OuterFold]) -> Parameters:
    """Return the parameters of the fold with the highest inner AUC (section 4.1.1)."""
    return _best_parameters(folds[0].learner, [trial for fold in folds for trial in fold.trials])


def _best_parameters(learner: str, trials: Sequence[Trial]) -> Parameters:
    return best(trials).parameters if trials else learner_named(learner).TABLE_2


def winner(folds: Mapping[str, Sequence[OuterFold]]) -> str:
    """Return the learner with the highest mean outer AUC (section 4.1.2)."""
    return max(folds, key=lambda learner: np.mean([fold.metrics["auc"] for fold in folds[learner]]))


def all_trials(folds: Mapping[str, Sequence[OuterFold]]) -> pd.DataFrame:
    """Return the trials of every learner and fold as one table."""
    return pd.concat(
        trial_table(fold.trials).assign(model=name, fold=number, outer_auc=fold.metrics["auc"])
        for name, own in folds.items()
        for number, fold in enumerate(own, 1)
    )
