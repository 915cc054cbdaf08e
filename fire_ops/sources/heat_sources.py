"""Finds steelworks, flares and volcanoes among detections that have no `type`, as near-real-time ones do."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

EARTH_RADIUS_KM = 6371.0
SITE_RADIUS_KM = 1.0
SITE_DECIMALS = 2  # about 1 km
# A wildfire leaves a square kilometre within days, and stubble is burned once or twice a year.
PERSISTENT_MONTHS = 4
MASK_MONTHS = 12  # of history
VEGETATION, STATIC_SOURCE = 0, 2


def persistent_sites(history: pd.DataFrame) -> pd.DataFrame:
    """The places that NASA typed as not vegetation, or that were hot in many months without a type."""
    place = ["longitude", "latitude"]
    typed = history.loc[history["type"].fillna(VEGETATION) != VEGETATION, place]
    untyped = history[history["type"].isna()]
    squares = [untyped[axis].round(SITE_DECIMALS) for axis in place]
    hot_months = untyped.time_utc.dt.strftime("%Y-%m").groupby(squares).transform("nunique")
    sites = pd.concat([typed, untyped.loc[hot_months >= PERSISTENT_MONTHS, place]])
    return sites.round(SITE_DECIMALS + 1).drop_duplicates().sort_values(place, ignore_index=True)


def mark_heat_sources(detections: pd.DataFrame, sites: pd.DataFrame) -> pd.DataFrame:
    """Fills a missing `type`: a static source near a site, and vegetation elsewhere."""
    distance_km, _ = KDTree(_in_space_km(sites)).query(_in_space_km(detections))
    guess = pd.Series(np.where(distance_km <= SITE_RADIUS_KM, STATIC_SOURCE, VEGETATION), detections.index)
    return detections.assign(type=detections["type"].fillna(guess))


def _in_space_km(points: pd.DataFrame) -> np.ndarray:
    longitude, latitude = np.radians(points[["longitude", "latitude"]].to_numpy(float)).T
    across = np.cos(latitude)
    return EARTH_RADIUS_KM * np.c_[across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)]
