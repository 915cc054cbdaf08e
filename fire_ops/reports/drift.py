"""How far a model's data has moved from the data of the champion."""

import pandas as pd
from scipy.stats import ks_2samp

from fire_ops.reports.document import Section

TITLE = "Drift against the champion's data"
MOST_FEATURES = 10


def drift_section(champions: pd.DataFrame | None, own: pd.DataFrame) -> Section:
    """Compare two samples with a `date`: of `own` the rows that are newer than the champion's, or else all."""
    if champions is None:
        return Section(TITLE, "There is no champion's data to compare with.")
    newer = own[
        own["date"] > champions["date"].max() + pd.Timedelta(days=30)
    ]  # a sample misses its last days
    now = own if newer.empty else newer
    shared = champions.select_dtypes("number").columns.intersection(now.columns)
    table = pd.DataFrame(
        {
            "distance": {
                name: ks_2samp(champions[name].dropna(), now[name].dropna(), method="asymp").statistic
                for name in shared
            },
            "champion's mean": champions[shared].mean(),
            "mean now": now[shared].mean(),
        },
        dtype=float,
    ).nlargest(MOST_FEATURES, "distance")
    moved = ", ".join(f"{name} {distance:.2f}" for name, distance in table["distance"].head(3).items())
    changed = ", ".join(sorted(set(champions) ^ set(own)))
    return Section(
        TITLE,
        f"The largest Kolmogorov-Smirnov distances (0 is the same, 1 is no overlap) from the champion's data to "
        f"that of {now['date'].min():%Y-%m} to {now['date'].max():%Y-%m} are {moved}."
        + (f" Only one of the two has {changed}." if changed else ""),
        table,
    )
