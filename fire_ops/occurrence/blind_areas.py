"""Areas that an agency's records leave out, in some years or in all. Records do not say so themselves."""

import math

import numpy as np
import pandas as pd
from scipy import ndimage

from fire_ops.features.grid import Grid

NONE = pd.DataFrame({"year": [], "cell": []}, dtype=int)
MOST_PIXELS = 128
"""Across the region."""
MISSED_IN_A_YEAR = 15
"""Outbreaks that other years lead one to expect in an area that has none."""
MISSED_IN_ALL_YEARS = 40
"""Outbreaks that its fuel would have at the rate around it. That is the rougher guess, so it takes more."""
DESERT_BELOW_MM = 250
"""Of rain a year. Land cover counts a desert's scrub as fuel, but it is too sparse for its quiet to prove a gap."""


def blind_areas(
    grid: Grid, fires: pd.DataFrame, fuel_share: np.ndarray, annual_rain_mm: np.ndarray | float
) -> pd.DataFrame:
    """Return `year` and `cell` within every circle that is too empty to be chance.

    Takes `date`, `cell` and `weight`, which is a fire's share of its outbreak.
    """
    years, year_of = np.unique(fires["date"].dt.year, return_inverse=True)
    # Coarse pixels are quick at any size of grid. The margin lets a large circle follow a straight border.
    step = math.ceil(max(grid.inside.shape) / MOST_PIXELS)
    margin = max(grid.inside.shape) // step // 2
    rows, columns = (axis // step + margin for axis in np.nonzero(grid.inside))
    counts = np.zeros((len(years), rows.max() + margin + 1, columns.max() + margin + 1))
    np.add.at(counts, (year_of, rows[fires["cell"]], columns[fires["cell"]]), fires["weight"])
    fuel = np.zeros_like(counts[0])
    dense_fuel = np.where(np.less(annual_rain_mm, DESERT_BELOW_MM), 0, np.nan_to_num(fuel_share))
    np.add.at(fuel, (rows, columns), dense_fuel / (dense_fuel.sum() or 1))
    # As shares of each year's fires, so that a quiet or a part year expects fewer.
    totals = counts.sum(axis=(1, 2))
    shares, overall = np.array([*counts / totals[:, None, None], fuel]), np.array([counts.sum(axis=0), fuel])
    to_fire = np.array([ndimage.distance_transform_edt(image == 0) for image in shares[:-1]])
    blind, radius = np.zeros(to_fire.shape, bool), 2.0
    while (empty := to_fire > radius).any():
        *within, fuel_within = _within(shares, radius)
        around, fuel_around = _within(overall, 2 * radius)
        usual = np.ma.median(np.ma.array(within, mask=empty), axis=0).filled(0)
        centres = empty & (usual * totals[:, None, None] >= MISSED_IN_A_YEAR)
        per_fuel = np.minimum(around / np.maximum(fuel_around - fuel_within, 1e-9), totals.sum())
        centres |= empty.all(axis=0) & (fuel_within * per_fuel >= MISSED_IN_ALL_YEARS)
        for year in np.flatnonzero(centres.any(axis=(1, 2))):
            blind[year] |= ndimage.distance_transform_edt(~centres[year]) <= radius
        radius *= 1.25
    numbers, cells = np.nonzero(blind[:, rows, columns])
    return pd.DataFrame({"year": years[numbers], "cell": cells})


def _within(images: np.ndarray, radius: float) -> np.ndarray:
    """Sum each image in a circle of so many pixels around every pixel."""
    offsets = np.arange(-int(radius), int(radius) + 1)
    circle = np.hypot(offsets[:, None], offsets) <= radius
    from scipy.signal import fftconvolve  # slow to import, and only training needs it

    return fftconvolve(images, circle[None], "same", axes=(1, 2))
