"""Run the region's Dagster jobs from the command line, recorded in the instance that the UI shows."""

import time
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from typing import Any

import dagster as dg

from fire_ops import home
from fire_ops.config import Region
from fire_ops.days import by_year, describe
from fire_ops.errors import FireOpsError
from fire_ops.orchestration.build import build_definitions, nightly_tags, range_tags
from fire_ops.orchestration.event_log import kept_open
from fire_ops.orchestration.graph import Graph
from fire_ops.orchestration.step import FORCE_TAG
from fire_ops.products import plan
from fire_ops.products.pipeline import Pipeline

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


class Runner:
    def __init__(self, region: Region, say: Callable[[str], None]) -> None:
        self.region, self.say, self.graph = region, say, Graph(region)
        self.definitions = build_definitions(self.graph)
        self.instance = dg.DagsterInstance.from_config(str(home.dagster_home()))

    def backfill(self, first: date, last: date, force: bool = False) -> bool:
        """Bring days up to date, and tell whether there was a champion to map their risk."""
        days = plan.days_of(self.region, first, last)
        tags = {FORCE_TAG: "true"} if force else {}
        self._run(
            "backfill", ["region_grid", "static_layers", "line_spans"], "Grid and static layers", tags=tags
        )
        pipeline = Pipeline(self.region)
        for product, earlier in plan.groundwork(pipeline, days):
            self._run("backfill", [product.name], f"Look-back {describe(earlier)}", range_tags(earlier))
        self._run("backfill", ["weather_normals"], "Normals", tags)
        needs = self.graph.champions
        products = [name for name, kind in needs.items() if kind is None or pipeline.registry.champion(kind)]
        for year in by_year(days):
            self._run("backfill", products, describe(year), range_tags(year) | tags)
        return "fire_risk" in products

    def train(self, kind: str, until_year: int) -> Mapping[str, Any]:
        """Return the metadata of the new version."""
        if str(until_year) not in (years := self.graph.years.get_partition_keys()):
            raise FireOpsError(
                f"{self.region.name} has the years {years[0]} to {years[-1]}: train until one of them."
            )
        product = f"{kind}_model"
        return self._run("train", [product], f"Training until {until_year}", partition_key=str(until_year))[
            product
        ]

    def nightly(self, day: date | None) -> str:
        """Return the bulletin's path. A day that is asked for must have weather, while today takes the newest."""
        issue_day = day or self.region.today()
        pipeline = Pipeline(self.region, issue_day)
        plan.days_of(self.region, issue_day, issue_day)
        pipeline.registry.require_champion("occurrence")
        days = plan.nightly_days(pipeline, issue_day)
        if day:
            pipeline.weather.recipes([day])
        return self._run("nightly", None, f"Nightly {issue_day}", nightly_tags(days, issue_day))["bulletin"][
            "path"
        ]

    def _run(
        self,
        job: str,
        products: Sequence[str] | None,
        title: str,
        tags: Mapping[str, str] | None = None,
        partition_key: str | None = None,
    ) -> dict[str, dict[str, Any]]:
        """Run a job for those of some products that the region has, and return the metadata of each."""
        keys = {
            product: key for product, key in self.graph.keys.items() if not products or product in products
        }
        started = time.monotonic()
        with kept_open(self.instance):
            result = self.definitions.resolve_job_def(f"{self.region.name}_{job}").execute_in_process(
                run_config=QUIET,
                instance=self.instance,
                asset_selection=list(keys.values()) if products else None,
                tags=tags,
                partition_key=partition_key,
                raise_on_error=False,
            )
        _require_success(result)
        last = {event.asset_key: event.materialization for event in result.get_asset_materialization_events()}
        metadata = {
            product: {name: value.value for name, value in last[key].metadata.items()}
            for product, key in keys.items()
            if key in last
        }
        made = [
            keys[product].path[-1] + (f" {count}" if (count := about.get("days_recomputed_in_run")) else "")
            for product, about in metadata.items()
            if about.get("days_recomputed_in_run", about.get("recomputed", True))
        ]
        self.say(f"{title}: {', '.join(made) or 'up to date'} ({time.monotonic() - started:.0f} s)")
        return metadata


def _require_success(result: dg.ExecuteInProcessResult) -> None:
    for event in result.get_step_failure_events():
        failure = event.step_failure_data
        if failure.user_failure_data:
            raise FireOpsError(failure.user_failure_data.description)
        raise RuntimeError(f"Step {event.step_key} of run {result.run_id} failed:\n{failure.error}")
    if not result.success:
        raise FireOpsError(f"Run {result.run_id} stopped early: run the command again to go on from there.")
