"""Finds steelworks, flares and volcanoes among detections that have no `type`, as near-real-time ones do."""

from datetime import timedelta

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

EARTH_RADIUS_KM = 6371.0
SITE_RADIUS_KM = 1.0
SITE_DECIMALS = 2  # about 1 km
# A wildfire leaves a square kilometre within days, and stubble is burned once or twice a year.
PERSISTENT_MONTHS = 4
MASK_MONTHS = 12  # of history
MASK_PERIOD = timedelta(days=365)
VEGETATION, STATIC_SOURCE = 0, 2
PIXEL_KM = 0.375  # of VIIRS
HOTTER = 2  # times a heat source's highest power
PLACE = ["longitude", "latitude"]


def persistent_sites(history: pd.DataFrame) -> pd.DataFrame:
    """The places that NASA typed as not vegetation, or that were hot in many months without a type."""
    sites = _of_heat_sources(history)[PLACE].round(SITE_DECIMALS + 1)
    return sites.drop_duplicates().sort_values(PLACE, ignore_index=True)


def threats(detections: pd.DataFrame, history: pd.DataFrame) -> pd.DataFrame:
    """Return the detections that may be fires. A doubtful one is only lost to a label, but here it counts.

    One without a type is a heat source only if it lies where that has been seen, and is not much hotter.
    """
    heat = _of_heat_sources(history)
    past, power_mw = _in_space_km(heat), heat["frp_mw"].to_numpy()
    points = _in_space_km(detections)

    def is_heat_source(point: np.ndarray, frp_mw: float, near: list[int]) -> bool:
        if not near or frp_mw > HOTTER * np.fmax.reduce(power_mw[near]):
            return False
        scatter_km = np.sqrt(past[near].var(axis=0).sum())
        return np.linalg.norm(past[near] - point, axis=1).min() <= max(scatter_km, PIXEL_KM)

    nearby = KDTree(past).query_ball_point(points, SITE_RADIUS_KM)
    guess = np.fromiter(map(is_heat_source, points, detections["frp_mw"], nearby), bool)
    types = detections["type"].fillna(pd.Series(np.where(guess, STATIC_SOURCE, VEGETATION), detections.index))
    return detections.assign(type=types)[types == VEGETATION]


def mark_heat_sources(detections: pd.DataFrame, sites: pd.DataFrame) -> pd.DataFrame:
    """Fills a missing `type`: a static source near a site, and vegetation elsewhere."""
    distance_km, _ = KDTree(_in_space_km(sites)).query(_in_space_km(detections))
    guess = pd.Series(np.where(distance_km <= SITE_RADIUS_KM, STATIC_SOURCE, VEGETATION), detections.index)
    return detections.assign(type=detections["type"].fillna(guess))


def _of_heat_sources(history: pd.DataFrame) -> pd.DataFrame:
    typed = history[history["type"].fillna(VEGETATION) != VEGETATION]
    untyped = history[history["type"].isna()]
    squares = [untyped[axis].round(SITE_DECIMALS) for axis in PLACE]
    hot_months = untyped.time_utc.dt.strftime("%Y-%m").groupby(squares).transform("nunique")
    return pd.concat([typed, untyped[hot_months >= PERSISTENT_MONTHS]])


def _in_space_km(points: pd.DataFrame) -> np.ndarray:
    longitude, latitude = np.radians(points[PLACE].to_numpy(float)).T
    across = np.cos(latitude)
    return EARTH_RADIUS_KM * np.c_[across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)]
