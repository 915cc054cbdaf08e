"""Which of a table's two coordinates is which, and whether they fit their coordinate system."""

import logging
from pathlib import Path

import pandas as pd
from pyproj import CRS

from fire_ops.errors import FireOpsError
from fire_ops.readers.coordinates import CRS_FIX, require_plausible

log = logging.getLogger(__name__)

ZONE_HALF_WIDTH_M = 500_000
BEYOND_ZONE_M = 1_000_000
IMPOSSIBLE_EASTING_M = 3_000_000
EQUATOR_TO_POLE_M = 10_002_000


def orient(x: pd.Series, y: pd.Series, crs: CRS, path: Path) -> tuple[pd.Series, pd.Series]:
    """Longitude and latitude, or easting and northing, also where X is the northing as in Gauss-Krüger."""
    if crs.is_geographic and _is_packed(x, 180) and _is_packed(y, 90):
        raise FireOpsError(
            f"{path}: coordinates such as {x.dropna().iloc[0]:.10g}, {y.dropna().iloc[0]:.10g} are not degrees: "
            "if they are degrees, minutes and seconds run together, add (DDMMSS) to both headers; "
            f"if they are metres, {CRS_FIX}"
        )
    require_plausible(x.median(), y.median(), crs, path)
    projection = crs.coordinate_operation
    if not crs.is_projected or projection is None or projection.method_name != "Transverse Mercator":
        return x, y
    origin_m = {term.name: float(term.value) * term.unit_conversion_factor for term in projection.params}
    x_m, y_m = (axis.median() * crs.axis_info[0].unit_conversion_factor for axis in (x, y))
    meridian_m = origin_m["False easting"]
    # An easting that starts with a high zone number is no northing, also in a neighbouring zone.
    reach_m = (
        IMPOSSIBLE_EASTING_M if meridian_m > EQUATOR_TO_POLE_M + IMPOSSIBLE_EASTING_M else ZONE_HALF_WIDTH_M
    )
    if abs(x_m - meridian_m) > BEYOND_ZONE_M and abs(y_m - meridian_m) < reach_m:
        log.info("%s: took X as the northing and Y as the easting, as only that fits %s", path, crs.name)
        return y, x
    if (
        abs(x_m - meridian_m) > IMPOSSIBLE_EASTING_M
        or abs(y_m - origin_m["False northing"]) > EQUATOR_TO_POLE_M
    ):
        raise FireOpsError(
            f"{path}: coordinates such as {x.median():.10g}, {y.median():.10g} do not fit {crs.name}, whose "
            f"eastings lie around {meridian_m:.0f} m: check the zone, and whether the eastings start with "
            f"its number; then {CRS_FIX}"
        )
    return x, y


def _is_packed(values: pd.Series, most_degrees: int) -> bool:
    """Whether every value could be DDMMSS, and none degrees."""
    sizes = values.dropna().abs()
    return bool((sizes.between(1e4, most_degrees * 1e4) & (sizes % 100 < 60) & (sizes % 1e4 < 6000)).all())
