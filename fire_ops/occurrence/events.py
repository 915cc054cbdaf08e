"""From detections to fire events, by section 2.2 of the Sichuan paper."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from fire_ops.errors import FireOpsError

VEGETATION_FIRE = 0
LONGEST_ABSENCE = pd.Timedelta(days=45)
TELLING_DAYS = 20
"""A working satellite does not miss this many days running on which another sees fires."""


def credible(
    detections: pd.DataFrame, satellites: Collection[str], min_confidence_pct: float
) -> pd.DataFrame:
    """Keep confident detections by the label's satellites, but no volcano, industry or offshore flare."""
    return detections[
        detections["satellite"].isin(satellites)
        & (detections["confidence_pct"] >= min_confidence_pct)
        & (detections["type"].fillna(VEGETATION_FIRE) == VEGETATION_FIRE)
    ]


def require_steady_satellites(detections: pd.DataFrame, satellites: Collection[str]) -> None:
    """Refuse a period in which one of the label's satellites starts or stops: its fires would count differently."""
    seen = detections.loc[detections["satellite"].isin(satellites), ["date", "satellite"]].drop_duplicates()
    days = pd.Series(np.sort(seen["date"].unique()))
    for satellite in satellites:
        present = days.isin(seen.loc[seen["satellite"] == satellite, "date"])
        for _, absence in days[~present].groupby(present.cumsum()):
            if len(absence) >= TELLING_DAYS and absence.max() - absence.min() >= LONGEST_ABSENCE:
                raise FireOpsError(
                    f"{satellite} saw nothing from {absence.min():%Y-%m-%d} to {absence.max():%Y-%m-%d}, while other "
                    "satellites did, so the label changes its meaning: drop it from labels.satellites, or leave "
                    "those days out with fires.first_day and fires.last_day."
                )


def events_on(
    day: pd.Timestamp, fires: pd.DataFrame, merge_days: int, merge_distance_m: float
) -> pd.DataFrame:
    """Return the first point of each fire that begins on `day`, from fires with `date`, `x_m` and `y_m`.

    Points within both limits of each other are one fire, also through other points. Later days play no part,
    so an event never changes afterwards: two fires that grow together stay two.
    """
    recent = fires[fires["date"].between(day - pd.Timedelta(days=merge_days), day)]
    if recent.empty:
        return recent
    recent = recent.sort_values([name for name in ("date", "time_utc", "x_m", "y_m") if name in recent])
    pairs = KDTree(recent[["x_m", "y_m"]]).query_pairs(merge_distance_m, output_type="ndarray")
    links = sparse.coo_array((np.ones(len(pairs)), pairs.T), shape=(len(recent), len(recent)))
    _, fire = sparse.csgraph.connected_components(links, directed=False)
    first = recent.iloc[np.unique(fire, return_index=True)[1]]
    return first[first["date"] == day]
