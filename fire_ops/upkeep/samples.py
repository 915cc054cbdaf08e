"""One small sample from each keyless service, through the real readers. A fault names the assumption that failed."""

import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from fire_ops.config.sources import LandCoverFiles
from fire_ops.credentials import without_credentials
from fire_ops.errors import FireOpsError
from fire_ops.products.layers import RegionGrid
from fire_ops.readers.extent import WEATHER_STEP_DEG, snapped
from fire_ops.readers.grids import voids
from fire_ops.readers.grids.cover_codes import to_cover, without_fill
from fire_ops.readers.grids.ecmwf_values import QUANTITIES, in_ecmwf_units
from fire_ops.readers.grids.local_day import ACCUMULATED, HOUR
from fire_ops.readers.grids.running_totals import NOISE
from fire_ops.schema.days import DAY
from fire_ops.schema.legends import COVERS
from fire_ops.schema.table_format import DEFAULT_FORMAT
from fire_ops.sources.fires.firms_days import PRODUCTS
from fire_ops.sources.fires.firms_keyless import YEARLY_WITHIN_YEARS, FirmsKeyless
from fire_ops.sources.ground import osm, tiles
from fire_ops.sources.weather.forecast import Forecast
from fire_ops.sources.weather.open_data import STEPS_H, OpenData
from fire_ops.sources.web import Service
from fire_ops.upkeep.findings import Note
from fire_ops.upkeep.gridded_inspection import sample_raster

PLACES_TRIED = 5
LOWEST_LAND_M = -450
SAMPLED_STEPS_H = (81, 93, 105)
"""Half a day apart, so that sunshine shows whether it accumulates, and on both sides of the gust's change of name."""
OLD_RUN_AGE = 10 * DAY
"""Beyond ERA5's lag, and the portal's memory."""
PACKING_NOISE = 10
"""Forecasts are packed this much more coarsely than ERA5."""


def elevation(region_grid: RegionGrid) -> str:
    """Read a quarter of a degree of the region's heights."""
    heights_m = _pixels(region_grid, "elevation")
    lowest, highest = heights_m.min(), heights_m.max()
    if lowest < LOWEST_LAND_M or highest > voids.HIGHEST_M:
        raise FireOpsError(
            f"Heights should be in metres, but run from {lowest:g} to {highest:g}: check downloads.elevation_url."
        )
    return f"a sample has heights from {lowest:g} to {highest:g} m"


def land_cover(region_grid: RegionGrid) -> str:
    """Read a quarter of a degree of the region's cover, under WorldCover's legend."""
    source = LandCoverFiles.model_validate(
        {"files": "The sample of downloads.land_cover_url", "legend": "worldcover"}
    )
    codes = without_fill(_pixels(region_grid, "land_cover").astype(float), source.legend)
    shares = pd.Series(to_cover(source, codes)).value_counts(normalize=True)
    return "a sample has " + ", ".join(
        f"{share:.0%} {COVERS[int(cover)]}" for cover, share in shares[:3].items()
    )


def _pixels(region_grid: RegionGrid, layer: str) -> np.ndarray:
    """Download as a backfill does, around one cell after another: the open sea has no data."""
    site, fetch = region_grid.site, tiles.fetch_elevation if layer == "elevation" else tiles.fetch_land_cover
    url, centres = (
        getattr(site.region.downloads, f"{layer}_url"),
        np.column_stack(region_grid.grid.centres_lon_lat),
    )
    for x, y in np.random.default_rng(0).permutation(centres)[:PLACES_TRIED]:
        with tempfile.TemporaryDirectory() as folder, suppress(tiles.NoTileError):
            path = fetch((x, y, x + 1e-3, y + 1e-3), Path(folder), url, site.limits)
            if len(values := sample_raster(path, DEFAULT_FORMAT).values):
                return values.to_numpy()
    raise FireOpsError(
        f"{without_credentials(url)} has no tile where the region's should be: correct downloads.{layer}_url."
    )


def open_street_map(region_grid: RegionGrid) -> str:
    """Choose the region's extracts from the index, and see how each begins. They are too large to read here."""
    site = region_grid.site
    service = Service("Geofabrik", site.limits)
    with tempfile.TemporaryDirectory() as folder:
        urls = osm.extracts_for(
            region_grid.outline.iloc[0], service, site.region.downloads.osm_url, Path(folder)
        )
    for url in urls:
        if osm.PBF_MARK not in (service.first_bytes(url) or b""):
            raise FireOpsError(
                f"The index lists {without_credentials(url)}, which is no PBF file: try again tomorrow."
            )
    return f"the region lies in {', '.join(url.rpartition('/')[2] for url in urls)}"


def yearly_fires(product: FirmsKeyless) -> str:
    """See that an old year of each country is where its name says, and begins as a table of detections."""
    year, service = product.clock().year - YEARLY_WITHIN_YEARS - 1, Service("FIRMS", product.limits)
    if not (name := PRODUCTS[product.product].yearly_name):
        raise FireOpsError(f"{product.name} has no yearly files: set FIRMS_MAP_KEY.")
    for country in product.countries:
        path = f"data/country/{name}/{year}/{name}_{year}_{country.replace(' ', '_')}.csv"
        if b"latitude" not in (service.first_bytes(f"{product.url.rstrip('/')}/{path}") or b""):
            raise FireOpsError(f"FIRMS has no table at {path}: check the spelling in fires.countries.")
    return f"{product.name} has its last week, and yearly files"


def forecast(source: Forecast) -> str:
    """Read three steps of yesterday's run, and ask each mirror for that run and for an old one."""
    portal, run = (
        OpenData(source.urls, snapped(source.bounds), source.limits),
        pd.Timestamp(source.clock().date() - DAY),
    )
    steps = []
    for step_h in SAMPLED_STEPS_H:
        if (fields := portal.step(run, step_h)) is None:
            raise portal.last_failure or FireOpsError(
                f"No mirror has step {step_h} h of the run of {run:%Y-%m-%d} where it should be: check forecast.urls."
            )
        steps.append(fields)
    _require_assumptions(xr.concat(steps, "time"), run, source)

    def lists(url: str, run: pd.Timestamp) -> bool:
        return OpenData([url], source.bounds, source.limits).lists(run, STEPS_H[1])

    found = f"{len(steps)} steps have every parameter, on the right grid and in the right units"
    if not (archives := sum(lists(url, run - OLD_RUN_AGE) for url in source.urls)):
        raise FireOpsError(
            f"No mirror has the run of {run - OLD_RUN_AGE:%Y-%m-%d}, so nothing would fill the days after ERA5's "
            "last: add an archive to forecast.urls."
        )
    if silent := [without_credentials(url) for url in source.urls if not lists(url, run)]:
        return Note(f"{found}, but {' and '.join(silent)} did not deliver; the other mirrors stand in")
    return f"{found}; all {len(source.urls)} mirrors answer, and {archives} of them keep old runs"


def _require_assumptions(steps: xr.Dataset, run: pd.Timestamp, source: Forecast) -> None:
    where = "ECMWF's forecast"
    if list(times := steps.indexes["time"]) != [run + step_h * HOUR for step_h in SAMPLED_STEPS_H]:
        raise FireOpsError(
            f"{where} should be valid at its run plus its step, but the first sample is for {times[0]}."
        )
    west, south, east, north = snapped(source.bounds)
    shape = tuple(round(span / WEATHER_STEP_DEG) + 1 for span in (north - south, east - west))
    if steps["t2m"].shape[1:] != shape or steps.to_dataarray().isnull().any():
        raise FireOpsError(
            f"{where} should have a value at every {WEATHER_STEP_DEG}° of the region, but has not."
        )
    for name, quantity in QUANTITIES.items():
        if (units := steps[name].attrs.get("units", quantity.units)) != quantity.units:
            raise FireOpsError(f"{where} should give {name} in {quantity.units}, but gives it in {units}.")
    amounts = steps[list(ACCUMULATED)].diff("time")
    for name in ACCUMULATED:
        if (amounts[name] < -PACKING_NOISE * NOISE[name]).any():
            raise FireOpsError(f"{where} should accumulate {name} from the start of its run, but it falls.")
    in_ecmwf_units(steps.drop_vars(ACCUMULATED), where)
    in_ecmwf_units(amounts.clip(min=0), where)
