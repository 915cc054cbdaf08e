"""A region's assets as the catalog implies them: their keys, partitions and edges."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import dagster as dg

from fire_ops.config import Region, load_region, region_path
from fire_ops.products.catalog import Pipeline, models_of, products_of
from fire_ops.products.entries import Entry
from fire_ops.schema.days import DAY

FIRST_DAY_TAG, LAST_DAY_TAG = "dagster/asset_partition_range_start", "dagster/asset_partition_range_end"
BACKGROUND = {"fire_ops/background": "true"}
"""Tags the jobs that must leave room in the run queue for a night."""
UNFINISHED = [dg.DagsterRunStatus[name] for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED")]


class RegionResource(dg.ConfigurableResource):
    """A region's file, through which runs and sensors reach its sources, its store and its registry."""

    region_file: str

    @property
    def region(self) -> Region:
        return load_region(Path(self.region_file))

    def pipeline(self) -> Pipeline:
        return Pipeline(self.region)


class Graph:
    """The names and shapes that a region's definitions share."""

    def __init__(self, region: Region, region_file: Path | None = None) -> None:
        self.region, self.resource = region, RegionResource(region_file=str(region_file or region_path()))
        self.resource_key = f"{region.name}_region"
        self.products, self.models = products_of(region), models_of(region)
        self.keys = {
            name: self.key(entry.asset(region) if entry.asset else name)
            for name, entry in self.products.items()
        }
        """Each product's asset key."""
        first, last = region.dates.first_day, region.dates.last_day
        extent: dict[str, Any] = {"timezone": region.whole_hour_zone, "end_offset": 0 if last else 1}
        self.days = dg.DailyPartitionsDefinition(str(first), str(last + DAY) if last else None, **extent)
        self.years = dg.TimeWindowPartitionsDefinition(
            str(first.year), "%Y", str(last.year + 1) if last else None, cron_schedule="0 0 1 1 *", **extent
        )

    def key(self, name: str) -> dg.AssetKey:
        return dg.AssetKey([self.region.name, name])

    def named(self, name: str) -> str:
        """Return the region's own name for a job, a group, a step or a sensor."""
        return f"{self.region.name}_{name}"

    def spec(
        self, key: dg.AssetKey, group: str, deps: Iterable[Any], description: str, **more: Any
    ) -> dg.AssetSpec:
        """Return an asset that a run may leave unmade, as it must if the store has nothing to show for it."""
        about = {"region": self.region.display_name}
        return dg.AssetSpec(
            key, group_name=self.named(group), deps=deps, description=description, metadata=about, **more
        )

    def parents(self, entry: Entry[Any]) -> list[dg.AssetKey]:
        """Return a product's inputs, and the champions that it is made with."""
        champions = [self.key(f"{kind}_champion") for kind in entry.kinds if kind in self.models]
        return [*(self.keys[each.name] for each in entry.inputs_in(self.region)), *champions]

    def selected(self, keys: Iterable[dg.AssetKey]) -> list[str]:
        """Return the products of some asset keys, upstream first."""
        chosen = set(keys)
        return [name for name, key in self.keys.items() if key in chosen]

    def is_backfill(self, run: dg.DagsterRun) -> bool:
        """Tell whether a run makes the region's products, from a job or from the asset graph's page."""
        jobs = map(self.named, ("backfill", "features", "refresh", "start"))
        return run.job_name in jobs or bool(self.selected(run.asset_selection or ()))
