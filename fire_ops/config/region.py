"""A whole region, and reading it from its file."""

import datetime as dt
import math
import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, ValidationError, ValidationInfo, field_validator, model_validator

from fire_ops.config.base import Period, Section, TableFiles, Tables, ascending, locate
from fire_ops.config.duty import AlertSettings, BulletinSettings, LineFiles, Thresholds
from fire_ops.config.lightning import LightningSettings
from fire_ops.config.line_fires import FireSizeSettings, LineFireSettings
from fire_ops.config.occurrence import Labels, OccurrenceSettings
from fire_ops.config.patrols import PatrolSettings
from fire_ops.config.services import Downloads, locate_downloads
from fire_ops.config.sources import CemsService, FireSource, ForecastSource, StaticFiles, WeatherSource
from fire_ops.config.watch import WatchSettings
from fire_ops.errors import FireOpsError


class Dates(Period):
    """The region's days, and the years that say what is normal."""

    first_day: dt.date
    reference_years: Annotated[tuple[int, int], AfterValidator(ascending)]

    @property
    def reference_period(self) -> tuple[dt.date, dt.date]:
        return dt.date(self.reference_years[0], 1, 1), dt.date(self.reference_years[1], 12, 31)

    @model_validator(mode="after")
    def _reference_on_record(self) -> Self:
        first, last = self.reference_period
        if first < self.first_day or last > (self.last_day or last):
            raise ValueError("reference_years must be whole years between first_day and last_day")
        return self


class GridSettings(Section):
    """The size and projection of the cells."""

    cell_size_m: float = Field(5000, ge=100, le=100_000)
    crs: str | None = None


class Region(Section):
    """All that a region file says."""

    name: str = Field(pattern=r"^[a-z][a-z0-9_]*$", max_length=40)
    title: str | None = None
    simulated: bool = False
    utc_offset_hours: float = Field(ge=-12, le=14, multiple_of=0.25)
    boundary: Tables | None = None
    bounding_box: tuple[float, float, float, float] | None = None
    nightly_time: dt.time = dt.time(5)
    store: str | None = None
    dates: Dates
    grid: GridSettings = GridSettings()
    weather: WeatherSource
    cems: CemsService | None = None
    forecast: ForecastSource | None = None
    fires: FireSource
    labels: Labels = Labels()
    static: StaticFiles
    downloads: Downloads = Downloads()
    lines: LineFiles | None = None
    line_fires: LineFireSettings | None = None
    fire_sizes: FireSizeSettings | None = None
    thresholds: Thresholds = Thresholds()
    occurrence: OccurrenceSettings = OccurrenceSettings()
    lightning: LightningSettings | None = None
    bulletin: BulletinSettings = BulletinSettings()
    alerts: AlertSettings = AlertSettings()
    patrols: PatrolSettings = PatrolSettings()
    watch: WatchSettings = WatchSettings()

    @field_validator("bounding_box")
    @classmethod
    def _a_box(cls, box: tuple[float, float, float, float]) -> tuple[float, float, float, float]:
        west, south, east, north = box
        if not (-180 <= west < east <= 180 and -90 <= south < north <= 90):
            raise ValueError("must be [west, south, east, north] in degrees, and not cross 180°")
        return box

    @field_validator("store")
    @classmethod
    def _path_or_url(cls, store: str, info: ValidationInfo) -> str:
        return store if "://" in store else str(locate(Path(store), info))

    @model_validator(mode="after")
    def _one_outline(self) -> Self:
        if (self.boundary is None) == (self.bounding_box is None):
            raise ValueError("give either boundary or bounding_box")
        return self

    @model_validator(mode="after")
    def _a_confidence_that_viirs_has(self) -> Self:
        viirs = set(self.labels.satellites) - {"Terra", "Aqua"}
        if viirs and "min_confidence_pct" not in self.labels.model_fields_set:
            raise ValueError(
                "labels.min_confidence_pct: state it for VIIRS, 50 for nominal or better and 90 for high"
            )
        return self

    @property
    def display_name(self) -> str:
        return (self.title or self.name) + (" (simulated)" if self.simulated else "")

    @property
    def label_name(self) -> str:
        """What the probability is the chance of."""
        labels = self.labels
        seen = (
            f"seen by {' or '.join(labels.satellites)} with confidence {labels.min_confidence_pct:g} or more"
        )
        witness = "recorded by the agency" if self.fires.source == "records" else seen
        return labels.name or f"a fire on {' or '.join(labels.covers)} {witness}"

    @property
    def line_network(self) -> TableFiles | None:
        """The lines on which ignitions are counted. Only with them can a region learn its own rate."""
        return self.line_fires.network if self.line_fires else None

    @property
    def timezone(self) -> dt.timezone:
        return dt.timezone(dt.timedelta(hours=self.utc_offset_hours))

    @property
    def whole_hour_zone(self) -> str:
        """The IANA zone whose days begin with the region's, or within the hour before. Its sign is POSIX's."""
        return f"Etc/GMT{-math.ceil(self.utc_offset_hours):+d}"

    def today(self) -> dt.date:
        return dt.datetime.now(self.timezone).date()

    def night_of(self, day: dt.date) -> dt.datetime:
        """Return when that day's nightly run is due."""
        return dt.datetime.combine(day, self.nightly_time, self.timezone)

    @property
    def last_day(self) -> dt.date:
        return min(self.dates.last_day or dt.date.max, self.today())


def region_path() -> Path:
    """Return the region file in use."""
    return Path(os.environ.get("FIRE_OPS_CONFIG") or "region.toml").expanduser().resolve()


def load_region(path: Path | None = None, one_of_many: bool = False) -> Region:
    """Read and validate a region file, by default the one that `FIRE_OPS_CONFIG` names."""
    path = path or region_path()
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        folder = _data_folder(path.parent, str(document.pop("data_folder", ".")))
        locate_downloads(document)
        region = Region.model_validate(document, context={"folder": folder})
    except OSError as error:
        raise FireOpsError(
            f"Cannot read {path} ({error.strerror}): set FIRE_OPS_CONFIG to a region file."
        ) from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise FireOpsError(f"{path} is not TOML in UTF-8: {error}.") from None
    except ValidationError as error:
        raise FireOpsError(f"{path}: {'; '.join(map(_describe, error.errors()))}.") from None
    if (one_of_many or path.match("regions/*/region.toml")) and region.name != path.parent.name:
        # A copied file that kept its name would overwrite another region's maps.
        raise FireOpsError(f"{path} is of the region {region.name}: give the folder and the region one name.")
    return region


def _data_folder(beside_file: Path, setting: str) -> Path:
    """Resolve `data_folder`, which may start with `${VARIABLE}` or `${VARIABLE:-default}`."""
    if match := re.fullmatch(r"\$\{(\w+)(?::-(.*?))?\}(.*)", setting):
        variable, default, rest = match.groups()
        if value := os.environ.get(variable):
            return Path(value + rest).expanduser().resolve()
        if default is None:
            raise FireOpsError(f"data_folder needs the environment variable {variable}: set it.")
        setting = default + rest
    return (beside_file / Path(setting).expanduser()).resolve()


def _describe(error: Any) -> str:
    parts = [str(part) for part in error["loc"] if part != "[key]"]
    if parts[:1] in (["weather"], ["forecast"], ["fires"]):
        # Pydantic puts the chosen source among the keys.
        parts[1:2] = ["source"] if error["type"].startswith("union_tag") else []
    key, choices = ".".join(parts), error.get("ctx", {}).get("expected_tags")
    plain = {"missing": "is missing", "extra_forbidden": "is not a known key"}
    plain |= {"union_tag_not_found": "is missing", "union_tag_invalid": f"must be one of {choices}"}
    problem = plain.get(error["type"], error["msg"].removeprefix("Value error, "))
    return f"{key}: {problem}" if key else problem
