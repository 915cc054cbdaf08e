"""One pass over years of line risk, which keeps only what the year's plan needs."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from fire_ops.lines.patrols import Budget
from fire_ops.lines.ranking import WATCHED
from fire_ops.lines.risk import fire_rate
from fire_ops.lines.verification import NEW_FIRE_DAYS, nearest_spans, new_fires
from fire_ops.lines.yearly import YearlySums, any_along
from fire_ops.products.catalog import Pipeline
from fire_ops.products.patrols import PatrolRule
from fire_ops.schema.classes import NOT_ASSESSED, UNKNOWN
from fire_ops.schema.days import DAY, between, by_year

BUDGET_SHARES = (0.0025, 0.005, 0.01, 0.02, 0.05, 0.1)
"""Of the network, each day."""
RATES = ("fires", "ignitions", "risk")
ALERTS = ("patrol", *WATCHED)
READ = (
    "corridor_probability",
    "line_ignition_per_km",
    "line_risk_per_km",
    "line_class",
    "danger_class",
    "fwi",
)


class YearTally:
    """The `RATES` per km of each span, the days of `ALERTS` of spans and lines, and what budgets would list."""

    def __init__(self, pipeline: Pipeline, days: Sequence[date]) -> None:
        spans, self.rule = pipeline.line_spans, PatrolRule.of(pipeline)
        self.length_km = spans.spans["length_m"].to_numpy() / 1000
        self.assessed_km = self.length_km * spans.overlay.assessed
        self.line, _ = pd.factorize(spans.spans["line_id"])
        others = (Budget(km=share * self.rule.network_km) for share in BUDGET_SHARES)
        self.budgets = list(dict.fromkeys([self.rule.budget, *others]))
        """The region's own comes first."""
        self.fire_days, self.fires = fires_near_lines(pipeline, days)
        self.spans, self.lines, self.listed = YearlySums(), YearlySums(), YearlySums()
        self.caught = np.zeros(len(self.budgets), int)
        self.years: dict[int, dict[str, np.ndarray]] = {}
        """Each calendar year's own rates, over its days in the period."""
        burned = {day: rows["span"].to_numpy() for day, rows in self.fires.groupby("date")}
        for year in by_year(days):
            own = YearlySums()
            for day, values in pipeline.line_risk.read_days(year, READ):
                own.add(day, self._add(day, values, burned.get(day, np.array([], int))))
            self.years[year[0].year] = {name: own.per_year(name) for name in ("fires", "ignitions")}

    def _add(self, day: date, values: dict[str, np.ndarray], burned: np.ndarray) -> dict[str, np.ndarray]:
        """Count a day, and return its expected fires and ignitions per km."""
        rates = {
            "fires": fire_rate(values["corridor_probability"]) / self.length_km,
            "ignitions": values["line_ignition_per_km"],
        }
        listed, unranked = (
            np.array(self.rule.listed(values, self.budgets)),
            np.isnan(self.rule.scores(values)),
        )
        outside = values["line_class"] == NOT_ASSESSED
        alerts = {"patrol": np.where(unranked, np.nan, listed[0])} | {
            state: np.where(outside | (values[column] == UNKNOWN), np.nan, values[column] == code)
            for state, (column, code) in WATCHED.items()
        }
        self.spans.add(day, rates | alerts | {"risk": values["line_risk_per_km"]})
        self.lines.add(
            day, {name: any_along(each, self.assessed_km, self.line) for name, each in alerts.items()}
        )
        per_km = {"km": np.ones(len(unranked)), **rates}
        amounts = np.nan_to_num(np.array(list(per_km.values())) * self.length_km)
        # After the budgets comes the whole network, of which they are shares.
        totals = np.array([*(amounts[:, each].sum(axis=1) for each in listed), amounts.sum(axis=1)])
        self.listed.add(day, dict(zip(per_km, totals.T, strict=True)))
        self.caught += listed[:, burned].sum(axis=1)
        return rates


def fires_near_lines(pipeline: Pipeline, days: Sequence[date]) -> tuple[list[date], pd.DataFrame]:
    """Return the days whose fires are known, and the `date` and the nearest `span` of each new one near a line."""
    known = list(pipeline.fire_events.records(between(days[0] - NEW_FIRE_DAYS * DAY, days[-1])))
    if not (fire_days := [day for day in known if day >= days[0]]):
        return [], pd.DataFrame({"date": pd.array([], object), "span": np.array([], int)})
    fires = new_fires(pipeline.fire_events.read(known))
    nearest = nearest_spans(fires, pipeline.line_spans.projected, pipeline.region.alerts.fire_distance_m)
    fires = pd.DataFrame({"date": fires["date"].dt.date, "span": nearest})
    return fire_days, fires[(fires["span"] >= 0) & (fires["date"] >= days[0])]
