"""The shapes that a region's assets share: keys, partitions, and the steps that publish a product."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from typing import TYPE_CHECKING, Any

import dagster as dg

from fire_ops.config import Region
from fire_ops.days import DAY, between, describe
from fire_ops.errors import FireOpsError

if TYPE_CHECKING:
    from fire_ops.products.pipeline import Pipeline

FORCE_TAG = "fire_ops/force"
DAYS_PER_RUN = 366

Report = Callable[["Pipeline", date], dict[str, Any]]
"""Gives metadata on the last day of a run."""


class Graph:
    def __init__(self, region: Region) -> None:
        self.region = region
        first, last, zone = region.dates.first_day, region.dates.last_day, region.whole_hour_zone
        self.days = dg.DailyPartitionsDefinition(
            start_date=str(first),
            end_date=str(last + DAY) if last else None,
            timezone=zone,
            end_offset=0 if last else 1,
        )
        self.years = dg.TimeWindowPartitionsDefinition(
            start=str(first.year),
            end=str(last.year + 1) if last else None,
            fmt="%Y",
            cron_schedule="0 0 1 1 *",
            timezone=zone,
            end_offset=0 if last else 1,
        )
        self.keys: dict[str, dg.AssetKey] = {}
        """Each product's asset key."""

    def key(self, name: str) -> dg.AssetKey:
        return dg.AssetKey([self.region.name, name])

    def earlier(self, product: str, days: int) -> dg.AssetDep:
        """Depend on a product's same day and the days before it."""
        mapping = dg.TimeWindowPartitionMapping(
            start_offset=-days, allow_nonexistent_upstream_partitions=True
        )
        return dg.AssetDep(self.keys[product], partition_mapping=mapping)

    def options(
        self, product: str, group: str, deps: Sequence[str | dg.AssetDep], name: str | None = None
    ) -> dict:
        """Return what every asset's decorator takes, with dependencies named by their products."""
        self.keys[product] = self.key(name or product)
        return {
            "key": self.keys[product],
            "group_name": f"{self.region.name}_{group}",
            "deps": [self.keys[dep] if isinstance(dep, str) else dep for dep in deps],
            "metadata": {"region": self.region.display_name},
        }

    @contextmanager
    def pipeline(self) -> Iterator["Pipeline"]:
        """Open the products for one step. A user's mistake fails it with its own words, and is not retried."""
        from fire_ops.products.pipeline import Pipeline  # the science loads only when a step runs

        try:
            yield Pipeline(self.region)
        except FireOpsError as error:
            raise dg.Failure(str(error), allow_retries=False) from None

    def layer(
        self, product: str, group: str, description: str, deps: Sequence[str | dg.AssetDep] = ()
    ) -> dg.AssetsDefinition:
        @dg.asset(**self.options(product, group, deps), description=description)
        def publish(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
            with self.pipeline() as pipeline:
                layer = getattr(pipeline, product)
                made = layer.update(_forced(context))
                metadata = {
                    "recomputed": made,
                    "folder": dg.MetadataValue.path(f"{pipeline.store.root}/{product}"),
                }
                return dg.MaterializeResult(metadata=metadata, data_version=dg.DataVersion(layer.digest()))

        return publish

    def daily(
        self,
        product: str,
        group: str,
        description: str,
        deps: Sequence[str | dg.AssetDep],
        name: str | None = None,
        report: Report | None = None,
        pool: str | None = None,
    ) -> dg.AssetsDefinition:
        options = self.options(product, group, deps, name)
        intact = dg.AssetCheckSpec(
            "days_are_intact",
            asset=options["key"],
            description="Every published day of the run reads back with the checksums that it was written with.",
            blocking=True,
        )

        @dg.asset(
            **options,
            description=description,
            partitions_def=self.days,
            backfill_policy=dg.BackfillPolicy.multi_run(DAYS_PER_RUN),
            check_specs=[intact],
            pool=pool,
        )
        def publish(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
            days = between(*map(date.fromisoformat, context.partition_key_range))
            with self.pipeline() as pipeline:
                daily = getattr(pipeline, product)
                made, records = daily.update(days, _forced(context)), daily.records(days)
                context.log.info(f"Recomputed {len(made)} of {len(days)} days. {describe(made)}")
                damaged = [
                    day for day, record in records.items() if not pipeline.store.intact(product, day, record)
                ]
                for day in days:
                    about = records[day].provenance if day in records else {"status": "no data"}
                    shown = report(pipeline, day) if report and day == days[-1] and not damaged else {}
                    context.add_asset_metadata(
                        {**about, **shown, "recomputed": day in made}, partition_key=str(day)
                    )
            check = dg.AssetCheckResult(passed=not damaged, metadata={"damaged": describe(damaged)})
            return dg.MaterializeResult(metadata={"days_recomputed_in_run": len(made)}, check_results=[check])

        return publish


def _forced(context: dg.AssetExecutionContext) -> bool:
    return context.run.tags.get(FORCE_TAG, "false").lower() != "false"
