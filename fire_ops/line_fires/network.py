"""The kilometres of line on which ignitions are counted, and the rows to learn from."""

import math
from collections.abc import Sequence
from datetime import date
from typing import Self

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from fire_ops.errors import FireOpsError
from fire_ops.features.grid import Grid
from fire_ops.line_fires.past import Past

REACH_M = 5_000
"""A record further than this from the network belongs to another."""
BACKGROUND_ROWS = 80_000


class Network:
    """The km of line in each cell, and when they were without power."""

    def __init__(self, grid: Grid, places: pd.DataFrame, shutoffs: pd.DataFrame | None = None) -> None:
        """Take rows of `x_m`, `y_m` and `km`: short pieces of line, or the totals of small areas.

        Shutoffs are rows of `date`, `circuit` and, unless all day, `hours`. They need the places' `circuit`.
        """
        if (places["km"] < 0).any() or np.isinf(places["km"]).any():
            raise FireOpsError("The network has a negative or infinite length: correct its kilometres.")
        places = places.assign(cell=grid.cell_at(places["x_m"].to_numpy(), places["y_m"].to_numpy()))
        self.grid, self.places = grid, places[(places["cell"] >= 0) & (places["km"] > 0)]
        if self.places.empty:
            raise FireOpsError("No kilometre of the network lies in the region: check its coordinates.")
        self.km = np.bincount(self.places["cell"], self.places["km"], grid.size)
        self._off_km = None if shutoffs is None else self._shut_off(shutoffs)

    @classmethod
    def even(cls, grid: Grid) -> Self:
        """Put 1 km in each cell, so that km-days are cell-days. It can rank days and places, but give no rate."""
        return cls(grid, pd.DataFrame({"x_m": grid.centres_m[0], "y_m": grid.centres_m[1], "km": 1.0}))

    def locate(self, records: pd.DataFrame) -> pd.DataFrame:
        """Return the records of `x_m` and `y_m` that are on this network, with the `cell` of their nearest line.

        Where km are totals of small areas, a record's own cell may hold none of its area's km. A model would
        learn that sparse lines burn more.
        """
        records = records.dropna(subset=["x_m", "y_m"])
        distance_m, nearest = KDTree(self.places[["x_m", "y_m"]]).query(records[["x_m", "y_m"]])
        return records.assign(cell=self.places["cell"].to_numpy()[nearest])[distance_m <= REACH_M]

    def km_days(self, days: Sequence[date], rows: int = BACKGROUND_ROWS) -> pd.DataFrame:
        """Draw about `rows` of `date`, `cell` and `exposure`: the live km-days that the row stands for."""
        per_day, shares = math.ceil(rows / len(days)), self.km.cumsum() / self.km.sum()
        # Even steps from a random start spread a day's draws over the whole network.
        starts = np.array([np.random.default_rng(day.toordinal()).random() for day in days])
        cells = shares.searchsorted(
            (starts[:, None] + np.arange(per_day)).ravel() / per_day * shares[-1], "right"
        )
        drawn = pd.DataFrame({"date": _calendar(days).repeat(per_day), "cell": cells})
        live = np.ones(len(drawn))
        if self._off_km is not None:
            live -= (
                self._off_km.reindex(pd.MultiIndex.from_frame(drawn), fill_value=0).to_numpy()
                / self.km[cells]
            )
        return drawn.assign(exposure=live * self.km.sum() / per_day)[live > 1e-9].reset_index(drop=True)

    def sample(
        self, records: pd.DataFrame, days: Sequence[date], rows: int = BACKGROUND_ROWS
    ) -> pd.DataFrame:
        """Return `date`, `cell`, `fire` and `exposure`, for each located record of `days` and the km-days."""
        fires = records.loc[records["date"].isin(_calendar(days)), ["date", "cell"]]
        parts = [fires.assign(fire=True, exposure=0.0), self.km_days(days, rows).assign(fire=False)]
        return pd.concat(parts, ignore_index=True)

    def past(self, records: pd.DataFrame, days: Sequence[date]) -> Past:
        """Total the located records and the live km-days. It needs no weather, so `days` may be all on record."""
        calendar, cells = _calendar(days), np.flatnonzero(self.km)
        parts = [
            pd.DataFrame({"year": year, "cell": cells, "exposure": self.km[cells] * count})
            for year, count in calendar.year.value_counts().items()
        ]
        dated = [records[["date", "cell"]].assign(observed=1.0)]
        if self._off_km is not None:
            dated.append((-self._off_km).rename("exposure").reset_index())
        parts += [
            own[own["date"].isin(calendar)].assign(year=lambda own: own["date"].dt.year) for own in dated
        ]
        return Past(self.grid, pd.concat(parts))

    def _shut_off(self, shutoffs: pd.DataFrame) -> pd.Series:
        """Return the km-days without power, by date and cell."""
        if "circuit" not in self.places or not (
            shutoffs.empty or shutoffs["circuit"].isin(self.places["circuit"]).any()
        ):
            raise FireOpsError(
                "The shutoffs name no circuit of the network: give both the same circuit names."
            )
        shutoffs = shutoffs.reindex(columns=["date", "circuit", "hours"]).fillna({"hours": 24})
        hours = shutoffs.groupby(["date", "circuit"])["hours"].sum().clip(0, 24).reset_index()
        off = hours.merge(self.places.groupby(["circuit", "cell"], as_index=False)["km"].sum())
        return (off["km"] * off["hours"] / 24).groupby([off["date"], off["cell"]]).sum()


def _calendar(days: Sequence[date]) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(days).as_unit("s")
