"""`python benchmarks/plain_script.py GIVEN DATA OUT YEAR` makes a year's products as an analyst's script would.

It uses xarray, xclim, `Booster.predict`, rasterio and GeoPandas, with no Dagster, no MLflow, no checks and no care for
crashes. GIVEN holds the layers and the trained models, ready to use. The formulas are the package's own functions.
"""

import pickle
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import xarray as xr

from fire_ops.features.daily import daily_features
from fire_ops.lightning.sites import DAILY
from fire_ops.lines.risk import span_class, span_risk
from fire_ops.lines.wind import wind_percentile
from fire_ops.occurrence.events import credible, events_on
from fire_ops.occurrence.learner import Scorer
from fire_ops.products.lightning import SIDE_CODES
from fire_ops.products.lightning_inputs import grid_weather
from fire_ops.readers.grids.rasters import cover_at
from fire_ops.schema.legends import COVERS
from fire_ops.schema.variables import WEATHER


def predict(scorer: Scorer, columns: dict) -> np.ndarray:
    rows = np.column_stack([columns[name] for name in scorer.booster.feature_name()])
    return scorer.booster.predict(rows, raw_score=True)


def write_map(name: str, day: pd.Timestamp, values: np.ndarray) -> None:
    is_class = values.dtype.kind == "i"
    image = grid.paint(
        values.astype(np.uint8 if is_class else np.float32), nodata := 255 if is_class else np.nan
    )
    shape = {"height": image.shape[0], "width": image.shape[1], "count": 1, "dtype": image.dtype}
    place = {"crs": grid.gdal_crs, "transform": grid.transform, "nodata": nodata}
    with rasterio.open(path_of(name, day, "tif"), "w", "COG", **shape, **place, compress="deflate") as raster:
        raster.write(image, 1)


def path_of(name: str, day: pd.Timestamp, suffix: str) -> Path:
    return out / f"{day.date()}.{name}.{suffix}"


def weather_and_features() -> tuple[xr.Dataset, xr.Dataset]:
    files = [xr.load_dataset(data / f"weather/daily_{each}.nc") for each in range(year - 2, year + 1)]
    weather = xr.concat(files, "time").drop_encoding().sortby("latitude").rename(fwi="cems_fwi")
    weather = weather.rename({v.short_name: name for name, v in WEATHER.items() if v.short_name in weather})
    weather["pressure_pa"] *= 100
    features = daily_features(weather, given.normals, days.date)
    for day in days:
        weather.sel(time=[day]).to_netcdf(path_of("weather", day, "nc"), engine="scipy")
        features.sel(time=[day]).to_netcdf(path_of("features", day, "nc"), engine="scipy")
    return weather, features


def fires() -> None:
    labels = given.region.labels
    table = pd.concat(pd.read_csv(data / f"firms/modis_{each}_Spain.csv") for each in (year - 1, year))
    utc = pd.to_datetime(table["acq_date"] + table["acq_time"].map("{:04}".format), format="%Y-%m-%d%H%M")
    table = table.assign(
        time_utc=utc, date=(utc + pd.Timedelta(hours=given.region.utc_offset_hours)).dt.normalize()
    )
    table = table[table["date"] >= days[0] - pd.Timedelta(days=labels.merge_days)].reset_index(drop=True)
    points = gpd.GeoDataFrame(
        table, geometry=gpd.points_from_xy(table["longitude"], table["latitude"]), crs=4326
    )
    sure = credible(
        points.rename(columns={"confidence": "confidence_pct"}), labels.satellites, labels.min_confidence_pct
    )
    place = sure["longitude"].to_numpy(), sure["latitude"].to_numpy()
    x_m, y_m = grid.project(*place)
    on_fuel = np.isin(
        cover_at(given.region.static.land_cover, *place), list(map(COVERS.index, labels.covers))
    )
    sure = sure.assign(x_m=x_m, y_m=y_m, cell=grid.cell_at(x_m, y_m))[on_fuel]
    for day in days:
        points[points["date"] == day].to_parquet(path_of("detections", day, "parquet"))
        events = events_on(day, sure, labels.merge_days, labels.merge_distance_m)
        events[events["cell"] >= 0].to_parquet(path_of("events", day, "parquet"))


def risk(features: xr.Dataset) -> None:
    limits = given.region.thresholds
    classify = partial(
        given.scale.classify, low_share=limits.line_low_share, high_share=limits.line_high_share
    )
    arrays = {name: field.values for name, field in features.items()}
    for number, day in enumerate(days):
        fields = {name: values[number] for name, values in arrays.items()}
        fields["wind_percentile"] = wind_percentile(fields["wind_max_ms"], given.wind_quantiles)
        cells = given.cell_features.on_day(day.date(), fields)
        cells["probability"] = given.occurrence.on_day(day.date(), cells)
        cells["danger_class"] = given.occurrence.classify(cells["probability"])
        ignition, large = (model.on_day(day.date(), cells) for model in (given.ignition, given.size))
        cells |= {
            "line_ignition_per_km": ignition,
            "large_fire_chance": large,
            "line_risk_per_km": ignition * large,
        }
        cells |= {"wind_rule_class": given.wind_rule(cells), "line_class": classify(ignition * large)}
        for name in ("probability", "danger_class", "wind_rule_class", "line_class"):
            write_map(name, day, cells[name])
        spans = pd.DataFrame(span_risk(given.overlay, cells), given.span_ids)
        spans[["line_ignition_per_km", "line_risk_per_km"]] *= given.factors[:, None]
        spans["line_class"] = span_class(
            given.overlay, ignition * large, lambda own: classify(own * given.factors)
        )
        spans.to_parquet(path_of("spans", day, "parquet"))


def lightning(weather: xr.Dataset, features: xr.Dataset) -> None:
    places, of_cell = given.patches
    daily = weather.sel(time=slice(f"{year - 1}-11-01", None)).assign(kbdi_mm=features["kbdi_mm"])[DAILY]
    season = days[days.day_of_year.isin(given.lightning.model.card.support.days_of_year)]
    scores = given.lightning.predict(
        grid_weather(daily).at(places.merge(season.to_frame(name="date"), "cross"))
    )
    scores["side"] = scores["side"].map(SIDE_CODES)
    for name in ("mci", "lift", "side"):
        table = pd.DataFrame(scores[name].to_numpy(float).reshape(len(places), -1), columns=season)
        for day, values in table.reindex(columns=days).items():
            write_map(name, day, np.where(of_cell >= 0, values.to_numpy()[of_cell], np.nan))


if __name__ == "__main__":
    Scorer._trees = property(lambda scorer: partial(predict, scorer))
    given = SimpleNamespace(**pickle.loads(Path(sys.argv[1]).read_bytes()))
    data, out, year, grid = Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4]), given.grid
    days = pd.date_range(f"{year}-01-01", f"{year}-12-31")
    fields = weather_and_features()
    fires()
    risk(fields[1])
    lightning(*fields)
