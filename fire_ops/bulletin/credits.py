"""Whose data a region's bulletin is made from."""

from fire_ops.bulletin.messages import Message
from fire_ops.config import Region


def attribution(region: Region, year: int) -> list[Message | str]:
    """Credit the sources that the region file names. Only the user knows where other files came from."""
    downloaded = set(region.downloads.layers)
    is_used = {
        "era5": region.weather.source in ("era5", "era5_files"),
        "cems": region.cems is not None,
        "ecmwf": region.forecast is not None and region.forecast.source == "ecmwf",
        "firms": region.fires.source in ("firms", "firms_files"),
        "dem": "elevation" in downloaded,
        "worldcover": "land_cover" in downloaded,
        "osm": bool(downloaded & {"roads", "settlements", "lines"}),
    }
    sources = [] if region.simulated else [source for source, used in is_used.items() if used]
    own = region.bulletin.attribution
    return [*(Message(f"credit.{source}", year=year) for source in sources), *([own] if own else [])]
