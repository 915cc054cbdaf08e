"""Signs that published days are late or wrong, although each passed its own validation."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from fire_ops.products.catalog import Pipeline
from fire_ops.products.checks import Finding
from fire_ops.products.outlook import Outlook, issue_days
from fire_ops.schema.days import DAY, between, stretches

OLDEST_DAYS = 1
OLDEST_OBSERVED_DAYS = 8
"""ERA5's newest whole day is six days old, as a rule."""
LEAST_DAYS_TO_COMPARE = 20
LEAST_MEAN_FWI = 3.0
LARGEST_BIAS = {"temperature_max_c": 3.0, "humidity_min_pct": 12.0, "wind_max_ms": 2.0}
LEAST_DAYS_FOR_BIAS = 3


def newest_day_is_recent(pipeline: Pipeline, _days: Sequence[date]) -> Finding:
    """Measure the age of the newest valid day. When its file was written says nothing of that."""
    issue_day = pipeline.issue_day or pipeline.region.last_day
    days = [day for day in pipeline.store.days(pipeline.weather.name) if day <= issue_day]
    if not days:
        return Finding({}, "No weather is published.")
    records = pipeline.weather.records(days[-60:])
    observed = max((day for day, r in records.items() if r.provenance["status"] != "forecast"), default=None)
    age_days = (issue_day - days[-1]).days
    figures: dict[str, float | str] = {"newest_day": str(days[-1]), "age_days": age_days}
    figures["newest_observed_day"] = str(observed or "none")
    if age_days > OLDEST_DAYS:
        return Finding(figures, f"The newest weather is that of {days[-1]}, {age_days} days old.")
    if not observed or (issue_day - observed).days > OLDEST_OBSERVED_DAYS:
        return Finding(
            figures,
            f"The drought codes rest on forecasts alone {f'after {observed}' if observed else 'so far'}.",
        )
    return Finding(figures)


def fwi_agrees_with_cems(pipeline: Pipeline, days: Sequence[date]) -> Finding | None:
    """Compare our FWI with CEMS's, if any. A wrong unit changes its level, and a shifted day its rhythm."""
    means, features = {}, pipeline.feature_grid
    for day, fields in features.fields_of(list(features.records(days)), ("fwi", "cems_fwi")):
        if "cems_fwi" in fields and (both := np.isfinite(fields["fwi"] + fields["cems_fwi"])).any():
            means[day] = fields["fwi"][both].mean(), fields["cems_fwi"][both].mean()
    run = max(stretches(means), key=len, default=[])
    table = pd.DataFrame([means[day] for day in run], columns=["ours", "cems"], dtype=float)
    if len(table) < LEAST_DAYS_TO_COMPARE or table.mean().max() < LEAST_MEAN_FWI:
        return None
    ratio, changes = table["ours"].mean() / table["cems"].mean(), table.diff()
    rhythm = {shift: changes["ours"].shift(shift).corr(changes["cems"]) for shift in (0, -1, 1)}
    figures: dict[str, float | str] = {"days_compared": len(table), "ratio": float(ratio)}
    figures["correlation_of_daily_changes"] = float(rhythm[0])
    if not 0.4 <= ratio <= 2.5:
        return Finding(figures, f"The FWI is {ratio:.2f} times CEMS's: check the units of the weather.")
    if max(rhythm.values()) > max(rhythm[0] + 0.3, 0.7):
        return Finding(
            figures,
            "The FWI is a day out of step with CEMS's: check the weather's dates and utc_offset_hours.",
        )
    return Finding(figures)


def forecasts_came_true(pipeline: Pipeline, days: Sequence[date]) -> Finding | None:
    """Measure the errors of issued forecasts, by lead day, on the days whose own weather has arrived."""
    observed = {
        day for day, r in pipeline.weather.records(days).items() if r.provenance["status"] != "forecast"
    }
    longest = (pipeline.region.forecast.days_ahead if pipeline.region.forecast else 0) * DAY
    rows = []
    period = between(min(observed) - longest, max(observed)) if observed else []
    for issue_day in issue_days(pipeline.store, period):
        outlook = Outlook(pipeline.region, issue_day)
        for day in observed.intersection(outlook.issued(outlook.weather)):
            foreseen, actual = outlook.weather.fields(day), pipeline.weather.fields(day)
            for name in LARGEST_BIAS:
                if foreseen[name].shape == actual[name].shape:  # a first night can predate the weather's grid
                    error = foreseen[name] - actual[name]
                    rows.append((name, (day - issue_day).days, np.nanmean(error), np.nanmean(abs(error))))
    if not rows:
        return None
    errors = pd.DataFrame(rows, columns=["name", "lead", "bias", "error"])
    figures: dict[str, float | str] = {
        f"{name}_mean_error_lead_{lead}": float(error)
        for (name, lead), error in errors.groupby(["name", "lead"])["error"].mean().items()
    }
    for name, biases in errors[errors["lead"] == 0].groupby("name")["bias"]:
        if len(biases) >= LEAST_DAYS_FOR_BIAS and abs(biases.mean()) > LARGEST_BIAS[name]:
            return Finding(
                figures, f"Same-day forecasts of {name} were off by {biases.mean():+.1f} on average."
            )
    return Finding(figures)
