"""Open the sources that a region file asks for."""

from dataclasses import replace
from typing import Any

import xarray as xr

from fire_ops.config import sources as settings
from fire_ops.schema.days import between
from fire_ops.sources import keys
from fire_ops.sources.fires.fire_files import LocalFires
from fire_ops.sources.fires.live_fires import LiveFires
from fire_ops.sources.origin import Source
from fire_ops.sources.site import Site
from fire_ops.sources.weather.daily_netcdf import DailyFiles
from fire_ops.sources.weather.forecast_files import LocalForecasts


def open_weather(site: Site) -> Source[xr.Dataset]:
    """Return the region's observed weather. ECMWF's libraries are slow to import, and files need none."""
    region, offset_h = site.region, site.region.utc_offset_hours
    if isinstance(weather := region.weather, settings.WeatherFiles):
        return DailyFiles(weather, site.bounds, offset_h)
    from fire_ops.sources.weather.era5 import Era5, Era5Files

    if isinstance(weather, settings.Era5Files):
        folder = site.folder / region.name
        return Era5Files(paths=weather.paths(), folder=folder, bounds=site.era5_bounds, utc_offset_h=offset_h)
    return Era5(
        url=weather.url,
        key=keys.copernicus_key(),
        may_queue=site.may_queue,
        utc_offset_h=offset_h,
        radiation=weather.radiation,
        store_url="" if site.issue_day else weather.store_in_use,  # gigabytes are not for a night
        record=between(region.dates.first_day, region.last_day),
        **site.live(site.era5_bounds),
    )


def open_forecast(site: Site) -> Source[xr.Dataset] | None:
    """Return the region's forecasts, if it has any."""
    region, offset_h = site.region, site.region.utc_offset_hours
    if isinstance(forecast := region.forecast, settings.ForecastFiles):
        return LocalForecasts(forecast, site.bounds, site.issue_day or region.today(), offset_h)
    if forecast is None:
        return None
    from fire_ops.sources.weather.forecast import Forecast

    return Forecast(urls=forecast.urls, utc_offset_h=offset_h, **site.live(site.around_weather))


def open_cems(site: Site) -> Any:
    """Return CEMS's indices, for a region that has them."""
    from fire_ops.sources.weather.cems import Cems

    assert site.region.cems
    wait_s, settings = site.region.downloads.cems_wait_s, site.live(site.around_weather)
    if wait_s and not site.issue_day:
        settings["limits"] = replace(site.limits, deadline_s=min(wait_s, site.limits.deadline_s))
    may_queue = site.may_queue and wait_s > 0
    return Cems(url=site.region.cems.url, key=keys.copernicus_key(), may_queue=may_queue, **settings)


def open_fires(site: Site) -> LocalFires | LiveFires:
    """Return the region's detections or records."""
    region = site.region
    if isinstance(fires := region.fires, settings.FirmsService):
        return LiveFires.of(fires, site)
    folder = site.folder / region.name
    return LocalFires(fires, site.ground_bounds, region.labels.satellites, region.utc_offset_hours, folder)
