"""The canonical daily weather that every source delivers.

It is an `xarray.Dataset` of float32 on `(time, latitude, longitude)`. Both axes ascend, longitudes lie in
-180..180, `time` is midnight of the region's local day, and NaN is a point without data, such as the sea.
"""

from typing import NamedTuple

AXES = ("time", "latitude", "longitude")


class Variable(NamedTuple):
    """A daily variable, the values that it can take on Earth, and how CF files name it."""

    units: str
    lowest: float
    highest: float
    short_name: str
    standard_name: str | None = None
    statistic: str = "mean"
    required: bool = False


MOST_RAIN_MM = 950
"""Above any day's rain over a whole grid box, and below the fill value 999."""

WEATHER = {
    "temperature_mean_c": Variable("degC", -80, 55, "tas", "air_temperature"),
    "temperature_max_c": Variable("degC", -80, 60, "tasmax", "air_temperature", "maximum", required=True),
    "temperature_min_c": Variable("degC", -90, 50, "tasmin", "air_temperature", "minimum", required=True),
    "humidity_mean_pct": Variable("%", 0, 105, "hurs", "relative_humidity"),
    "humidity_min_pct": Variable("%", 0, 105, "hursmin", "relative_humidity", "minimum", required=True),
    "pressure_pa": Variable("Pa", 30_000, 110_000, "ps", "surface_air_pressure"),
    "rain_mm": Variable(
        "mm", -0.1, MOST_RAIN_MM, "pr", "lwe_thickness_of_precipitation_amount", "sum", required=True
    ),
    "wind_mean_ms": Variable("m s-1", 0, 60, "sfcWind", "wind_speed", required=True),
    "wind_max_ms": Variable("m s-1", 0, 90, "sfcWindmax", "wind_speed", "maximum", required=True),
    "wind_from_deg": Variable("degree", 0, 360, "sfcWindfromdir", "wind_from_direction"),
    "gust_max_ms": Variable("m s-1", 0, 120, "wsgsmax", "wind_speed_of_gust", "maximum"),
    # The day's total.
    "net_solar_j_m2": Variable("J m-2", -1000, 5e7, "rss", "surface_net_downward_shortwave_flux"),
    # What the fire indices are defined on: local noon, and the 24 hours of rain before it.
    "noon_temperature_c": Variable("degC", -80, 60, "tas_noon"),
    "noon_humidity_pct": Variable("%", 0, 105, "hurs_noon"),
    "noon_wind_ms": Variable("m s-1", 0, 90, "sfcWind_noon"),
    "noon_rain_mm": Variable("mm", -0.1, MOST_RAIN_MM, "pr_noon"),
}

IN_WORDS = {
    "temperature_mean_c": "mean temperature",
    "temperature_max_c": "highest temperature",
    "temperature_min_c": "lowest temperature",
    "humidity_mean_pct": "mean humidity",
    "humidity_min_pct": "lowest humidity",
    "pressure_pa": "air pressure",
    "rain_mm": "rain",
    "wind_mean_ms": "mean wind",
    "wind_max_ms": "highest wind",
    "wind_from_deg": "wind direction",
    "gust_max_ms": "highest gust",
    "net_solar_j_m2": "sunshine",
    "noon_temperature_c": "noon temperature",
    "noon_humidity_pct": "noon humidity",
    "noon_wind_ms": "noon wind",
    "noon_rain_mm": "rain up to noon",
}

# CEMS's own indices: kept for comparison, never served to the default model.
CEMS = {
    "cems_ffmc": Variable("1", 0, 101.5, "ffmcode"),
    "cems_dmc": Variable("1", 0, 10_000, "dufmcode"),
    "cems_dc": Variable("1", 0, 10_000, "drtcode"),
    "cems_isi": Variable("1", 0, 1000, "infsinx"),
    "cems_bui": Variable("1", 0, 10_000, "fbupinx"),
    "cems_fwi": Variable("1", 0, 500, "fwinx"),
    "cems_kbdi_mm": Variable("mm", 0, 203.3, "kbdi"),
}

VARIABLES = WEATHER | CEMS
