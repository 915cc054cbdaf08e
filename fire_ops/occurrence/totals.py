"""How far a year's expected fires can be trusted, for new fires and for all events."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

COUNTS = {"new fires": "new_fire", "all events": "fire"}
"""A large fire makes many events, and only its first is a new fire."""
CONFIDENCE = 0.9


def yearly_totals(table: pd.DataFrame, probability: np.ndarray) -> dict[str, pd.DataFrame]:
    """Return for each of `COUNTS` the `expected` and `observed` of every year.

    Takes a `Trainer`'s table and its held-out probabilities. These are chances of an event, so new fires are
    expected in the share that they had in the other years.
    """
    rows = table[list(COUNTS.values())].assign(expected=probability * table["weight"])
    years = rows.groupby(table["date"].dt.year.rename("year")).sum()
    others = years.sum() - years
    return {
        name: pd.DataFrame(
            {"expected": years["expected"] * others[column] / others["fire"], "observed": years[column]}
        )
        for name, column in COUNTS.items()
    }


def error_factor(years: pd.DataFrame) -> float:
    """Return the factor within which a further year's total lies of what is expected, with `CONFIDENCE`.

    It is Student's interval for the logarithm of the ratio, so few years give a wide one. They lose a degree of
    freedom, since each was calibrated on the others. Half a fire is added, so that a year may have none.
    """
    errors = np.log((years["observed"] + 0.5) / (years["expected"] + 0.5))
    return float(np.exp(stdtrit(len(years) - 1, (1 + CONFIDENCE) / 2) * np.sqrt(np.mean(errors**2))))
