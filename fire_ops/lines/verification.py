"""How flagged spans did against later fires."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from fire_ops.occurrence.outbreaks import OUTBREAK_DAYS, close_pairs

NEW_FIRE_DAYS = OUTBREAK_DAYS
"""How far back `new_fires` needs events."""


def new_fires(events: pd.DataFrame) -> pd.DataFrame:
    """Take events with `date`, `x_m` and `y_m`. To flag a fire that already burns takes no skill."""
    events = events.sort_values([name for name in ("date", "time_utc") if name in events], kind="stable")
    _, repeats = close_pairs(events["x_m"].to_numpy(), events["y_m"].to_numpy(), events["date"])
    return events[~np.isin(np.arange(len(events)), repeats)]


def nearest_spans(fires: pd.DataFrame, spans: gpd.GeoDataFrame, within_m: float) -> np.ndarray:
    """Return the position of each fire's nearest projected span, or -1 if none is within reach."""
    points, nearest = shapely.points(fires[["x_m", "y_m"]].to_numpy()), np.full(len(fires), -1)
    fire, span = spans.sindex.nearest(points, return_all=False, max_distance=within_m)
    nearest[fire] = span
    return nearest


class Tally:
    """Counts, for each rule, what it cost and what it caught."""

    def __init__(self, length_km: np.ndarray, assessed: np.ndarray) -> None:
        self.length_km, self.assessed = length_km, assessed
        self.counts: dict[str, Counter] = defaultdict(Counter)

    def add_day(self, flags: Mapping[str, np.ndarray], burned_spans: np.ndarray) -> None:
        """A fire is caught if the span nearest to it was flagged on its day."""
        for rule, flagged in flags.items():
            self.counts[rule].update(
                days=1,
                alert_days=int(flagged.any()),
                km=self.length_km[flagged].sum(),
                spans=int(flagged.sum()),
                fires=len(burned_spans),
                caught=int(flagged[burned_spans].sum()),
            )

    def table(self) -> pd.DataFrame:
        counts = pd.DataFrame(list(self.counts.values()))
        return pd.DataFrame(
            {
                "rule": list(self.counts),
                "days": counts["days"],
                "alert_days_per_year": 365.25 * counts["alert_days"] / counts["days"],
                "km_per_day": counts["km"] / counts["days"],
                "span_day_share": counts["spans"] / counts["days"] / self.assessed.sum(),
                "caught": counts["caught"],
                "missed": counts["fires"] - counts["caught"],
                "caught_share": counts["caught"] / counts["fires"],
            }
        )


class ScoreCounts:
    """The kilometres at each score over many days, in a memory that does not grow with them."""

    LOWEST, HIGHEST, STEPS = -20, 20, 1000
    """The powers of ten that scores lie between, and the steps within each."""

    def __init__(self, length_km: np.ndarray) -> None:
        self.length_km, self.days = length_km, 0
        self.km = np.zeros((self.HIGHEST - self.LOWEST) * self.STEPS)

    def add_day(self, score: np.ndarray) -> None:
        counts = score > 0
        steps = ((np.log10(score[counts]) - self.LOWEST) * self.STEPS).clip(0, len(self.km) - 1).astype(int)
        self.km += np.bincount(steps, self.length_km[counts], len(self.km))
        self.days += 1

    def threshold_for(self, km_per_day: float) -> float | None:
        """Return the score from which an average day had that many kilometres, if it had that many at all."""
        enough = np.flatnonzero(np.cumsum(self.km[::-1])[::-1] >= km_per_day * self.days)
        return float(10 ** (self.LOWEST + enough[-1] / self.STEPS)) if len(enough) else None
