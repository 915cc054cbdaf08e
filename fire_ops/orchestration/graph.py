"""The shapes that a region's assets share: keys, partitions, and the steps that publish a product."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import TYPE_CHECKING, Any

import dagster as dg

from fire_ops.config import Region
from fire_ops.orchestration.step import Step
from fire_ops.schema.days import DAY, describe

if TYPE_CHECKING:
    from fire_ops.products.catalog import Pipeline

DAYS_PER_RUN = 366

Report = Callable[["Pipeline", date], dict[str, Any]]
"""Gives metadata on the last day of a run."""
Deps = Sequence[str | dg.AssetDep]
"""Upstream assets, by the names of their products."""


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
        self.groups: dict[str, str] = {}
        self.essential: list[str] = []
        """The products without which a night still issues what it can, but then fails."""
        self.champions: dict[str, str | None] = {}
        """Each daily product, upstream first, and the kind of model without whose champion it cannot be made."""

    def layers(self, group: str) -> list[str]:
        """Return a group's products that have no days."""
        return [name for name, own in self.groups.items() if own == group and name not in self.champions]

    def earlier(self, product: str, days: int) -> dg.AssetDep:
        """Depend on a product's same day and the days before it."""
        mapping = dg.TimeWindowPartitionMapping(
            start_offset=-days, allow_nonexistent_upstream_partitions=True
        )
        return dg.AssetDep(self.keys[product], partition_mapping=mapping)

    def newest(self, *products: str) -> list[dg.AssetDep]:
        """Depend on the newest day of those products that the region has."""
        return [
            dg.AssetDep(
                self.keys[name],
                partition_mapping=dg.LastPartitionMapping() if name in self.champions else None,
            )
            for name in products
            if name in self.keys
        ]

    def options(self, product: str, group: str, deps: Deps, name: str | None = None) -> dict:
        """Return what every asset's decorator takes."""
        self.keys[product] = dg.AssetKey([self.region.name, name or product])
        self.groups[product] = group
        return {
            "key": self.keys[product],
            "group_name": f"{self.region.name}_{group}",
            "deps": [self.keys[dep] if isinstance(dep, str) else dep for dep in deps],
            "metadata": {"region": self.region.display_name},
        }

    def layer(self, product: str, group: str, description: str, deps: Deps = ()) -> dg.AssetsDefinition:
        self.essential.append(product)
        if group == "static" and "static_downloads" in self.keys:
            deps = [*deps, "static_downloads"]

        @dg.asset(**self.options(product, group, deps), description=description)
        def publish(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
            with Step(context, self.region, product) as step:
                layer, folder = getattr(step.pipeline, product), f"{step.pipeline.store.root}/{product}"
                made = False
                with step.degrading():
                    made = layer.update(step.forced)
            return dg.MaterializeResult(
                metadata={"recomputed": made, "folder": dg.MetadataValue.path(folder)}
            )

        return publish

    def daily(
        self,
        product: str,
        group: str,
        description: str,
        deps: Deps,
        name: str | None = None,
        report: Report | None = None,
        champion: str | None = None,
        optional: bool = False,
        pool: str | None = None,
    ) -> dg.AssetsDefinition:
        """Make the asset of a daily product. A night without an `optional` one says so, but does not fail."""
        options = self.options(product, group, deps, name)
        self.champions[product] = champion
        self.essential += [] if optional else [product]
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
            check_specs=[intact, Step.check_spec(options["key"])],
            pool=pool,
        )
        def publish(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
            with Step(context, self.region, product) as step:
                daily, store = getattr(step.pipeline, product), step.pipeline.store
                days, made = step.days, step.update(daily)
                records = daily.records(days)
                context.log.info(f"Recomputed {len(made)} of {len(days)} days. {describe(made)}")
                damaged, preview = store.damaged(product, records), {}
                if report and records and not damaged:
                    with step.degrading():
                        preview = {max(records): report(step.pipeline, max(records))}
                for day in days:
                    about = records[day].provenance if day in records else {"status": "no data"}
                    metadata = {**about, **preview.get(day, {}), "recomputed": day in made}
                    context.add_asset_metadata(metadata, partition_key=str(day))
                if damaged and step.is_nightly:
                    step.notices.append(f"{product} is damaged for {describe(damaged)}: backfill those days.")
            whole = dg.AssetCheckResult(
                check_name=intact.name,
                passed=bool(records) and not damaged,
                # An error holds back all that follows, and nothing may hold back a night's bulletin.
                severity=dg.AssetCheckSeverity["ERROR" if damaged and not step.is_nightly else "WARN"],
                description=None if records else "None of the run's days is published, so none was checked.",
                metadata={"days_checked": len(records), "damaged": describe(damaged)},
            )
            return dg.MaterializeResult(
                metadata={"days_recomputed_in_run": len(made)}, check_results=[whole, step.check()]
            )

        return publish
