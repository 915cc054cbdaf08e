"""Grid coordinates whose rows state their own zone of UTM or Gauss-Krüger."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from pyproj import CRS, Transformer

from fire_ops.errors import FireOpsError
from fire_ops.readers.coordinates import WGS84
from fire_ops.readers.tables.grid_axes import IMPOSSIBLE_EASTING_M
from fire_ops.readers.tables.remarks import bare

_MERIDIAN = r"中央(子午线|经线)(经度)?|centralmeridian|meridianocentral"
_ANY_ZONE = r"zone|zona"  # also a district
_CODE = r"epsg(code)?|srid|wkid|crs"
GRID_ZONE_HEADER = re.compile(
    rf"{_MERIDIAN}|{_ANY_ZONE}|{_CODE}|(utm|gk)(zone|zona|huso)|(zone|zona)utm|(huso|fuso|fuseau)(utm)?"
    r"|(投影|分度?|[36三六]度)?带号?"
)
ZONE_PREFIX_M = 1_000_000
FARTHEST_ZONE_DEG = 18
ZONE_REACH_DEG = 3.5  # half of the widest zone, and its overlap


def to_wgs84(x: pd.Series, y: pd.Series, crs: CRS, zones: Mapping[str, pd.Series], path: Path) -> np.ndarray:
    """Rows of longitude and latitude, each by the zone that starts its easting or that the columns `zones` give."""
    transform = Transformer.from_crs(crs, WGS84, always_xy=True).transform
    projection = crs.coordinate_operation
    if not crs.is_projected or projection is None or projection.method_name != "Transverse Mercator":
        return np.column_stack(transform(x.tolist(), y.tolist()))
    origin = {term.name: float(term.value) for term in projection.params}
    meridian = origin["Longitude of natural origin"]
    shifts = pd.Series(np.nan, x.index)
    zone = origin["False easting"] // ZONE_PREFIX_M
    if zone and meridian % 360 in (3 * zone, 6 * zone - 3):
        steps = x // ZONE_PREFIX_M - zone
        shifts = steps * (3 if meridian % 360 == 3 * zone else 6)
        _refuse(shifts.abs() > FARTHEST_ZONE_DEG, x, "the easting", crs, path)
        x = x - steps * ZONE_PREFIX_M
    elif crs.axis_info[0].unit_name == "metre":
        _refuse(x - origin["False easting"] > IMPOSSIBLE_EASTING_M, x, "the easting", crs, path)
    lon_lat = np.column_stack(transform(x.tolist(), y.tolist()))
    outside = pd.Series(np.abs(lon_lat[:, 0] - meridian) > ZONE_REACH_DEG, x.index)
    for name, column in zones.items():
        texts = column.reindex(x.index)
        if re.fullmatch(_CODE, bare(name)):
            codes = texts.str.extract(r"(?i)^(?:epsg\W*)?(\d{4,6})$", expand=False).astype(float)
            _refuse(codes.notna() & (codes != crs.to_epsg()), texts, name, crs, path)
            continue
        stated = _shifts(name, texts, meridian, crs)
        unread = texts.notna() & stated.isna()
        if unread.any() and re.fullmatch(_ANY_ZONE, bare(name)):
            continue
        # Files also keep each row's zone after all rows were converted to one, and then they lie outside it.
        _refuse(
            unread | ((stated - shifts).abs() > 0) | ((stated.abs() > 0) & outside), texts, name, crs, path
        )
        shifts = shifts.fillna(stated)
    # Zones differ only in their meridian, so a position in another one lies that many degrees further.
    lon_lat[:, 0] += shifts.fillna(0).to_numpy()
    return lon_lat


def _shifts(name: str, texts: pd.Series, meridian: float, crs: CRS) -> pd.Series:
    """The degrees from the system's meridian to each row's, or NaN where a cell names no zone near it."""
    numbers = texts.str.extract(r"^\D*?(-?\d+(?:\.\d+)?)\D*$", expand=False).astype(float)
    if re.fullmatch(_MERIDIAN, bare(name)):
        readings = [numbers]
    else:
        readings = [6 * numbers - 183] if crs.utm_zone else [3 * numbers, 6 * numbers - 3]
    near = [(each - meridian).where((each - meridian).abs() <= FARTHEST_ZONE_DEG) for each in readings]
    return near[0].fillna(near[-1])


def _refuse(rows: pd.Series, values: pd.Series, name: str, crs: CRS, path: Path) -> None:
    if rows.any():
        raise FireOpsError(
            f"{path}: in row {rows.idxmax()}, {name} {values[rows].iloc[0]} tells of a zone that does not fit "
            f"its coordinates in {crs.name}: correct it, or give each zone a file and a crs of its own"
        )
