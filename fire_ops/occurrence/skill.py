"""How well scores single out fires among all cell-days, the quiet days included.

Tables are those of `Trainer`. Ranks count new fires only, so that a large fire counts once, while expected over
observed counts every cell-day with an event.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fire_ops.schema.classes import UNKNOWN

CALIBRATED = (0.5, 2.0)
"""The range of expected over observed fires beyond which a model is badly calibrated."""


def classify(probability: np.ndarray, breaks: Sequence[float]) -> np.ndarray:
    """Return 1 (Extremely high) to 5 (Extremely low), and 0 where the probability is unknown."""
    below = np.sum([probability < np.float32(start) for start in breaks], axis=0)
    return np.where(np.isnan(probability), UNKNOWN, below + 1).astype(np.int32)


def is_background(table: pd.DataFrame) -> np.ndarray:
    """Tell which rows are the uniform sample of cell-days without a fire."""
    return (~table["fire"] & (table["weight"] > 0)).to_numpy()


def share_below(population: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Ties count half."""
    ranked = np.sort(population)
    return (ranked.searchsorted(values, "left") + ranked.searchsorted(values, "right")) / (2 * len(ranked))


def ranks(table: pd.DataFrame, score: np.ndarray) -> np.ndarray:
    """Return, for each new fire, the share of all cell-days that score lower. Their mean is the AUC."""
    return share_below(score[is_background(table)], score[table["new_fire"]])


def expected_over_observed(table: pd.DataFrame, probability: np.ndarray) -> float:
    """Return the fires that the probabilities expect, over those that burned."""
    return float(probability @ table["weight"].to_numpy()) / max(int(table["fire"].sum()), 1)


def measures(table: pd.DataFrame, score: np.ndarray) -> dict[str, float]:
    """Return a score's AUCs, and the share of new fires in its top cell-days."""
    rank = ranks(table, score)
    cell_year = table["cell"].to_numpy() * 10_000 + table["date"].dt.year.to_numpy()
    return {
        "auc_whole_grid": float(rank.mean()),
        "caught_in_top_1_percent": float(np.mean(rank > 0.99)),
        "caught_in_top_5_percent": float(np.mean(rank > 0.95)),
        "auc_same_day": _auc_within(table["date"].to_numpy(), table, score, is_background(table)),
        "auc_same_cell": _auc_within(cell_year, table, score, ~table["fire"].to_numpy()),
    }


def miscalibration(table: pd.DataFrame, probability: np.ndarray) -> str | None:
    """Say where held-out probabilities are far off: overall, or in the top 5%, where decisions are made."""
    top = probability >= np.quantile(probability[is_background(table)], 0.95)
    for where, rows in (("overall", np.ones_like(top)), ("in its top 5%", top)):
        ratio = expected_over_observed(table.loc[rows, ["fire", "weight"]], probability[rows])
        if not CALIBRATED[0] <= ratio <= CALIBRATED[1]:
            return f"it expects {ratio:.2g} times the fires that burned {where}"
    return None


def _auc_within(groups: np.ndarray, table: pd.DataFrame, score: np.ndarray, is_peer: np.ndarray) -> float:
    new = table["new_fire"].to_numpy()
    rows = np.flatnonzero(np.isin(groups, groups[new]))
    shares = [
        share_below(score[own[is_peer[own]]], score[own[new[own]]])
        for own in (rows[each] for each in pd.Series(rows).groupby(groups[rows]).indices.values())
        if is_peer[own].any()
    ]
    return float(np.concatenate(shares).mean()) if shares else np.nan
