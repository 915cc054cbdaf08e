"""Run the region's Dagster jobs from the command line, recorded in the instance that the UI shows."""

import gc
import time
import uuid
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import date
from typing import Any

import dagster as dg

from fire_ops import home
from fire_ops.config import Region
from fire_ops.errors import FireOpsError, OutageError
from fire_ops.orchestration.backfills import check_results, check_specs, products_of_job, range_tags
from fire_ops.orchestration.build import build_definitions
from fire_ops.orchestration.checks import UNHINDERED, evaluation
from fire_ops.orchestration.event_log import batch_planned_events, kept_open
from fire_ops.orchestration.events import Reporter
from fire_ops.orchestration.graph import Graph
from fire_ops.orchestration.nights import ISSUE_DAY_TAG, tonight_tags
from fire_ops.orchestration.orphans import claimed, fail_orphans
from fire_ops.orchestration.step import COMMAND_TAG
from fire_ops.products import plan
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import by_year, describe

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
OWN_TAGS = {COMMAND_TAG: "true", "dagster/max_retries": "0"}
"""The daemon must not start again what a person has stopped."""
INTERRUPTED = dg.DagsterExecutionInterruptedError.__name__


class _ModelError(FireOpsError):
    """Only products that need a champion failed, so the features are published."""


class Runner:
    """Runs a region's jobs in this process, and tells their progress through `say`."""

    def __init__(self, region: Region, say: Callable[[str], None], graph: Graph | None = None) -> None:
        self.region, self.say, self.graph = region, say, graph or Graph(region)
        self.definitions = build_definitions(self.graph)
        self.instance = dg.DagsterInstance.from_config(str(home.dagster_home()))
        fail_orphans(self.instance)
        batch_planned_events()

    def backfill(self, first: date, last: date, force: bool = False) -> bool:
        """Bring days up to date, the newest year first, and tell whether there was a champion to map their risk."""
        config, misfit = {"ops": {self.graph.named("products"): {"config": {"force": force}}}}, None
        for year in reversed(by_year(plan.days_of(self.region, first, last))):
            if year[-1] != last:
                gc.collect()  # the last run's arrays would pile up over the years
            job = "features" if misfit else "backfill"
            try:
                if force or (results := self._check_if_current(job, year)) is None:
                    run = self.run(job, describe(year), range_tags(year), config)
                    results = run.get_asset_check_evaluations()
            except _ModelError as error:
                misfit = error  # training replaces a champion that does not fit, and needs the features
                continue
            for check in results:
                # How recent the newest day is, is for nights to judge.
                if not check.passed and check.check_name != "newest_day_is_recent":
                    self.say(f"Warning: {check.description}")
        if misfit:
            raise misfit
        return bool(plan.makeable(Pipeline(self.region), ["fire_risk"]))

    def _check_if_current(self, job: str, days: list[date]) -> Sequence[dg.AssetCheckEvaluation] | None:
        """Run only the checks if the days are current, in the store and in Dagster, and return their results.

        A run would take longer, and add an event for each product and day to say that nothing has changed.
        """
        started, graph = time.monotonic(), self.graph
        # A run meets the same fault, and records it.
        with suppress(FireOpsError, OutageError), kept_open(self.instance):
            reporter = Reporter(graph, pipeline := Pipeline(self.region), self.instance)
            names = plan.makeable(pipeline, products_of_job(graph, job))
            if all(reporter.has_reported(name, days) for name in names) and plan.is_current(
                pipeline, dict.fromkeys(names, days)
            ):
                selected = {spec.key for spec in check_specs(graph, names)}
                results = list(map(evaluation, check_results(graph, pipeline, days, selected)))
                for result in results:
                    self.instance.report_runless_asset_event(result)
                self.say(f"{describe(days)}: up to date ({time.monotonic() - started:.0f} s)")
                return results
        return None

    def train(self, kind: str, until_year: int) -> Mapping[str, Any]:
        """Return the metadata of the new version."""
        if str(until_year) not in (years := self.graph.years.get_partition_keys()):
            raise FireOpsError(
                f"{self.region.name} has the years {years[0]} to {years[-1]}: train until one of them."
            )
        key = self.graph.key(f"{kind}_model")
        title = f"Training until {until_year}"
        return _metadata(self.run("train", title, asset_selection=[key], partition_key=str(until_year)), key)

    def nightly(self, issue_day: date, tonight: bool) -> str:
        """Run tonight's night, or replay one whose weather is on file, and return the bulletin's path."""
        tags = tonight_tags(issue_day) if tonight else {ISSUE_DAY_TAG: str(issue_day)}
        result = self.run("nightly", f"Nightly {issue_day}", tags)
        issued = _metadata(result, key := self.graph.key("bulletin"))
        checks = [
            c
            for c in result.get_asset_check_evaluations()
            if (c.asset_key, c.check_name) == (key, UNHINDERED)
        ]
        later = [fault for check in checks for fault in check.metadata["faults"].value]  # type: ignore[union-attr]
        for message in dict.fromkeys([*issued["warnings"], *later]):
            self.say(f"Warning: {message}")
        if not issued["has_champion"]:
            self.say(
                "Warning: There is no champion, so this is fire weather alone: `fire-ops start` trains one."
            )
        return issued["path"]

    def run(
        self,
        job: str,
        title: str,
        tags: Mapping[str, str] = {},
        config: Mapping[str, Any] = {},
        **selection: Any,
    ) -> dg.ExecuteInProcessResult:
        """Run one of the region's jobs, say what it made, and raise the cause if it failed."""
        started = time.monotonic()
        with claimed(run_id := str(uuid.uuid4())), kept_open(self.instance):
            result = self.definitions.resolve_job_def(self.graph.named(job)).execute_in_process(
                {**QUIET, **config},
                self.instance,
                run_id=run_id,
                tags={**tags, **OWN_TAGS},
                raise_on_error=False,
                **selection,
            )
        self._require_success(result)
        events = [event.materialization for event in result.get_asset_materialization_events()]
        made = Counter(
            (event.asset_key.path[-1], bool(event.partition and job != "train"))
            for event in events
            if "recomputed" not in event.metadata or event.metadata["recomputed"].value
        )
        names = [f"{name} {count}" if is_daily else name for (name, is_daily), count in made.items()]
        self.say(f"{title}: {', '.join(names) or 'up to date'} ({time.monotonic() - started:.0f} s)")
        return result

    def _require_success(self, result: dg.ExecuteInProcessResult) -> None:
        for event in result.get_step_failure_events():
            if failure := event.step_failure_data.user_failure_data:
                failed: Any = failure.metadata["products"].value
                of_models = failed and all(self.graph.products[name].models for name in failed)
                raise (_ModelError if of_models else FireOpsError)(failure.description)
            if (error := event.step_failure_data.error) and error.cls_name == INTERRUPTED:
                raise KeyboardInterrupt
            raise RuntimeError(
                f"Step {event.step_key} of run {result.run_id} failed:\n{event.step_failure_data.error}"
            )
        if not result.success:
            raise FireOpsError(
                f"Run {result.run_id} stopped early: run the command again to go on from there."
            )


def _metadata(result: dg.ExecuteInProcessResult, key: dg.AssetKey) -> dict[str, Any]:
    *_, last = (
        event.materialization for event in result.get_asset_materialization_events() if event.asset_key == key
    )
    return {name: value.value for name, value in last.metadata.items()}
