"""Where a region's weather, fires and static layers come from."""

from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    field_validator,
)

from fire_ops.config.base import Files, Period, Section, TableFiles, Tables, shorthand_for
from fire_ops.legends import LEGENDS, Cover
from fire_ops.variables import VARIABLES

Satellite = Literal["Terra", "Aqua", "Suomi-NPP", "NOAA-20", "NOAA-21"]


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


Rasters = Annotated[RasterFiles, shorthand_for("files")]


class NamedVariable(Section):
    name: str
    units: str | None = None


class WeatherFiles(Files):
    """Daily gridded weather in NetCDF."""

    source: Literal["files"]
    variables: dict[str, Annotated[NamedVariable, shorthand_for("name")]] = Field(default_factory=dict)

    @property
    def remedy(self) -> str:
        return f"add those days to {self.files[0]}"

    @field_validator("variables")
    @classmethod
    def _known(cls, variables: dict[str, NamedVariable]) -> dict[str, NamedVariable]:
        if unknown := sorted(set(variables) - set(VARIABLES)):
            raise ValueError(f"has no variable {unknown[0]}; choose from {', '.join(VARIABLES)}")
        return variables


class Era5Files(Files):
    """Hourly ERA5 or ERA5-Land, as the Climate Data Store delivers it."""

    source: Literal["era5_files"]

    @property
    def remedy(self) -> str:
        return f"add every hour from the noon before to {self.files[0]}"


class ForecastFiles(WeatherFiles):
    """A file of daily weather for each forecast, with its day of issue in its name."""

    days_ahead: int = Field(7, ge=0, le=14)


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
