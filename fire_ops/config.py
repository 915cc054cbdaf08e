"""The region file: one frozen, validated description of a region and its sources."""

import datetime as dt
import glob
import math
import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from fire_ops.errors import FireOpsError
from fire_ops.legends import LEGENDS, Cover
from fire_ops.table_format import TableFormat
from fire_ops.variables import VARIABLES

Satellite = Literal["Terra", "Aqua", "Suomi-NPP", "NOAA-20", "NOAA-21"]


def _locate(path: Path, info: ValidationInfo) -> Path:
    return (info.context or {}).get("folder", Path()) / path.expanduser()


def _ascending(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if list(values) != sorted(values):
        raise ValueError("must go from the lowest to the highest")
    return values


def _shorthand_for(key: str) -> BeforeValidator:
    """Let a bare value stand for a table that holds only `key`."""
    return BeforeValidator(lambda value: value if isinstance(value, dict | BaseModel) else {key: value})


Location = Annotated[Path, AfterValidator(_locate)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Files(Section):
    """One or more files, by path or by a pattern such as `weather/*.nc`."""

    files: Annotated[
        tuple[Location, ...],
        BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
        Field(min_length=1),
    ]

    def paths(self) -> list[Path]:
        found: set[Path] = set()
        for pattern in self.files:
            # Path.glob takes no absolute pattern.
            matches = [pattern] if pattern.exists() else glob.glob(str(pattern))  # noqa: PTH207
            if not matches:
                raise FireOpsError(f"No file matches {pattern}: correct the path in the region file.")
            found.update(map(Path, matches))
        return sorted(found)


class TableFiles(Files, TableFormat):
    """Tables or vector files."""


class RasterFiles(Files):
    """A raster, or its tiles."""

    band: int | None = Field(None, ge=1)
    crs: str | None = None


class LandCoverFiles(RasterFiles):
    legend: dict[Cover, tuple[int, ...]]

    @field_validator("legend", mode="before")
    @classmethod
    def _look_up(cls, legend: Any) -> Any:
        if isinstance(legend, str) and legend.lower() not in LEGENDS:
            raise ValueError(f"must be one of {', '.join(LEGENDS)}, or a table such as {{ forest = [1, 2] }}")
        return LEGENDS[legend.lower()] if isinstance(legend, str) else legend

    @field_validator("legend")
    @classmethod
    def _one_cover_a_code(cls, legend: dict[Cover, tuple[int, ...]]) -> dict[Cover, tuple[int, ...]]:
        codes = [code for codes in legend.values() for code in set(codes)]
        if repeated := sorted({code for code in codes if codes.count(code) > 1}):
            raise ValueError(f"gives the codes {repeated} to more than one cover")
        return legend


Tables = Annotated[TableFiles, _shorthand_for("files")]
Rasters = Annotated[RasterFiles, _shorthand_for("files")]


class Period(Section):
    first_day: dt.date | None = None
    last_day: dt.date | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.first_day and self.last_day and self.last_day < self.first_day:
            raise ValueError("last_day is before first_day")
        return self


class Dates(Period):
    first_day: dt.date
    reference_years: Annotated[tuple[int, int], AfterValidator(_ascending)]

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
    cell_size_m: float = Field(5000, ge=100, le=100_000)
    crs: str | None = None


class NamedVariable(Section):
    name: str
    units: str | None = None


class WeatherFiles(Files):
    """Daily gridded weather in NetCDF."""

    source: Literal["files"] = "files"
    variables: dict[str, Annotated[NamedVariable, _shorthand_for("name")]] = {}

    @field_validator("variables")
    @classmethod
    def _known(cls, variables: dict[str, NamedVariable]) -> dict[str, NamedVariable]:
        if unknown := sorted(set(variables) - set(VARIABLES)):
            raise ValueError(f"has no variable {unknown[0]}; choose from {', '.join(VARIABLES)}")
        return variables


class FireFiles(TableFiles, Period):
    """FIRMS files or an agency's records, and the period in which they hold every fire."""

    source: Literal["firms_files", "records"]
    longest_silence_days: int = Field(300, ge=1)


class Labels(Section):
    """What counts as a fire event. The defaults are the Sichuan paper's rule."""

    name: str | None = None
    satellites: tuple[Satellite, ...] = Field(("Terra", "Aqua"), min_length=1)
    min_confidence_pct: float = Field(90, ge=0, le=100)
    covers: tuple[Cover, ...] = Field(("forest", "shrub", "grass"), min_length=1)
    merge_days: int = Field(1, ge=0, le=30)
    merge_distance_m: float = Field(1000, ge=0, le=50_000)


class StaticFiles(Section):
    elevation: Rasters
    land_cover: LandCoverFiles
    roads: Tables | None = None
    settlements: Tables | None = None


class LineFiles(TableFiles):
    max_span_m: float = Field(1000, ge=50)
    corridor_width_m: float = Field(2000, ge=1, le=20_000)


Percentile = Annotated[float, Field(gt=0, lt=100)]


class Thresholds(Section):
    class_percentiles: tuple[Percentile, Percentile, Percentile, Percentile] = (99, 95, 80, 50)
    line_danger_class: Literal["I", "II", "III", "IV", "V"] = "III"
    moderate_wind_ms: float = Field(3.4, ge=0)
    high_wind_ms: float = Field(8.0, ge=0)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if list(self.class_percentiles) != sorted(set(self.class_percentiles), reverse=True):
            raise ValueError("class_percentiles must fall from class I to class IV")
        if self.high_wind_ms <= self.moderate_wind_ms:
            raise ValueError("high_wind_ms must be above moderate_wind_ms")
        return self


class Region(Section):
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
    weather: WeatherFiles
    fires: FireFiles
    labels: Labels = Labels()
    static: StaticFiles
    lines: LineFiles | None = None
    thresholds: Thresholds = Thresholds()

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
        return store if "://" in store else str(_locate(Path(store), info))

    @model_validator(mode="after")
    def _one_outline(self) -> Self:
        if (self.boundary is None) == (self.bounding_box is None):
            raise ValueError("give either boundary or bounding_box")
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
    def timezone(self) -> dt.timezone:
        return dt.timezone(dt.timedelta(hours=self.utc_offset_hours))

    @property
    def whole_hour_zone(self) -> str:
        """The IANA zone whose days begin with the region's, or within the hour before. Its sign is POSIX's."""
        return f"Etc/GMT{-math.ceil(self.utc_offset_hours):+d}"

    def today(self) -> dt.date:
        return dt.datetime.now(self.timezone).date()

    @property
    def last_day(self) -> dt.date:
        return min(self.dates.last_day or dt.date.max, self.today())


def region_path() -> Path:
    return Path(os.environ.get("FIRE_OPS_CONFIG") or "region.toml").expanduser().resolve()


def load_region(path: Path | None = None) -> Region:
    """Read and validate a region file, by default the one that `FIRE_OPS_CONFIG` names."""
    path = path or region_path()
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        folder = _data_folder(path.parent, str(document.pop("data_folder", ".")))
        return Region.model_validate(document, context={"folder": folder})
    except OSError as error:
        raise FireOpsError(
            f"Cannot read {path} ({error.strerror}): set FIRE_OPS_CONFIG to a region file."
        ) from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise FireOpsError(f"{path} is not TOML in UTF-8: {error}.") from None
    except ValidationError as error:
        raise FireOpsError(f"{path}: {'; '.join(map(_describe, error.errors()))}.") from None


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
    key = ".".join(str(part) for part in error["loc"] if part != "[key]")
    plain = {"missing": "is missing", "extra_forbidden": "is not a known key"}
    problem = plain.get(error["type"], error["msg"].removeprefix("Value error, "))
    return f"{key}: {problem}" if key else problem
