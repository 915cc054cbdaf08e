"""A region file for the files in a folder. What they lack comes from the live services."""

import json
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import shapely
from jinja2 import Environment, PackageLoader

from fire_ops.config.occurrence import Labels
from fire_ops.config.sources import WeatherFiles
from fire_ops.errors import FireOpsError
from fire_ops.products.periods import CATCH_UP_DAYS, SPIN_UP_DAYS
from fire_ops.readers.coordinates import WGS84
from fire_ops.readers.grids.cover_codes import likely_products, shares_of
from fire_ops.readers.grids.ecmwf_files import open_parts
from fire_ops.readers.lines.network import read_shapes
from fire_ops.readers.lines.towers import NAME_HEADERS
from fire_ops.readers.numerals import plain
from fire_ops.readers.tables.firms import read_detections
from fire_ops.readers.tables.records import read_fire_records
from fire_ops.schema.days import DAY, utc_now
from fire_ops.schema.table_format import DEFAULT_FORMAT
from fire_ops.sources.fires.deliveries import inside
from fire_ops.sources.weather.daily_netcdf import DailyFiles
from fire_ops.upkeep.areas import read_areas
from fire_ops.upkeep.gridded_inspection import sample_raster
from fire_ops.upkeep.survey import Survey, in_series

TEST_YEARS = 2
"""The last years of fires, which the reference years leave for testing a model."""
FIRST_LIVE_FIRES = date(2019, 1, 1)
"""The first whole year of NOAA-20."""
LEAST_COVERED_SHARE = 0.9
YEAR = 365 * DAY

WITHOUT_A_FILE = {
    "weather": "ERA5, which needs CDSAPI_KEY",
    "forecast": "ECMWF's if the weather is ERA5, and else no outlook",
    "fires": "FIRMS, which needs FIRMS_MAP_KEY",
    "elevation": "a download",
    "land cover": "a download",
    **dict.fromkeys(("roads", "settlements", "lines", "districts"), "none"),
}

Period = tuple[date, date]


class Proposal:
    """Each choice, for an outline in degrees. The files that were `chosen` are listed by their role."""

    def __init__(self, survey: Survey, outline: shapely.Geometry, utc_offset_h: float) -> None:
        self.survey, self.outline, self.utc_offset_h = survey, outline, utc_offset_h
        self.chosen: dict[str, list[Path]] = {role: [] for role in WITHOUT_A_FILE}
        self.today = utc_now().date()

    def text(self, **area: Any) -> str:
        """Return the region file, given its `name`, `title`, `data_folder`, and `boundary` or `box`."""
        templates = Environment(
            loader=PackageLoader("fire_ops", "upkeep"), trim_blocks=True, keep_trailing_newline=True
        )
        templates.filters["toml"] = lambda value: json.dumps(value, ensure_ascii=False)
        forecasts = self.survey.kinds["forecasts"]
        has_forecasts = bool(forecasts and self._weather_period(forecasts[-1], "files"))
        return templates.get_template("proposal.toml").render(
            **area,
            utc_offset_hours=f"{self.utc_offset_h:g}",
            weather=self.weather,
            forecast=self._choose("forecast", forecasts if has_forecasts else []),
            fires=self.fires,
            dates=self._dates(),
            elevation=self._choose("elevation", max(self._tiles("elevation"), key=_size, default=[])),
            land_cover=self._land_cover(),
            roads=self._choose("roads", self._near("roads")),
            settlements=self._choose(
                "settlements", sorted(self._near("settlements"), key=lambda path: _size([path]))[-1:]
            ),
            lines=self._choose("lines", self._near("power lines")),
            districts=self._choose("districts", self._districts()),
        )

    def unused(self, also_used: Collection[Path]) -> dict[Path, str]:
        """Return the other files, each with its kind or what is wrong with it."""
        used = {*also_used, *(path for paths in self.chosen.values() for path in paths)}
        kinds = {path: kind for kind, paths in self.survey.kinds.items() for path in paths}
        return {
            path: why for path, why in sorted((kinds | self.survey.passed_over).items()) if path not in used
        }

    @cached_property
    def weather(self) -> dict[str, Any] | None:
        """The folder of weather that reaches furthest back. Its files may divide by time or by variable."""
        offers = []
        for kind, source in (("daily weather", "files"), ("hourly weather", "era5_files")):
            paths = self.survey.kinds[kind]
            if source == "files":  # if none has a known variable, the user will name them
                paths = [path for path in paths if self._has_known_variables(path)] or paths
            periods = {path: self._weather_period(path, source) for path in paths}
            for folder in sorted({path.parent for path, period in periods.items() if period}):
                own = {path: period for path, period in periods.items() if period and path.parent == folder}
                firsts, lasts = zip(*own.values(), strict=True)
                offers.append(
                    {"source": source, "paths": list(own), "first": min(firsts), "last": max(lasts)}
                )
        best = max(offers, key=lambda offer: offer["last"] - offer["first"], default=None)
        return best and best | {"files": self._choose("weather", best["paths"])}

    @cached_property
    def fires(self) -> dict[str, Any] | None:
        """FIRMS's detections, or else the fullest records that are not of one cause alone."""
        kinds, source = self.survey.kinds, "firms_files"
        paths, rows = self._fires_in(kinds["FIRMS detections"], source)
        if not paths:
            source = "records"
            general = [path for path in kinds["fire records"] if not self.survey.is_named(path, "line_fires")]
            offers = [self._fires_in(series, source) for series in in_series(general)]
            # An agency's list has causes, where a list of burned cells has far more rows.
            paths, rows = max(
                offers, key=lambda offer: ("cause" in offer[1], len(offer[1])), default=([], rows)
            )
        if not paths:
            return None
        satellites = []
        if source == "firms_files":
            if not rows["satellite"].isin(Labels().satellites).any():
                satellites = [rows.groupby("satellite")["date"].nunique().idxmax()]
            rows = rows[rows["satellite"].isin(satellites or Labels().satellites)]
        first, last = rows["date"].min().date(), rows["date"].max().date()
        return {
            "source": source,
            "files": self._choose("fires", paths),
            "satellites": satellites,
            "first": first,
            "last": last,
            "has_ended": last < self.today - YEAR,
        }

    def _choose(self, role: str, paths: Sequence[Path]) -> str | list[str] | None:
        self.chosen[role] = list(paths)
        return self.survey.setting(paths) if paths else None

    def _near(self, kind: str) -> list[Path]:
        """Return the files of a kind, less those that are known to have nothing within the region's bounds."""
        near = []
        for path in self.survey.kinds[kind]:
            with suppress(FireOpsError):  # doctor tells what is wrong with it
                if not read_shapes(path).to_crs(WGS84).intersects(self.outline.envelope).any():
                    self.survey.passed_over[path] = f"{kind}, all outside the region"
                    continue
            near.append(path)
        return near

    def _daily(self, path: Path) -> DailyFiles:
        return DailyFiles(WeatherFiles(source="files", files=(path,)), self.outline.bounds, self.utc_offset_h)

    def _has_known_variables(self, path: Path) -> bool:
        try:
            return bool(self._daily(path).variables_in(path))
        except FireOpsError as error:
            self.survey.pass_over(path, error)
            return False

    def _weather_period(self, path: Path, source: str) -> Period | None:
        try:
            if source == "files":
                return self._daily(path).period_of(path)
            ends = pd.DatetimeIndex(
                [time for part in open_parts(path) for time in part.indexes["time"][[0, -1]]]
            )
        except FireOpsError as error:
            self.survey.pass_over(path, error)
            return None
        # A day needs every hour from the noon before it to its own end.
        local = ends + pd.Timedelta(hours=self.utc_offset_h)
        return (local.min() + DAY / 2).ceil("D").date(), (local.max() - DAY).date()

    def _fires_in(self, paths: Sequence[Path], source: str) -> tuple[list[Path], pd.DataFrame]:
        """Return the files, if any has a fire in the region, and all their rows: any of them shows a file's period."""
        tables = {}
        for path in paths:
            try:
                if source == "records":
                    tables[path] = read_fire_records(path, DEFAULT_FORMAT, self.utc_offset_h)
                else:
                    rows = read_detections(path)
                    tables[path] = rows.assign(date=rows["time_utc"])
            except FireOpsError as error:
                self.survey.pass_over(path, error)
        near = [
            path
            for series in in_series(tables)
            if any(inside(tables[path], self.outline.bounds).any() for path in series)
            for path in series
        ]
        return near, pd.concat([tables[path] for path in near]) if near else pd.DataFrame()

    def _dates(self) -> dict[str, Any]:
        fires_from, fires_until = (
            (self.fires["first"], self.fires["last"]) if self.fires else (FIRST_LIVE_FIRES, self.today)
        )
        first, last = date(fires_from.year - 2, 1, 1), self.today
        if self.weather:
            first, last = self.weather["first"], self.weather["last"]
        whole_years = range((first - DAY).year + 1, (last + DAY).year)
        if not whole_years:
            raise FireOpsError(
                f"The weather in {self.survey.folder} runs from {first} to {last}, and normals need a whole calendar "
                "year: add more, or move it away to use ERA5's."
            )
        # Hourly files of whole years lose a day at each end, which should not cost a year.
        settled = min((first + (SPIN_UP_DAYS - 7) * DAY - DAY).year + 1, whole_years[-1])
        until = max(settled, min(whole_years[-1], min(fires_until, last).year - TEST_YEARS))
        has_ended = last < self.today - CATCH_UP_DAYS * DAY
        return {"first": first, "last": last if has_ended else None, "reference_years": [settled, until]}

    def _tiles(self, kind: str) -> list[list[Path]]:
        """Return the rasters that could serve, each as its tiles. Files of one extent are different maps."""
        extents = {path: sample_raster(path, DEFAULT_FORMAT).bounds for path in self.survey.kinds[kind]}
        near = [path for path, bounds in extents.items() if shapely.box(*bounds).intersects(self.outline)]
        maps = []
        for series in in_series(near):
            are_tiles = len({extents[path] for path in series}) == len(series)
            maps += [series] if are_tiles else [[path] for path in series]
        return maps

    def _land_cover(self) -> dict[str, Any] | None:
        """Prefer the newest map from before the fires, since a later one shows their scars."""
        first_year = self.fires["first"].year if self.fires else self.today.year

        def fitness(tiles: list[Path]) -> tuple[bool, int]:
            year = int(named[0]) if (named := re.search(r"(19|20)\d\d", tiles[0].name)) else first_year
            return year <= first_year, -abs(year - first_year)

        if not (tiles := max(self._tiles("land cover"), key=fitness, default=[])):
            return None
        samples = [sample_raster(path, DEFAULT_FORMAT) for path in tiles]
        if not (
            likely := likely_products(shares_of(pd.concat([each.values for each in samples]).to_numpy()))
        ):
            return None
        legend, *others = [name for name in likely if plain(name) in plain(tiles[0].name)] or likely
        band = samples[0].bands if samples[0].bands > 1 else None
        return {"files": self._choose("land cover", tiles), "legend": legend, "others": others, "band": band}

    def _districts(self) -> list[Path]:
        """Return the file that divides the region into the most named areas."""
        counts = {}
        for path in self.survey.kinds["areas"]:
            try:
                areas = read_areas(path)
            except FireOpsError:
                continue
            parts = shapely.intersection(areas.geometry.to_numpy(), self.outline)
            covered = shapely.union_all(parts).area / self.outline.area
            if {*map(plain, areas)} & {*NAME_HEADERS} and covered >= LEAST_COVERED_SHARE:
                counts[path] = (shapely.area(parts) > 0).sum()
        return [path for path in sorted(counts, key=counts.__getitem__)[-1:] if counts[path] > 1]


def _size(paths: Sequence[Path]) -> int:
    return sum(path.stat().st_size for path in paths)
