"""One region's products, wired to its store and its registry."""

from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING

from fire_ops import home
from fire_ops.config import Region
from fire_ops.features.grid import Grid
from fire_ops.products.features import FeatureGrid, WeatherNormals
from fire_ops.products.fires import Detections, FireEvents
from fire_ops.products.layers import RegionGrid, StaticLayers
from fire_ops.products.lightning import LightningIndex
from fire_ops.products.lines import LineRisk, LineSpans
from fire_ops.products.notices import Notices
from fire_ops.products.risk import FireRisk
from fire_ops.products.sources import Sources
from fire_ops.products.weather import CemsIndices, Weather
from fire_ops.products.wind import WindClimate
from fire_ops.store import Store

if TYPE_CHECKING:
    from fire_ops.registry import Registry


def store_url(region: Region) -> str:
    return f"{region.store or home.store_url()}/{region.name}"


class Pipeline:
    """Products keep what they have read, so make a new pipeline for each step of a run."""

    def __init__(self, region: Region, issue_day: date | None = None, store: Store | None = None) -> None:
        """`issue_day` is the day of a nightly run, which sees no forecast from after it."""
        self.region, self.issue_day = region, issue_day
        self.store = store or Store(store_url(region))
        self.sources = Sources(self)
        self.notices = Notices(self.store)
        self.region_grid = RegionGrid(self)
        self.static_layers = StaticLayers(self)
        self.weather = Weather(self)
        self.cems_fire_indices = CemsIndices(self)
        self.weather_normals = WeatherNormals(self)
        self.feature_grid = FeatureGrid(self)
        self.detections = Detections(self)
        self.fire_events = FireEvents(self)
        self.fire_risk = FireRisk(self)
        self.lightning_index = LightningIndex(self)
        self.wind_climate = WindClimate(self)
        self.line_spans = LineSpans(self)
        self.line_risk = LineRisk(self)

    @property
    def grid(self) -> Grid:
        return self.region_grid.grid

    @cached_property
    def registry(self) -> "Registry":
        from fire_ops.registry import Registry  # MLflow takes seconds to import

        return Registry(self.region.name, nightly=self.issue_day is not None)
