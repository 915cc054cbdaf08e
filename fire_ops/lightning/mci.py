"""The Meteorological Compatibility Index (equation 5) and its categories (Table 5)."""

import numpy as np
import pandas as pd

LOWEST_MCI = {"strongly atypical": 0, "low or boundary": 5, "moderate": 50, "high": 80}


def mci(nll: np.ndarray, calibration_nll: np.ndarray) -> np.ndarray:
    """The percentage of calibration records that are at least as anomalous, counting the record itself."""
    count = len(calibration_nll)
    at_least_as_anomalous = count - np.searchsorted(np.sort(calibration_nll), nll, side="left")
    return np.where(np.isnan(nll), np.nan, 100 * (1 + at_least_as_anomalous) / (count + 1))


def in_80_percent_region(index: np.ndarray) -> np.ndarray:
    """The conformal region that should hold four in five new fires."""
    return index > 20


def categories(index: np.ndarray) -> pd.Categorical:
    """Return the category of each value of the index."""
    return pd.cut(index, [*LOWEST_MCI.values(), np.inf], right=False, labels=list(LOWEST_MCI))
