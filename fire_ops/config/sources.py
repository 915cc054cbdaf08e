"""Where a region's weather, fires and static layers come from. Keys are in the environment, never here.

To add a kind of daily source, give it a class here, name that in its union, and open it in `sources/opening.py`.
"""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, field_validator

from fire_ops.config.base import Files, Period, Section, TableFiles, Tables, shorthand_for
from fire_ops.schema.legends import LEGENDS, Cover
from fire_ops.schema.variables import VARIABLES

CDS_URL = "https://cds.climate.copernicus.eu/api"
STORE_URL = "https://arco.datastores.ecmwf.int/cadl-arco-geo-002/arco/reanalysis_era5_single_levels/sfc/geoChunked.zarr"


class Local(Files):
    """The user's own files."""

    is_live: ClassVar[bool] = False


class Live(Section):
    """A service: a day that is missing now may come with a later fetch."""

    is_live: ClassVar[bool] = True


class NamedVariable(Section):
    """A variable as a file names it."""

    name: str
    units: str | None = None


class WeatherFiles(Local):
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


class Era5Files(Local):
    """Hourly ERA5 or ERA5-Land, as the Climate Data Store delivers it."""

    source: Literal["era5_files"]

    @property
    def remedy(self) -> str:
        return f"add every hour from the noon before to {self.files[0]}"


class Era5Service(Live):
    """ERA5 from the Climate Data Store."""

    source: Literal["era5"]
    url: str = CDS_URL
    store_url: str | None = None
    """ERA5 in Zarr, chunked along time, or "" to do without."""
    radiation: bool = True
    """Net solar radiation is not in ECMWF's store, and so costs a queued request for each year."""
    remedy: ClassVar[str] = "ERA5 is five days late, and `fire-ops doctor` tests the service"

    @property
    def store_in_use(self) -> str:
        """The store gets the key, so ECMWF's is the default only if the key is for ECMWF's own CDS."""
        default = STORE_URL if self.url.rstrip("/") == CDS_URL else ""
        return default if self.store_url is None else self.store_url


class CemsService(Live):
    """CEMS's fire indices from the Early Warning Data Store."""

    url: str = "https://ewds.climate.copernicus.eu/api"


class ForecastFiles(WeatherFiles):
    """A file of daily weather for each forecast, with its day of issue in its name."""

    days_ahead: int = Field(7, ge=0, le=14)


class EcmwfService(Live):
    """ECMWF's open forecasts."""

    source: Literal["ecmwf"]
    # The portal keeps about three days, less than ERA5 lags. The copies at Google and AWS go back to 2023.
    urls: tuple[str, ...] = Field(
        (
            "https://data.ecmwf.int/forecasts",
            "https://storage.googleapis.com/ecmwf-open-data",
            "https://ecmwf-forecasts.s3.eu-central-1.amazonaws.com",
        ),
        min_length=1,
    )
    days_ahead: int = Field(7, ge=0, le=12)


class FireFiles(Local, TableFiles, Period):
    """FIRMS files or an agency's records, and the period in which they hold every fire."""

    source: Literal["firms_files", "records"]
    longest_silence_days: int = Field(300, ge=1)


class FirmsService(Live, Period):
    """NASA's fire detections."""

    source: Literal["firms"]
    url: str = "https://firms.modaps.eosdis.nasa.gov"
    countries: tuple[str, ...] = ()
    """Those whose yearly files stand in for the API when there is no key."""


BY_SOURCE = Field(discriminator="source")
WeatherSource = Annotated[WeatherFiles | Era5Files | Era5Service, BY_SOURCE]
ForecastSource = Annotated[ForecastFiles | EcmwfService, BY_SOURCE]
FireSource = Annotated[FireFiles | FirmsService, BY_SOURCE]


class RasterFiles(Files):
    """A raster, or its tiles."""

    band: int | None = Field(None, ge=1)
    crs: str | None = None


class LandCoverFiles(RasterFiles):
    """Land cover, and which codes mean which cover."""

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


class StaticFiles(Section):
    """The layers that do not change by the day."""

    elevation: Rasters
    land_cover: LandCoverFiles
    roads: Tables | None = None
    settlements: Tables | None = None
