"""How well values single out the fires that happened, with intervals from resampling whole days.

Tables have `date`, `fire`, and `exposure`: the km-days, or the fires of any size, that a row stands for.
"""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

RESAMPLES = 1000
INTERVAL = (0.025, 0.975)


def ranks(table: pd.DataFrame, values: np.ndarray) -> np.ndarray:
    """Return for each fire the share of the other rows' exposure below it. Ties count half, and NaN is lowest."""
    fire, values = table["fire"].to_numpy(), np.nan_to_num(np.asarray(values, float), nan=-np.inf)
    order = np.argsort(values[~fire])
    ranked, below = values[~fire][order], np.r_[0, table["exposure"].to_numpy()[~fire][order].cumsum()]
    first, last = (below[ranked.searchsorted(values[fire], side)] for side in ("left", "right"))
    return (first + last) / (2 * below[-1])


def compare(
    table: pd.DataFrame, methods: Mapping[str, np.ndarray], calibrated: Collection[str]
) -> pd.DataFrame:
    """Return `value`, `low` and `high` by method and measure, for values that are higher where risk is.

    `auc_behind` is how far a method's AUC lies below the first method's, on the same resampled days. Only the
    `calibrated` methods claim a rate or a chance, and get `expected_over_observed`.
    """
    fire, (day, days) = table["fire"].to_numpy(), pd.factorize(table["date"])
    drawn = np.random.default_rng(0).multinomial(len(days), np.full(len(days), 1 / len(days)), RESAMPLES)
    fires = np.bincount(day, fire)
    drawn = drawn[drawn @ fires > 0]

    def per_fire(amounts: np.ndarray, of_day: np.ndarray = day[fire]) -> list[float]:
        by_day = np.bincount(of_day, amounts, len(days))
        return [by_day.sum() / fires.sum(), *np.quantile(drawn @ by_day / (drawn @ fires), INTERVAL)]

    rank, found = {name: ranks(table, values) for name, values in methods.items()}, {}
    first = next(iter(rank))
    for name, own in rank.items():
        found[name, "auc"] = per_fire(own)
        found[name, "in_bottom_half"] = per_fire(own < 0.5)
        found[name, "caught_in_top_5_percent"] = per_fire(own > 0.95)
        if name in calibrated:
            expected = np.nan_to_num(methods[name]) * table["exposure"].to_numpy()
            found[name, "expected_over_observed"] = per_fire(expected, day)
        if name != first:
            found[name, "auc_behind"] = per_fire(rank[first] - own)
    return pd.DataFrame(found, ["value", "low", "high"]).T.rename_axis(["method", "measure"])
