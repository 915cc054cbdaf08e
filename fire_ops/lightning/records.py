"""Fire records made ready to learn from: their weather, the chronological split, and ordinary days."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from fire_ops.errors import FireOpsError
from fire_ops.lightning.encoding import ContextEncoder
from fire_ops.lightning.sites import SiteWeather
from fire_ops.lightning.variables import PLACE, SECTOR, table_1_variables

log = logging.getLogger(__name__)

# Fewer calibration records could give no MCI under 5, the last category.
LEAST_RECORDS = {"training": 50, "calibration": 20, "test": 10}
LEAST_DATES = {"training": 10, "calibration": 3, "test": 3}


class Split(NamedTuple):
    """Records with their weather. Only a study needs test years."""

    training: pd.DataFrame
    calibration: pd.DataFrame
    test: pd.DataFrame


def split_records(
    records: pd.DataFrame, weather: SiteWeather | None, train_until: int, calibrate_until: int
) -> Split:
    """Split by year. Without `weather` the records bring their own. Those with none are left out."""
    fires = weather.at(records) if weather else records
    variables = table_1_variables(fires)
    known = np.isfinite(fires[variables]).all(axis=1)
    if not known.any() and len(fires):
        raise FireOpsError(
            f"None of the {len(fires):,} lightning records has complete weather: give weather for their "
            "places, their dates and the 30 days before."
        )
    if not known.all():
        log.warning(
            "%d of %d lightning records lack complete weather and are left out", (~known).sum(), len(known)
        )
    fires = fires[known].sort_values(["date", *PLACE], kind="stable")
    part = np.searchsorted([train_until, max(train_until, calibrate_until)], fires["date"].dt.year)
    split = Split(*(fires[part == position].reset_index(drop=True) for position in range(3)))
    require_enough(split, "training", f"up to {train_until}")
    require_enough(split, "calibration", f"after {train_until}, up to {calibrate_until}")
    if constant := [name for name in variables if split.training[name].nunique() == 1]:
        raise FireOpsError(
            f"{', '.join(constant)} is constant over the training records, so it has no density: "
            "check that column's source and units."
        )
    ContextEncoder.of(split.training)(split.calibration)  # Meet an unseen sector before training, not after.
    return split


def require_enough(split: Split, part: str, years: str) -> None:
    """Refuse a part of the split that has too few records or dates."""
    fires = getattr(split, part)
    records, dates = len(fires), fires["date"].nunique()
    if records >= LEAST_RECORDS[part] and dates >= LEAST_DATES[part]:
        return
    found = f"has too few lightning records, {records} on {dates} dates" if records else "is empty"
    all_years = pd.concat(split)["date"].dt.year
    span = f" (they run from {all_years.min()} to {all_years.max()})" if len(all_years) else ""
    raise FireOpsError(
        f"The {part} split ({years}) {found}, and needs {LEAST_RECORDS[part]} on {LEAST_DATES[part]} dates: "
        f"move the split's years or add records{span}."
    )


def years_of(fires: pd.DataFrame) -> range:
    """Return the years from the first fire's to the last one's."""
    return range(fires["date"].min().year, fires["date"].max().year + 1)


def ordinary_days(
    fires: pd.DataFrame,
    weather: SiteWeather,
    per_fire: int,
    within_days: int,
    years: Sequence[int] | None,
    scatter_deg: float = 0,
) -> pd.DataFrame:
    """Random other days at each fire's place and time of year, in `years` or else in the fire's own year.

    They are not "days without fire": none is dropped for having one. `fire` is the row that each stands for.
    """
    generator = np.random.default_rng(0)
    fire = np.arange(len(fires)).repeat(per_fire)
    places = fires.filter(["date", *PLACE, SECTOR]).iloc[fire].reset_index(drop=True).assign(fire=fire)
    places[PLACE] += generator.normal(0, scatter_deg, (len(fire), 2))
    dates = places["date"]
    year = generator.choice(years, len(fire)) if years else dates.dt.year.to_numpy()
    day = dates.dt.day_of_year.to_numpy() - 1 + generator.integers(-within_days, within_days + 1, len(fire))
    drawn = pd.Series((year - 1970).astype("datetime64[Y]") + day.astype("timedelta64[D]"))
    # Around New Year a day could slip into another split.
    kept = (drawn != dates) & drawn.dt.year.isin(years or years_of(fires))
    days = weather.at(places.assign(date=drawn)[kept])
    return days.dropna(subset=table_1_variables(days)).reset_index(drop=True)
