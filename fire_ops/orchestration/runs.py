"""Run the region's Dagster jobs from the command line, recorded in the instance that the UI shows."""

import gc
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from typing import Any

import dagster as dg

from fire_ops import home
from fire_ops.config import Region
from fire_ops.errors import FireOpsError, going_on
from fire_ops.orchestration.build import build_definitions
from fire_ops.orchestration.event_log import kept_open
from fire_ops.orchestration.graph import Graph
from fire_ops.orchestration.nightly import daily_products, nightly_run, range_tags
from fire_ops.orchestration.orphans import claimed, fail_orphans
from fire_ops.orchestration.step import FORCE_TAG, PLANNED_TAG, TONIGHT_TAG
from fire_ops.products import plan
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import by_year, describe

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


class _ModelError(FireOpsError):
    """A step that needs a champion failed, after the features were published."""


class Runner:
    def __init__(self, region: Region, say: Callable[[str], None]) -> None:
        self.region, self.say, self.graph = region, say, Graph(region)
        self.definitions = build_definitions(self.graph)
        self.instance = dg.DagsterInstance.from_config(str(home.dagster_home()))
        fail_orphans(self.instance)

    def backfill(self, first: date, last: date, force: bool = False) -> bool:
        """Bring days up to date, and tell whether there was a champion to map their risk."""
        days, graph = plan.days_of(self.region, first, last), self.graph
        tags = {PLANNED_TAG: "true"} | ({FORCE_TAG: "true"} if force else {})
        self._run("backfill", graph.layers("static"), "Grid and static layers", tags)
        pipeline = Pipeline(self.region)
        for product, earlier in plan.groundwork(pipeline, days):
            self._run("backfill", [product.name], describe(earlier), range_tags(earlier))
        self._run("backfill", graph.layers("features"), "Normals", tags)
        products, years = daily_products(graph, pipeline), by_year(days)
        for done, year in enumerate(years):
            try:
                self._run("backfill", products, describe(year), range_tags(year) | tags)
            except _ModelError:
                # A champion that does not fit the data is replaced by training, which needs the features.
                inputs = [product for product, kind in graph.champions.items() if kind is None]
                for rest in years[done + 1 :]:
                    self._run("backfill", inputs, describe(rest), range_tags(rest) | tags)
                raise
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

    def nightly(self, issue_day: date, tonight: bool) -> str:
        """Run tonight's night, or replay one whose weather is on file, and return the bulletin's path."""
        plan.days_of(self.region, issue_day, issue_day)
        products, tags = nightly_run(self.graph, issue_day)
        if tonight:
            tags |= {TONIGHT_TAG: "true"}
        elif not self.region.weather.is_live:
            self._run("backfill", ["region_grid"], "Grid")
            weather, days = (
                Pipeline(self.region, issue_day).weather,
                plan.nightly_days(self.region, issue_day),
            )
            newest = max(weather.origins(days), default=issue_day) if self.region.forecast else issue_day
            weather.recipes([each for each in days if each <= newest])
        issued = self._run("nightly", products, f"Nightly {issue_day}", tags)["bulletin"]
        pipeline = Pipeline(self.region)
        for message in dict.fromkeys(
            [*issued["warnings"], *pipeline.notices.of(issue_day).get("bulletin", [])]
        ):
            self.say(f"Warning: {message}")
        if "fire_risk" not in products:
            self.say(
                "Warning: There is no champion, so this is fire weather alone: backfill, then train --promote."
            )
        else:
            with going_on(lambda cause: self.say(f"Warning: {cause}")):  # tonight's bulletin stands
                if revised := plan.revised_days(pipeline, issue_day):
                    daily = [*daily_products(self.graph, pipeline), *self.graph.layers("features")]
                    self._run("backfill", daily, f"Revised {describe(revised)}", range_tags(revised))
        return issued["path"]

    def _run(
        self,
        job: str,
        products: Sequence[str],
        title: str,
        tags: Mapping[str, str] | None = None,
        partition_key: str | None = None,
    ) -> dict[str, dict[str, Any]]:
        """Run a job for those of some products that the region has, and return the metadata of each."""
        keys = {product: key for product, key in self.graph.keys.items() if product in products}
        gc.collect()  # the last run's products refer to each other, and would pile up over the years
        started = time.monotonic()
        with claimed(run_id := str(uuid.uuid4())), kept_open(self.instance):
            result = self.definitions.resolve_job_def(f"{self.region.name}_{job}").execute_in_process(
                run_id=run_id,
                run_config=QUIET,
                instance=self.instance,
                asset_selection=list(keys.values()),
                tags=tags,
                partition_key=partition_key,
                raise_on_error=False,
            )
        self._require_success(result)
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
        for check in result.get_asset_check_evaluations() if job == "backfill" else []:
            # The age of the newest day is for nights to judge, and a source need not cover every year.
            if not check.passed and check.check_name not in ("newest_day_is_recent", "days_are_intact"):
                self.say(f"Warning: {check.description}")
        return metadata

    def _require_success(self, result: dg.ExecuteInProcessResult) -> None:
        with_models = {
            self.graph.keys[name].to_python_identifier()
            for name, kind in self.graph.champions.items()
            if kind
        }
        for event in result.get_step_failure_events():
            failure = event.step_failure_data
            if failure.user_failure_data:
                error = _ModelError if event.step_key in with_models else FireOpsError
                raise error(failure.user_failure_data.description)
            raise RuntimeError(f"Step {event.step_key} of run {result.run_id} failed:\n{failure.error}")
        if not result.success:
            raise FireOpsError(
                f"Run {result.run_id} stopped early: run the command again to go on from there."
            )
